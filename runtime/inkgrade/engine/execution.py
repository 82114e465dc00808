"""One engine loaded on the GPU, with two lanes so that one batch is copied while another is computed."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from inkgrade.engine.cache import Engine
from inkgrade.engine.device import Device
from inkgrade.engine.lane import Lane
from inkgrade.engine.library import Library
from inkgrade.engine.profiles import Profile, is_fixed
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError
from inkgrade.interrupts import held_interrupt

LANES = 2


class Execution:
    """Any thread may call it. Two threads have a lane each, and a thread alone has both."""

    def __init__(
        self, library: Library, device: Device, name: str, engine: Engine, profiles: Sequence[Profile]
    ) -> None:
        self._library, self._device, self._name = library, device, name
        self._lanes = [Lane(library, device, name, profiles) for _ in range(LANES)]
        self._idle = list(self._lanes)
        self._turn = threading.Condition()
        self._closed = False
        # These live only in attributes, never in locals that a traceback could keep beyond `close`.
        self._runtime: Any = None
        self._engine: Any = None
        self._kernel_cache: Any = None
        self._config: Any = None
        try:
            with held_interrupt(), device.active():
                self._load(engine, all(map(is_fixed, profiles)))
        except BaseException:
            self.close()
            raise

    @property
    def input_types(self) -> dict[str, np.dtype]:
        return {name: buffer.dtype for name, buffer in self._lanes[0].inputs.items()}

    @property
    def has_cuda_graphs(self) -> bool:
        """False for TensorRT-RTX, which does not tell whether its own recording worked."""
        return all(lane.graphs for lane in self._lanes)

    def run_all(self, batches: Iterable[Mapping[str, np.ndarray]]) -> list[Arrays]:
        """Every batch's outputs, or an error: never a part."""
        waiting = iter(batches)
        first = list(itertools.islice(waiting, LANES))
        outputs = []
        with self._borrowed(len(first)) as lanes, self._device.active():
            busy: deque[Lane] = deque()
            try:
                for lane, feeds in zip(itertools.cycle(lanes), itertools.chain(first, waiting)):
                    if lane in busy:
                        outputs.append(busy.popleft().finish())
                    busy.append(lane)
                    lane.start(feeds)
                while busy:
                    outputs.append(busy.popleft().finish())
            finally:
                # Even after a failure, no copy may be in flight when the buffers are next used.
                with ExitStack() as waits:
                    for lane in busy:
                        waits.callback(lane.wait)
        return outputs

    def compiled_kernels(self) -> bytes:
        """What TensorRT-RTX compiled on loading, which spares the next process from doing so again."""
        if self._kernel_cache is None:
            return b""
        with self._device.active():
            return bytes(self._kernel_cache.serialize() or b"")

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._turn.notify_all()
            self._turn.wait_for(lambda: len(self._idle) == LANES)
        with self._device.active():
            # Each depends on those after it.
            for lane in self._lanes:
                lane.close_contexts()
            self._config = None
            self._kernel_cache = None
            self._engine = None
            self._runtime = None
            for lane in self._lanes:
                lane.free()

    @contextmanager
    def _borrowed(self, most: int) -> Iterator[list[Lane]]:
        with self._turn:
            self._turn.wait_for(lambda: self._idle or self._closed)
            if self._closed:
                raise BackendError(f"The {self._name} was used after it was closed")
            lanes, self._idle = self._idle[:most], self._idle[most:]
        try:
            yield lanes
        finally:
            with self._turn:
                self._idle[:0] = lanes
                self._turn.notify_all()

    def _load(self, engine: Engine, has_fixed_shapes: bool) -> None:
        trt = self._library.trt
        try:
            self._runtime = trt.Runtime(self._library.logger)
        except TypeError as error:  # how the bindings report a null pointer from the library
            raise self._library.failure("start") from error
        self._engine = self._runtime.deserialize_cuda_engine(engine.plan)
        self._require(self._engine is not None, "load")
        own_scratch = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        if self._library.is_rtx:
            self._configure_compiler(engine.kernels, has_fixed_shapes)
            self._config.set_execution_context_allocation_strategy(own_scratch)
        names = [self._engine.get_tensor_name(index) for index in range(self._engine.num_io_tensors)]
        for name in names:
            if self._engine.get_tensor_location(name) != trt.TensorLocation.DEVICE:
                raise BackendError(
                    f"TensorRT keeps the {self._name}'s {name!r} on the host, as a shape. Use --backend cpu."
                )
        tensors = {name: np.dtype(trt.nptype(self._engine.get_tensor_dtype(name))) for name in names}
        for lane in self._lanes:
            lane.open(
                tensors,
                self._engine.device_memory_size_v2,
                lambda: self._engine.create_execution_context(self._config or own_scratch),
            )

    def _configure_compiler(self, kernels: bytes, has_fixed_shapes: bool) -> None:
        trt = self._library.trt
        self._config = self._engine.create_runtime_config()
        self._require(self._config is not None, "configure")
        # By default it compiles again for each new shape and swaps kernels mid-run. The kernels that mark
        # should be the ones that were checked: those of each fixed shape, or else the general ones.
        strategies = trt.DynamicShapesKernelSpecializationStrategy
        self._config.dynamic_shapes_kernel_specialization_strategy = (
            strategies.EAGER if has_fixed_shapes else strategies.NONE
        )
        if has_fixed_shapes:
            self._config.cuda_graph_strategy = trt.CudaGraphStrategy.WHOLE_GRAPH_CAPTURE
        self._kernel_cache = self._config.create_runtime_cache()
        self._require(self._kernel_cache is not None, "make a kernel cache for")
        if kernels:
            self._kernel_cache.deserialize(kernels)  # refused after a driver change; it then compiles afresh
        self._require(self._config.set_runtime_cache(self._kernel_cache), "attach a kernel cache to")

    def _require(self, succeeded: bool, action: str) -> None:
        self._library.require(succeeded, f"{action} the {self._name}")

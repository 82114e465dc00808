"""One engine loaded on the GPU: its context, stream and buffers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from inkgrade.engine.buffer import Buffer
from inkgrade.engine.device import Device
from inkgrade.engine.library import Library
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError


class Execution:
    """Not thread-safe, but any one thread at a time may use it."""

    def __init__(self, library: Library, device: Device, name: str, plan: bytes, kernels: bytes) -> None:
        self._library, self._device, self._name = library, device, name
        self._inputs: dict[str, Buffer] = {}
        self._outputs: dict[str, Buffer] = {}
        # These live only in attributes, never in locals that a traceback could keep beyond `close`.
        self._runtime: Any = None
        self._engine: Any = None
        self._kernel_cache: Any = None
        self._config: Any = None
        self._context: Any = None
        self._stream: Any = None
        try:
            with device.active():
                self._load(plan, kernels)
        except BaseException:
            self.close()
            raise

    @property
    def input_types(self) -> dict[str, np.dtype]:
        return {name: buffer.dtype for name, buffer in self._inputs.items()}

    def run(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        with self._device.active():
            self._bind(feeds)
            try:
                for name, buffer in self._inputs.items():
                    buffer.array[...] = feeds[name]
                    buffer.upload(self._stream)
                self._require(self._context.execute_async_v3(self._stream.handle), "run")
                for buffer in self._outputs.values():
                    buffer.download(self._stream)
            finally:
                # Even after a failure, no copy may be in flight when the buffers are next used.
                self._stream.synchronize()
            return {name: buffer.array.copy() for name, buffer in self._outputs.items()}

    def compiled_kernels(self) -> bytes:
        """What TensorRT-RTX compiled on loading, which spares the next process from doing so again."""
        if self._kernel_cache is None:
            return b""
        with self._device.active():
            return bytes(self._kernel_cache.serialize() or b"")

    def close(self) -> None:
        with self._device.active():
            # Each depends on those after it.
            self._context = None
            self._config = None
            self._kernel_cache = None
            self._engine = None
            self._runtime = None
            for buffer in (*self._inputs.values(), *self._outputs.values()):
                buffer.free()
            self._stream = None

    def _load(self, plan: bytes, kernels: bytes) -> None:
        trt = self._library.trt
        self._stream = self._device.cuda.Stream()
        try:
            self._runtime = trt.Runtime(self._library.logger)
        except TypeError as error:  # how the bindings report a null pointer from the library
            raise self._library.failure("start") from error
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._require(self._engine is not None, "load")
        if self._library.is_rtx:
            self._configure_compiler(kernels)
            self._context = self._engine.create_execution_context(self._config)
        else:
            self._context = self._engine.create_execution_context()
        self._require(self._context is not None, "make a context for")
        self._require(self._context.set_optimization_profile_async(0, self._stream.handle), "set up")
        self._stream.synchronize()
        for index in range(self._engine.num_io_tensors):
            name = self._engine.get_tensor_name(index)
            is_input = self._engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            dtype = np.dtype(trt.nptype(self._engine.get_tensor_dtype(name)))
            (self._inputs if is_input else self._outputs)[name] = Buffer(self._device, dtype)

    def _configure_compiler(self, kernels: bytes) -> None:
        self._config = self._engine.create_runtime_config()
        self._require(self._config is not None, "configure")
        # By default it compiles again for each new shape and swaps kernels mid-run. Nearly every batch has
        # a new width, and the kernels that mark should be the ones that were checked.
        strategies = self._library.trt.DynamicShapesKernelSpecializationStrategy
        self._config.dynamic_shapes_kernel_specialization_strategy = strategies.NONE
        self._kernel_cache = self._config.create_runtime_cache()
        self._require(self._kernel_cache is not None, "make a kernel cache for")
        if kernels:
            self._kernel_cache.deserialize(kernels)  # refused after a driver change; it then compiles afresh
        self._require(self._config.set_runtime_cache(self._kernel_cache), "attach a kernel cache to")

    def _bind(self, feeds: Mapping[str, np.ndarray]) -> None:
        for name, buffer in self._inputs.items():
            shape = feeds[name].shape
            self._require(self._context.set_input_shape(name, shape), f"give {name} the shape {shape} in")
            buffer.resize(shape)
        try:
            unknown = self._context.infer_shapes()
        except RuntimeError as error:
            raise self._library.failure(f"fit these input shapes to the {self._name}") from error
        self._require(not unknown, f"find the shapes of {unknown} in")
        for name, buffer in self._outputs.items():
            shape = tuple(self._context.get_tensor_shape(name))
            if min(shape, default=0) < 0:
                raise BackendError(
                    f"The size of the {self._name}'s output {name!r} depends on the data. Use --backend cpu."
                )
            buffer.resize(shape)
        for name, buffer in (self._inputs | self._outputs).items():
            self._require(self._context.set_tensor_address(name, buffer.address), f"bind {name} of")

    def _require(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise self._library.failure(f"{action} the {self._name}")

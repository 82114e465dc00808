"""One batch's way through the GPU: a stream, buffers, scratch memory and a context for each profile."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from inkgrade.engine.buffer import Buffer
from inkgrade.engine.capture import CudaGraph, capture
from inkgrade.engine.device import Device
from inkgrade.engine.library import Library
from inkgrade.engine.profiles import Profile, is_fixed
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError

_NON_BLOCKING = 1  # CU_STREAM_NON_BLOCKING, for which pycuda has no name
_UNWRITTEN = 113  # fits every type, and is an unlikely output

Shapes = dict[str, tuple[int, ...]]


class Lane:
    """For one thread at a time, with the device active. Each `start` is followed by `finish` or `wait`."""

    def __init__(self, library: Library, device: Device, name: str, profiles: Sequence[Profile]) -> None:
        self._library, self._device, self._name, self._profiles = library, device, name, profiles
        self.inputs: dict[str, Buffer] = {}
        self.graphs: dict[int, CudaGraph] = {}
        self._outputs: dict[str, Buffer] = {}
        self._bound: dict[int, Shapes] = {}  # for fixed profiles, the shape of every tensor
        # These live only in attributes, never in locals that a traceback could keep beyond `close`.
        self._contexts: list[Any] = []
        self._scratch: Any = None
        self._stream: Any = None

    def open(
        self, tensors: Mapping[str, np.dtype], scratch_size: int, new_context: Callable[[], Any]
    ) -> None:
        self._stream = self._device.cuda.Stream(_NON_BLOCKING)
        # The lane's contexts never run at once, so they share one block.
        self._scratch = self._device.cuda.mem_alloc(max(scratch_size, 1))
        for name, dtype in tensors.items():
            (self.inputs if name in self._profiles[0] else self._outputs)[name] = Buffer(self._device, dtype)
        for index in range(len(self._profiles)):
            self._contexts.append(new_context())
            self._require(self._contexts[index] is not None, "make a context for")
            try:
                self._contexts[index].set_optimization_profile_async(index, self._stream.handle)
            except RuntimeError as error:  # this call alone raises, where the others return False
                raise self._library.failure(f"set up the {self._name}") from error
            self.wait()
            self._contexts[index].set_device_memory(int(self._scratch), scratch_size)
        if all(map(is_fixed, self._profiles)):
            self._fix_shapes()

    def start(self, feeds: Mapping[str, np.ndarray]) -> None:
        """Queues the copies and the work, and returns at once."""
        shapes = {name: feeds[name].shape for name in self.inputs}
        index = self._profile_for(shapes)
        if index in self._bound:
            self._resize(self._bound[index])
        else:
            self._resize(self._set_shapes(index, shapes))
            self._set_addresses(index)
        for name, buffer in self.inputs.items():
            buffer.array[...] = feeds[name]
            buffer.upload(self._stream)
        if index in self.graphs:
            self.graphs[index].launch()
        else:
            self._require(self._enqueue(index), "run")
        for buffer in self._outputs.values():
            buffer.download(self._stream)

    def finish(self) -> Arrays:
        self.wait()
        return {name: buffer.array.copy() for name, buffer in self._outputs.items()}

    def wait(self) -> None:
        self._stream.synchronize()

    def close_contexts(self) -> None:
        while self.graphs:
            self.graphs.popitem()[1].destroy()
        self._contexts.clear()

    def free(self) -> None:
        for buffer in (*self.inputs.values(), *self._outputs.values()):
            buffer.free()
        self._scratch = self._stream = None

    def _fix_shapes(self) -> None:
        for index, profile in enumerate(self._profiles):
            self._bound[index] = self._set_shapes(index, {name: each.max for name, each in profile.items()})
            self._resize(self._bound[index])
        # The buffers have now grown for the last time, so their addresses can be recorded.
        may_capture = not self._library.is_rtx  # which records graphs itself
        for index, shapes in self._bound.items():
            self._set_addresses(index)
            # TensorRT finishes setting a context up in its first run, which must not be recorded.
            expected = self._trial(shapes)
            may_capture = may_capture and self._capture(index, expected)

    def _trial(self, shapes: Shapes) -> list[bytes]:
        """The outputs for inputs of zeros. They are spoilt first, so that what is not written shows."""
        self._resize(shapes)
        try:
            for buffer in self._outputs.values():
                buffer.array[...] = _UNWRITTEN
                buffer.upload(self._stream)
            self.wait()
            self.start({name: np.zeros(shapes[name], each.dtype) for name, each in self.inputs.items()})
        finally:
            self.wait()
        return [buffer.array.tobytes() for buffer in self._outputs.values()]

    def _capture(self, index: int, expected: list[bytes]) -> bool:
        if graph := capture(self._stream.handle, lambda: self._enqueue(index)):
            self.graphs[index] = graph
            # A recording that missed some of the work would answer with an earlier batch's lines.
            if self._trial(self._bound[index]) == expected:
                return True
            self.graphs.pop(index).destroy()
        # A failed capture can leave an error in TensorRT's CUDA runtime, which the next run would report.
        self._enqueue(index)
        self.wait()
        self._library.take_messages()
        return False

    def _profile_for(self, shapes: Shapes) -> int:
        for index, profile in enumerate(self._profiles):
            if not is_fixed(profile) or all(profile[name].max == shape for name, shape in shapes.items()):
                return index
        raise ValueError(f"The {self._name}'s engine has no profile for {shapes}")

    def _set_shapes(self, index: int, inputs: Shapes) -> Shapes:
        """Returns the shapes of the inputs and the outputs."""
        for name, shape in inputs.items():
            accepted = self._contexts[index].set_input_shape(name, shape)
            self._require(accepted, f"give {name} the shape {shape} in")
        try:
            unknown = self._contexts[index].infer_shapes()
        except RuntimeError as error:
            raise self._library.failure(f"fit these input shapes to the {self._name}") from error
        self._require(not unknown, f"find the shapes of {unknown} in")
        outputs = {name: tuple(self._contexts[index].get_tensor_shape(name)) for name in self._outputs}
        for name, shape in outputs.items():
            if min(shape, default=0) < 0:
                raise BackendError(
                    f"The size of the {self._name}'s output {name!r} depends on the data. Use --backend cpu."
                )
        return inputs | outputs

    def _resize(self, shapes: Shapes) -> None:
        for name, buffer in (self.inputs | self._outputs).items():
            buffer.resize(shapes[name])

    def _set_addresses(self, index: int) -> None:
        for name, buffer in (self.inputs | self._outputs).items():
            self._require(self._contexts[index].set_tensor_address(name, buffer.address), f"bind {name} of")

    def _enqueue(self, index: int) -> bool:
        return bool(self._contexts[index].execute_async_v3(self._stream.handle))

    def _require(self, succeeded: bool, action: str) -> None:
        self._library.require(succeeded, f"{action} the {self._name}")

"""Strict stand-ins for pycuda's driver and TensorRT's runtime, written from their documentation.

They hold the runner to the rules as we read them, and prove nothing about a real GPU. Queued work happens
only when the stream is synchronized, and a plan is an ONNX graph that ONNX Runtime runs.
"""

from __future__ import annotations

import math
import threading
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from inkgrade.engine.cpu import import_onnxruntime


class DriverError(Exception):
    pass


class Memory:
    def __init__(self, address: int, content: np.ndarray) -> None:
        self.address, self.content = address, content

    def __int__(self) -> int:
        return self.address

    def get_device_pointer(self) -> int:
        return self.address


class Pinned(np.ndarray):
    """As in pycuda, `base` is the allocation. Views keep it alive."""

    base: Any = None

    def __array_finalize__(self, source: Any) -> None:
        self.base = getattr(source, "base", None)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self)


class Driver:
    """`pycuda.driver`, with its one device, context and stream. The calls named in `failing` fail."""

    Error = DriverError
    device_attribute = SimpleNamespace(INTEGRATED="integrated")
    host_alloc_flags = SimpleNamespace(DEVICEMAP=2)
    handle = 0x57

    def __init__(self, integrated: bool = False) -> None:
        self.integrated = integrated
        self.calls: list[str] = []
        self.failing: set[str] = set()
        self.queue: list[Callable[[], None]] = []
        self.memory: weakref.WeakValueDictionary[int, Memory] = weakref.WeakValueDictionary()
        self.freed: list[tuple[str, bool]] = []
        self._next_address = 0
        self._thread = threading.local()

    @property
    def depth(self) -> int:
        return getattr(self._thread, "depth", 0)

    def succeeds(self, call: str) -> bool:
        assert self.depth > 0, f"{call} with no context current on this thread"
        self.calls.append(call)
        return call not in self.failing

    def watch(self, thing: Any, name: str) -> Any:
        """Record when it is freed, and whether a context was current."""
        weakref.finalize(thing, lambda: self.freed.append((name, self.depth > 0)))
        return thing

    def at(self, address: int, size: int) -> np.ndarray:
        for start, memory in list(self.memory.items()):
            if start <= address and address + size <= start + len(memory.content):
                return memory.content[address - start :][:size]
        raise AssertionError(f"{size} bytes at {address:#x} are not allocated")

    def init(self) -> None:
        if "init" in self.failing:
            raise DriverError("cuInit failed: no CUDA-capable device is detected")

    def Device(self, index: int) -> Any:
        return SimpleNamespace(
            name=lambda: "Stand-in",
            compute_capability=lambda: (8, 7),
            get_attribute={"integrated": self.integrated}.__getitem__,
            retain_primary_context=lambda: self,
        )

    def push(self) -> None:
        self._thread.depth = self.depth + 1

    def pop(self) -> None:
        assert self.depth > 0
        self._thread.depth = self.depth - 1

    def Stream(self) -> Driver:
        self._call("Stream")
        return self

    def synchronize(self) -> None:
        self._call("synchronize")
        while self.queue:
            self.queue.pop(0)()

    def mem_alloc(self, size: int) -> Memory:
        self._call("mem_alloc")
        return self._allocate(size, 0)

    def pagelocked_empty(self, size: int, dtype: type, mem_flags: int = 0) -> Pinned:
        self._call("pagelocked_empty")
        memory = self._allocate(size, 64)  # nothing promises that host memory is aligned for TensorRT
        if not mem_flags & self.host_alloc_flags.DEVICEMAP:
            del self.memory[memory.address]
        array = memory.content.view(Pinned)
        array.base = memory
        return array

    def memcpy_htod_async(self, address: int, source: np.ndarray, stream: Driver) -> None:
        self._call("htod")
        assert isinstance(source, Pinned) and stream is self
        self.queue.append(lambda: np.copyto(self.at(address, source.nbytes), source))

    def memcpy_dtoh_async(self, target: np.ndarray, address: int, stream: Driver) -> None:
        self._call("dtoh")
        assert isinstance(target, Pinned) and stream is self
        self.queue.append(lambda: np.copyto(target, self.at(address, target.nbytes)))

    def _call(self, call: str) -> None:
        if not self.succeeds(call):
            raise DriverError(f"{call} failed")

    def _allocate(self, size: int, offset: int) -> Memory:
        assert size > 0 and not self.queue, "allocation with work in flight"
        self._next_address += 1 << 32
        memory = Memory(self._next_address + offset, np.full(size, 0xFF, np.uint8))  # NaN, as floats
        self.memory[memory.address] = memory
        return self.watch(memory, "memory")


class TensorRT:
    """The `tensorrt` module. `distort` stands for an engine that computes the wrong thing."""

    __version__ = "10.3.0"
    TensorIOMode = SimpleNamespace(INPUT="input")

    class ILogger:
        Severity = SimpleNamespace(INFO=3)

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.distort: Callable[[bytes, np.ndarray], np.ndarray] = lambda plan, output: output

    def nptype(self, dtype: str) -> type:
        return {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(int64)": np.int64}[dtype]

    def Runtime(self, logger: Any) -> Any:
        return self.driver.watch(Runtime(self, logger), "runtime")


class Runtime:
    def __init__(self, trt: TensorRT, logger: Any) -> None:
        self._trt, self._logger = trt, logger

    def deserialize_cuda_engine(self, plan: bytes) -> Any:
        if not self._trt.driver.succeeds("deserialize") or plan == b"stale":
            self._logger.log(1, "made by another version")
            return None
        return self._trt.driver.watch(Engine(self._trt, plan), "engine")


class Engine:
    def __init__(self, trt: TensorRT, plan: bytes) -> None:
        ort = import_onnxruntime()
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._trt, self._plan = trt, plan
        self._session = ort.InferenceSession(plan, options)
        # Outputs first, because no order is promised.
        self._types = {t.name: t.type for t in self._session.get_outputs() + self._session.get_inputs()}
        self.num_io_tensors = len(self._types)

    def get_tensor_name(self, index: int) -> str:
        return list(self._types)[index]

    def get_tensor_mode(self, name: str) -> str:
        return "input" if name in [item.name for item in self._session.get_inputs()] else "output"

    def get_tensor_dtype(self, name: str) -> str:
        return self._types[name]

    def create_execution_context(self) -> Any:
        if not self._trt.driver.succeeds("create_context"):
            return None
        return self._trt.driver.watch(Context(self._trt, self._plan, self._session), "context")


class Context:
    def __init__(self, trt: TensorRT, plan: bytes, session: Any) -> None:
        self._trt, self._driver, self._plan, self._session = trt, trt.driver, plan, session
        self._inputs = {item.name: np.dtype(trt.nptype(item.type)) for item in session.get_inputs()}
        self._outputs = [item.name for item in session.get_outputs()]
        self._has_profile = False
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._addresses: dict[str, int] = {}

    def set_optimization_profile_async(self, index: int, stream: int) -> bool:
        assert (index, stream) == (0, self._driver.handle)
        self._has_profile = True
        return self._driver.succeeds("set_profile")

    def set_input_shape(self, name: str, shape: tuple[int, ...]) -> bool:
        assert self._has_profile and name in self._inputs and not self._driver.queue
        self._shapes[name] = shape
        return self._driver.succeeds("set_shape")

    def infer_shapes(self) -> list[str]:
        return [name for name in self._inputs if name not in self._shapes]

    def get_tensor_shape(self, name: str) -> tuple[int, ...]:
        if not self._driver.succeeds("get_shape"):
            return (-1,)
        zeros = {key: np.zeros(self._shapes[key], dtype) for key, dtype in self._inputs.items()}
        return self._session.run([name], zeros)[0].shape

    def set_tensor_address(self, name: str, address: int) -> bool:
        assert type(address) is int and address and address % 256 == 0, "misaligned"
        self._addresses[name] = address
        return self._driver.succeeds("set_address")

    def execute_async_v3(self, stream: int) -> bool:
        assert stream == self._driver.handle and set(self._addresses) == {*self._inputs, *self._outputs}
        if not self._driver.succeeds("execute"):
            return False
        self._driver.queue.append(self._compute)
        return True

    def _compute(self) -> None:
        feeds = {}
        for name, dtype in self._inputs.items():
            content = self._driver.at(self._addresses[name], math.prod(self._shapes[name]) * dtype.itemsize)
            feeds[name] = content.view(dtype).reshape(self._shapes[name])
        for name, output in zip(self._outputs, self._session.run(None, feeds), strict=True):
            content = self._trt.distort(self._plan, output).ravel().view(np.uint8)
            self._driver.at(self._addresses[name], content.size)[:] = content

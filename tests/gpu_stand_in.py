"""Strict stand-ins for pycuda, cuda-bindings and TensorRT, written from their documentation and source.

They hold the runner to the rules as we read them, and prove nothing about a real GPU. Queued work happens
only when its own stream is synchronized, and a plan is an ONNX graph that ONNX Runtime runs.
"""

from __future__ import annotations

import itertools
import math
import pickle
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx

import inkgrade.engine
from inkgrade.engine import device, engines, library
from inkgrade.engine.graphs import evaluator
from inkgrade.engine.profiles import profiles_of

SCRATCH = 4096


def install(monkeypatch: Any, integrated: bool = False, rtx: bool = False) -> SimpleNamespace:
    """Puts the stand-ins where the real modules are imported from. Only the build is replaced besides."""
    driver = Driver(integrated)
    trt, flavour, builds = TensorRT(driver, rtx), "tensorrt_rtx" if rtx else "tensorrt", []

    def build_plan(model: Any, design: Any, _: Any, this_gpu_only: bool) -> bytes:
        assert driver.depth > 0
        builds.append(design.precision)
        return pickle.dumps((design.graph, profiles_of(model, design.rows)))

    monkeypatch.setitem(sys.modules, "pycuda.driver", driver)
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", Graphs(driver))
    monkeypatch.setitem(sys.modules, flavour, trt)
    for module in (inkgrade.engine, library):
        monkeypatch.setattr(module, "installed_flavour", lambda: flavour)
    monkeypatch.setattr(engines, "build_plan", build_plan)
    forget()
    return SimpleNamespace(
        driver=driver, trt=trt, builds=builds, library=library.load_library(), device=device.open_device()
    )


def forget() -> None:
    device.open_device.cache_clear()
    library.load_library.cache_clear()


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


class Stream:
    """`users` are the contexts with work in its queue, and `recording` is what a capture has caught."""

    def __init__(self, driver: Driver, handle: int) -> None:
        self._driver, self.handle = driver, handle
        self.queue: list[Callable[[], None]] = []
        self.users: set[int] = set()
        self.recording: list[Callable[[], None]] | None = None
        self.spoilt = False

    def put(self, work: Callable[[], None]) -> None:
        (self.queue if self.recording is None else self.recording).append(work)
        self._driver.most_at_once = max(self._driver.most_at_once, len(self._driver.busy))

    def synchronize(self) -> None:
        assert self.recording is None, "synchronized during a capture"
        if not self._driver.succeeds("synchronize"):
            self.queue.clear()
            self.users.clear()
            self._driver.lost = True
            raise DriverError("an illegal memory access was encountered")
        while self.queue:
            self.queue.pop(0)()
        self.users.clear()


class Driver:
    """`pycuda.driver`, with its one device and context. The calls named in `failing` fail.

    A fault shows when a stream is synchronized, and from then on every call fails: the context is `lost`.
    """

    Error = DriverError
    device_attribute = SimpleNamespace(INTEGRATED="integrated", MULTIPROCESSOR_COUNT="multiprocessors")
    host_alloc_flags = SimpleNamespace(DEVICEMAP=2)

    def __init__(self, integrated: bool = False) -> None:
        self.integrated = integrated
        self.calls: list[str] = []
        self.failing: set[str] = set()
        self.lost = False
        self.streams: dict[int, Stream] = {}
        self.most_at_once = 0
        self.copied = 0
        self.live_graphs = 0
        self.memory: weakref.WeakValueDictionary[int, Memory] = weakref.WeakValueDictionary()
        self.freed: list[tuple[str, bool]] = []
        self._addresses = itertools.count(1 << 32, 1 << 32)
        self._owners: dict[int, Stream] = {}
        self._thread = threading.local()

    @property
    def depth(self) -> int:
        return getattr(self._thread, "depth", 0)

    @property
    def busy(self) -> list[Stream]:
        return [stream for stream in list(self.streams.values()) if stream.queue]

    def succeeds(self, call: str) -> bool:
        assert self.depth > 0, f"{call} with no context current on this thread"
        self.calls.append(call)
        return not self.lost and call not in self.failing

    def watch(self, thing: Any, name: str) -> Any:
        """Record when it is freed, and whether a context was current."""
        weakref.finalize(thing, lambda: self.freed.append((name, self.depth > 0)))
        return thing

    def at(self, address: int, size: int) -> np.ndarray:
        for start, memory in list(self.memory.items()):
            if start <= address and address + size <= start + len(memory.content):
                return memory.content[address - start :][:size]
        raise AssertionError(f"{size} bytes at {address:#x} are not allocated")

    def claim(self, address: int, stream: Stream) -> None:
        """Nothing orders two streams, so memory that both use would be raced for."""
        assert self._owners.setdefault(address, stream) is stream, "memory shared between streams"

    def init(self) -> None:
        if "init" in self.failing:
            raise DriverError("cuInit failed: no CUDA-capable device is detected")

    def Device(self, index: int) -> Any:
        return SimpleNamespace(
            name=lambda: "Stand-in",
            pci_bus_id=lambda: "0000:01:00.0",
            compute_capability=lambda: (8, 7),
            get_attribute={"integrated": self.integrated, "multiprocessors": 8}.__getitem__,
            retain_primary_context=lambda: self,
        )

    def push(self) -> None:
        self._thread.depth = self.depth + 1

    def pop(self) -> None:
        assert self.depth > 0
        self._thread.depth = self.depth - 1

    def Stream(self, flags: int = 0) -> Stream:
        self._call("Stream")
        assert flags == 1, "a blocking stream is tied to the default one, which spoils captures"
        stream = Stream(self, next(self._addresses))
        self.streams[stream.handle] = stream
        return stream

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

    def memcpy_htod_async(self, address: int, source: np.ndarray, stream: Stream) -> None:
        self._queue_copy("htod", source, address, stream)
        sent = source.tobytes()

        def copy() -> None:
            assert source.tobytes() == sent, "host memory changed under a queued copy"
            np.copyto(self.at(address, source.nbytes), source)

        stream.put(copy)

    def memcpy_dtoh_async(self, target: np.ndarray, address: int, stream: Stream) -> None:
        self._queue_copy("dtoh", target, address, stream)
        target[...] = 0xFF  # until the copy is done, it holds nothing that can be trusted
        stream.put(lambda: np.copyto(target, self.at(address, target.nbytes)))

    def _queue_copy(self, call: str, host: np.ndarray, address: int, stream: Stream) -> None:
        self._call(call)
        assert isinstance(host, Pinned) and host.flags.c_contiguous
        self.claim(address, stream)
        self.copied += host.nbytes

    def _call(self, call: str) -> None:
        if not self.succeeds(call):
            raise DriverError(f"{call} failed")

    def _allocate(self, size: int, offset: int) -> Memory:
        assert size > 0
        assert all(stream.recording is None for stream in list(self.streams.values())), "during a capture"
        memory = Memory(next(self._addresses) + offset, np.full(size, 0xFF, np.uint8))  # NaN, as floats
        self.memory[memory.address] = memory
        return self.watch(memory, "memory")


class Graphs:
    """`cuda.bindings.driver`. Every call gives a tuple that starts with its status."""

    CUstreamCaptureMode = SimpleNamespace(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL=1)

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def cuStreamBeginCapture(self, handle: int, mode: int) -> tuple[int]:
        stream = self._driver.streams[handle]
        assert stream.recording is None
        if not self._driver.succeeds("begin_capture"):
            return (1,)
        stream.recording, stream.spoilt = [], False
        return (0,)

    def cuStreamEndCapture(self, handle: int) -> tuple[int, Any]:
        stream = self._driver.streams[handle]
        graph, stream.recording = stream.recording, None
        assert graph is not None
        return (901, None) if stream.spoilt else (0, self._made(graph))

    def cuGraphInstantiate(self, graph: list[Any], flags: int) -> tuple[int, Any]:
        assert graph, "an empty graph would leave the outputs as they were"
        if "record_all" in self._driver.failing:
            graph = [lambda: None]  # the work was done on the host, or on a stream outside the capture
        return (0, self._made(list(graph))) if self._driver.succeeds("instantiate") else (2, None)

    def cuGraphLaunch(self, graph: list[Any], handle: int) -> tuple[int]:
        assert graph, "launched after it was destroyed"
        if not self._driver.succeeds("launch"):
            return (719,)
        for work in graph:
            self._driver.streams[handle].put(work)
        return (0,)

    def cuGraphDestroy(self, graph: list[Any]) -> tuple[int]:
        assert self._driver.depth > 0
        self._driver.live_graphs -= 1
        graph.clear()
        return (0,)

    cuGraphExecDestroy = cuGraphDestroy

    def _made(self, graph: list[Any]) -> list[Any]:
        self._driver.live_graphs += 1
        return graph


class TensorRT:
    """The `tensorrt` or `tensorrt_rtx` module. `distort` stands for an engine that computes wrongly."""

    __version__ = "10.3.0"
    ExecutionContextAllocationStrategy = SimpleNamespace(USER_MANAGED="user")
    TensorLocation = SimpleNamespace(DEVICE="device", HOST="host")

    class ILogger:
        Severity = SimpleNamespace(INFO=3)

    def __init__(self, driver: Driver, rtx: bool) -> None:
        self.driver, self.rtx = driver, rtx
        self.distort: Callable[[bytes, np.ndarray], np.ndarray] = lambda plan, output: output
        self.on_host: set[str] = set()
        self.pending_error = False  # of its own CUDA runtime, which the next run reports
        self.configs: list[dict[str, Any]] = []
        if rtx:
            self.DynamicShapesKernelSpecializationStrategy = SimpleNamespace(NONE="none", EAGER="eager")
            self.CudaGraphStrategy = SimpleNamespace(WHOLE_GRAPH_CAPTURE="whole")

    def nptype(self, dtype: int) -> np.dtype:
        return onnx.helper.tensor_dtype_to_np_dtype(dtype)

    def Runtime(self, logger: Any) -> Any:
        return self.driver.watch(Runtime(self, logger), "runtime")


class Runtime:
    def __init__(self, trt: TensorRT, logger: Any) -> None:
        self._trt, self._logger = trt, logger

    def deserialize_cuda_engine(self, plan: bytes) -> Any:
        if not self._trt.driver.succeeds("deserialize") or plan == b"stale":
            self._log(1, "made by another version")
            return None
        self._log(3, "Loaded engine size")
        return self._trt.driver.watch(Engine(self._trt, plan), "engine")

    def _log(self, severity: int, message: str) -> None:
        with suppress(BaseException):  # nothing gets out of a callback
            self._logger.log(severity, message)


class RuntimeConfig:
    __slots__ = ("cache", "cuda_graph_strategy", "dynamic_shapes_kernel_specialization_strategy", "strategy")

    def set_execution_context_allocation_strategy(self, strategy: str) -> None:
        self.strategy = strategy

    def create_runtime_cache(self) -> Any:
        taken: list[bytes] = []
        return SimpleNamespace(taken=taken, deserialize=taken.append, serialize=lambda: b"kernels")

    def set_runtime_cache(self, cache: Any) -> bool:
        self.cache = cache
        return True


class Engine:
    device_memory_size_v2 = SCRATCH

    def __init__(self, trt: TensorRT, plan: bytes) -> None:
        content, profiles = pickle.loads(plan)
        model = onnx.load_from_string(content)
        # Outputs first, because no order is promised.
        ends = (*model.graph.output, *model.graph.input)
        self._trt, self._types = trt, {item.name: item.type.tensor_type.elem_type for item in ends}
        self._program = SimpleNamespace(
            plan=plan,
            profiles=profiles,
            run=evaluator(model),
            types={name: trt.nptype(kind) for name, kind in self._types.items()},
            output_shapes={},
        )
        self.num_io_tensors = len(ends)

    def get_tensor_name(self, index: int) -> str:
        return list(self._types)[index]

    def get_tensor_dtype(self, name: str) -> int:
        return self._types[name]

    def get_tensor_location(self, name: str) -> str:
        return "host" if name in self._trt.on_host else "device"

    def create_runtime_config(self) -> RuntimeConfig:
        assert self._trt.rtx, "TensorRT 10.3 has no runtime config"
        return RuntimeConfig()

    def create_execution_context(self, how: Any) -> Any:
        if self._trt.rtx:
            self._trt.configs.append({name: getattr(how, name, None) for name in how.__slots__})
        assert (how.strategy if self._trt.rtx else how) == "user"
        if not self._trt.driver.succeeds("create_context"):
            return None
        return self._trt.driver.watch(Context(self._trt, self._program), "context")


class Context:
    def __init__(self, trt: TensorRT, program: Any) -> None:
        self._trt, self._driver, self._program = trt, trt.driver, program
        self._profile: dict[str, Any] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._addresses: dict[str, int] = {}
        self._scratch = 0
        self._has_run = self._recorded = False

    def set_optimization_profile_async(self, index: int, stream: int) -> bool:
        self._change()
        if not self._driver.succeeds("set_profile"):
            del self  # the real one has no frame for a traceback to hold it by
            raise RuntimeError("Error in set optimization profile async.")
        self._profile = self._program.profiles[index]
        self._driver.streams[stream].users.add(id(self))
        return True

    def set_device_memory(self, address: int, size: int) -> None:
        self._change()
        assert type(address) is int and address % 256 == 0 and size >= SCRATCH
        self._scratch = address

    def set_input_shape(self, name: str, shape: tuple[int, ...]) -> bool:
        self._change()
        limits = zip(self._profile[name].min, shape, self._profile[name].max, strict=True)
        self._shapes[name] = shape
        return self._driver.succeeds("set_shape") and all(low <= size <= high for low, size, high in limits)

    def infer_shapes(self) -> list[str]:
        return [name for name in self._profile if name not in self._shapes]

    def get_tensor_shape(self, name: str) -> tuple[int, ...]:
        if not self._driver.succeeds("get_shape"):
            return (-1,)
        known, key = self._program.output_shapes, str(self._shapes)
        if key not in known:
            zeros = {each: np.zeros(shape, self._program.types[each]) for each, shape in self._shapes.items()}
            known[key] = {each: array.shape for each, array in self._program.run(zeros).items()}
        return known[key][name]

    def set_tensor_address(self, name: str, address: int) -> bool:
        self._change()
        assert type(address) is int and address and address % 256 == 0, "misaligned"
        self._addresses[name] = address
        return self._driver.succeeds("set_address")

    def execute_async_v3(self, handle: int) -> bool:
        stream = self._driver.streams[handle]
        assert self._scratch and set(self._addresses) == set(self._program.types)
        for address in (self._scratch, *self._addresses.values()):
            self._driver.claim(address, stream)
        if stream.recording is not None:
            assert self._has_run and not self._trt.rtx, "recorded before its first run, or behind RTX's back"
            stream.spoilt = not self._driver.succeeds("record")
            self._recorded = not stream.spoilt
            if stream.spoilt:
                self._trt.pending_error = True
                return False
        pending, self._trt.pending_error = self._trt.pending_error, False
        if pending or not self._driver.succeeds("execute"):
            return False
        self._has_run = True
        if stream.recording is None:
            stream.users.add(id(self))
        context = weakref.ref(self)  # neither a queue nor a graph keeps it alive
        stream.put(lambda: context()._compute())
        return True

    def _change(self) -> None:
        assert not self._recorded, "a context was changed under its CUDA graph"
        assert all(id(self) not in stream.users for stream in list(self._driver.streams.values())), "in use"
        self._has_run = False

    def _compute(self) -> None:
        self._driver.at(self._scratch, SCRATCH)
        feeds = {}
        for name, shape in self._shapes.items():
            dtype = self._program.types[name]
            content = self._driver.at(self._addresses[name], math.prod(shape) * dtype.itemsize)
            feeds[name] = content.view(dtype).reshape(shape)
        for name, output in self._program.run(feeds).items():
            content = self._trt.distort(self._program.plan, output).ravel().view(np.uint8)
            self._driver.at(self._addresses[name], content.size)[:] = content

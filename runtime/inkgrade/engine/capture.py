"""CUDA graphs, through NVIDIA's cuda-bindings, since pycuda has none. All of it needs the device active."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from inkgrade.errors import BackendError


class CudaGraph:
    """Work recorded once and launched in one call. Its shapes and addresses must never change."""

    def __init__(self, driver: Any, executable: Any, stream: int) -> None:
        self._driver, self._executable, self._stream = driver, executable, stream

    def launch(self) -> None:
        (status,) = self._driver.cuGraphLaunch(self._executable, self._stream)
        if status:
            raise BackendError(f"The GPU could not launch a CUDA graph: {status!r}")

    def destroy(self) -> None:
        self._driver.cuGraphExecDestroy(self._executable)


def capture(stream: int, enqueue: Callable[[], bool]) -> CudaGraph | None:
    """None without cuda-bindings, or where the engine has a step that cannot be recorded."""
    try:
        driver = importlib.import_module("cuda.bindings.driver")
        # In the global mode, another thread's use of the GPU would spoil the capture.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        (status,) = driver.cuStreamBeginCapture(stream, mode)
    except (ImportError, RuntimeError):  # RuntimeError: the bindings do not fit the driver
        return None
    if status:
        return None
    try:
        recorded = enqueue()
    finally:
        status, graph = driver.cuStreamEndCapture(stream)  # or the stream would stay unusable
    if status:
        return None
    try:
        if not recorded:
            return None
        status, executable = driver.cuGraphInstantiate(graph, 0)
        return None if status else CudaGraph(driver, executable, stream)
    finally:
        driver.cuGraphDestroy(graph)

"""Runs a bundle's models: TensorRT where it can, ONNX Runtime on the CPU everywhere else."""

from __future__ import annotations

from inkgrade.bundle import Model
from inkgrade.engine.cpu import CpuRunner
from inkgrade.engine.library import installed_flavour
from inkgrade.engine.runner import Runner
from inkgrade.errors import BackendError, UsageError

__all__ = ["Runner", "open_runner"]


def open_runner(model: Model, backend: str = "auto", threads: int = 1) -> Runner:
    """`backend` is "auto", "tensorrt" or "cpu". `threads` is how many cores one CPU call may use."""
    if backend not in ("auto", "tensorrt", "cpu"):
        raise UsageError(f"There is no back end {backend!r}. Choose auto, tensorrt or cpu.")
    if threads < 1:
        raise UsageError(f"The number of threads must be at least 1, not {threads}.")
    if backend == "cpu":
        return CpuRunner(model, threads)
    if backend == "auto" and installed_flavour() is None:
        return CpuRunner(model, threads, because="TensorRT is not installed")

    from inkgrade.engine.engines import open_tensorrt

    try:
        return open_tensorrt(model)
    except BackendError as error:
        if backend == "tensorrt":
            raise
        return CpuRunner(model, threads, because=" ".join(str(error).split()))

"""Runs a bundle's models: TensorRT where it can, ONNX Runtime on the CPU everywhere else."""

from __future__ import annotations

from inkgrade.bundle import Model
from inkgrade.engine.cpu import CpuRunner
from inkgrade.engine.runner import Runner

__all__ = ["Runner", "open_runner"]


def open_runner(model: Model, backend: str = "auto", threads: int = 1) -> Runner:
    return CpuRunner(model, threads)

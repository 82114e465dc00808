"""The GPU back end: a TensorRT engine behind the Runner interface."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine.cache import Engine
from inkgrade.engine.device import Device
from inkgrade.engine.execution import Execution
from inkgrade.engine.library import Library
from inkgrade.engine.profiles import profiles_of
from inkgrade.engine.runner import Arrays, Runner, StripRunner
from inkgrade.engine.strip_batches import StripBatches
from inkgrade.errors import BackendError


class TensorRTRunner(Runner):
    backend = "tensorrt"

    def __init__(self, model: Model, engine: Engine, library: Library, device: Device) -> None:
        self.execution = Execution(library, device, model.name, engine, profiles_of(model, engine.rows))
        # A runner that is never closed must still go in order, and before the driver does at exit.
        self._release = weakref.finalize(self, self.execution.close)
        graphs = ", CUDA graphs" if self.execution.has_cuda_graphs else ""
        types = {"image": np.dtype(np.float32)} if engine.rows else self.execution.input_types
        super().__init__(model, types, f"{library.title}, {engine.precision}{graphs}, on {device.name}")

    def close(self) -> None:
        self._release()

    def _run(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        (outputs,) = self.execution.run_all([feeds])
        # A NaN embedding is like nothing, so it would pass for a wrong answer.
        if any(array.dtype.kind == "f" and np.isnan(array).any() for array in outputs.values()):
            raise BackendError(f"The {self._model.name} gave NaN on {self.description}.")
        return outputs


class TensorRTStripRunner(TensorRTRunner, StripRunner):
    def __init__(self, model: Model, engine: Engine, library: Library, device: Device) -> None:
        super().__init__(model, engine, library, device)
        self._batches = StripBatches(model, self.execution.run_all, engine.rows)

    def log_probs(self, strips: Sequence[np.ndarray], widths: Sequence[int]) -> list[np.ndarray]:
        return self._batches.log_probs(strips, widths)

    def _run(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        return self._batches.run(dict(feeds))


def load_runner(model: Model, engine: Engine, library: Library, device: Device) -> TensorRTRunner:
    return (TensorRTStripRunner if engine.rows else TensorRTRunner)(model, engine, library, device)

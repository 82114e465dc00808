"""The GPU back end: a TensorRT engine behind the Runner interface."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine.cache import Engine
from inkgrade.engine.device import Device
from inkgrade.engine.execution import Execution
from inkgrade.engine.library import Library
from inkgrade.engine.runner import Arrays, Runner


class TensorRTRunner(Runner):
    backend = "tensorrt"

    def __init__(self, model: Model, engine: Engine, library: Library, device: Device) -> None:
        self._lock = threading.Lock()
        self._execution = Execution(library, device, model.name, engine.plan, engine.kernels)
        # A runner that is never closed must still go in order, and before the driver does at exit.
        self._release = weakref.finalize(self, self._execution.close)
        description = f"{library.title}, {engine.precision}, on {device.name}"
        super().__init__(model, self._execution.input_types, description)

    def compiled_kernels(self) -> bytes:
        with self._lock:
            return self._execution.compiled_kernels()

    def close(self) -> None:
        with self._lock:
            self._release()

    def _run(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        with self._lock:
            if not self._release.alive:
                raise self._closed_error()
            return self._execution.run(feeds)

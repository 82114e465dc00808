"""The CPU back end: ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine.runner import Arrays, Runner
from inkgrade.engine.sharing import with_weights_of
from inkgrade.errors import BackendError, BundleError

# ONNX Runtime's official builds, Linux included, report to Microsoft. Only this variable stops the
# uploader from being created, and only if it is set before the library starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

INT8_GRAPH = "cpu_int8"  # the role of a graph that borrows its weights from the one in the role `graph`

_FATAL_ONLY = 4  # Errors come back as exceptions; logged too, they would be printed twice.
_NUMPY_NAMES = {"float": "float32", "double": "float64"}


def import_onnxruntime() -> ModuleType:
    try:
        import onnxruntime
    except ImportError as error:
        raise BackendError(f"ONNX Runtime does not load ({error}). Run: pip install onnxruntime") from error
    onnxruntime.disable_telemetry_events()  # for a host program that started the library before us
    return onnxruntime


def open_session(graph: bytes, threads: int = 1) -> Any:
    ort = import_onnxruntime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Both keep memory for each shape they have seen, and nearly every line has a new width.
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ONLY
    return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def cpu_precisions(model: Model) -> tuple[str, ...]:
    """Those that the CPU can run this model in, the default first."""
    return ("int8", "fp32") if INT8_GRAPH in model.files else ("fp32",)


class CpuRunner(Runner):
    backend = "cpu"

    def __init__(
        self, model: Model, threads: int = 1, because: str = "", precision: str | None = None
    ) -> None:
        ort = import_onnxruntime()
        offered = cpu_precisions(model)
        self.precision = precision or offered[0]
        if self.precision not in offered:
            raise BackendError(f"The CPU runs this {model.name} in {' or '.join(offered)}, not {precision}.")
        graph = model.read("graph")
        int8_graph = model.read(INT8_GRAPH) if self.precision == "int8" else None
        try:
            session = open_session(with_weights_of(graph, int8_graph) if int8_graph else graph, threads)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise BundleError(f"ONNX Runtime cannot load the {model.name}: {error}") from error
        types = {item.name: numpy_type(item.type) for item in session.get_inputs()}
        description = f"CPU (ONNX Runtime {ort.__version__}{', int8' if int8_graph else ''})"
        super().__init__(model, types, f"{description}; no GPU used: {because}" if because else description)
        self._output_names = [item.name for item in session.get_outputs()]
        self._session = session

    def close(self) -> None:
        self._session = None

    def _run(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        counts = {len(array) for array in feeds.values() if array.ndim}
        if self.precision != "int8" or len(counts) != 1 or counts == {1}:
            return self._run_together(feeds)
        # Recurrent and dense layers scale by the range of their whole input, so rows would sway each other.
        rows = [
            self._run_together({name: array[[row]] if array.ndim else array for name, array in feeds.items()})
            for row in range(counts.pop())
        ]
        return {name: np.concatenate([row[name] for row in rows]) for name in self._output_names}

    def _run_together(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        session = self._session
        if session is None:
            raise self._closed_error()
        try:
            outputs = session.run(self._output_names, dict(feeds))
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed on the {self._model.name}: {error}") from error
        return dict(zip(self._output_names, outputs, strict=True))


def numpy_type(onnx_type: str) -> np.dtype:
    name = onnx_type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_NUMPY_NAMES.get(name, name))

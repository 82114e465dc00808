"""Scratch bundles and engines in other precisions. The user's own bundle and cache are never changed."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from inkgrade.bench.settings import why_not_quantize
from inkgrade.bundle import Model
from inkgrade.engine.cache import engine_path, save_engine
from inkgrade.engine.cpu import INT8_GRAPH
from inkgrade.engine.device import open_device
from inkgrade.engine.engines import build_and_load
from inkgrade.engine.library import load_library, require_onnx
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError
from inkgrade_export.exporting.writing import Draft, File, write_bundle


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The engine cache lies inside it meanwhile, for the measuring processes too."""
    earlier = os.environ.get("XDG_CACHE_HOME")
    with tempfile.TemporaryDirectory(prefix="inkgrade-bench-") as folder:
        os.environ["XDG_CACHE_HOME"] = str(Path(folder) / "cache")
        try:
            yield Path(folder)
        finally:
            del os.environ["XDG_CACHE_HOME"]
            os.environ.update({} if earlier is None else {"XDG_CACHE_HOME": earlier})


def prepare(
    folder: Path,
    drafts: Mapping[str, Draft],
    name: str,
    kind: tuple[str, str],
    calibration: Sequence[Arrays],
) -> float | None:
    """Writes a bundle whose model `name` runs as `kind`. Returns the seconds taken to build an engine."""
    backend, precision = kind
    files = dict(drafts[name].files)
    if kind != ("cpu", "int8"):
        files.pop(INT8_GRAPH, None)
    model = write_bundle(folder, {**drafts, name: replace(drafts[name], files=files)}).model(name)
    if backend == "tensorrt":
        require_onnx()
        start, library, device = time.monotonic(), load_library(), open_device()
        # Unchecked: an engine that disagrees is timed all the same, and the table shows by how much.
        engine, runner = build_and_load(model, library, device, precision, calibration)
        runner.close()
        save_engine(engine_path(model, library, device), engine)
        return time.monotonic() - start
    if precision == "int8" and INT8_GRAPH not in files:
        files["graph"] = File(".onnx", _quantized(model, calibration))
        write_bundle(folder, {**drafts, name: replace(drafts[name], files=files)})
    return None


def _quantized(model: Model, calibration: Sequence[Arrays]) -> bytes:
    if reason := why_not_quantize():
        raise BackendError(reason)
    from inkgrade.engine.design import plain_graph
    from inkgrade.engine.int8 import calibrate, to_int8

    graph = plain_graph(model)
    return to_int8(graph, calibrate(graph, calibration)).SerializeToString()

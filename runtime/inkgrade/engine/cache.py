"""Engines that passed their check, kept on disk: one file for each model, library and GPU."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import logging
import os
import platform
from dataclasses import dataclass
from pathlib import Path

from inkgrade.atomic import replace_file
from inkgrade.bundle import Model
from inkgrade.engine.device import Device
from inkgrade.engine.library import Library
from inkgrade.engine.line_format import line_format
from inkgrade.errors import BackendError

log = logging.getLogger(__name__)

# Raise this whenever the file layout, the builder's options or the graph rewrites change.
RECIPE = 4
_DIGEST_SIZE = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Engine:
    precision: str
    plan: bytes = dataclasses.field(repr=False)
    kernels: bytes = dataclasses.field(default=b"", repr=False)
    rows: int = 0  # lines in a batch; 0 if it has the inputs and outputs of the bundle's graph


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "inkgrade" / "engines"


def engine_path(model: Model, library: Library, device: Device) -> Path:
    """Precision is inside the file, not in its name, so the engine built last is the one that runs."""
    shapes = {name: dataclasses.astuple(shapes) for name, shapes in model.inputs.items()}
    # Every Orin board calls its GPU "Orin", but a plan may hang on one with fewer multiprocessors.
    gpu = [device.name, device.capability, device.multiprocessors]
    machine = [library.title, *gpu, platform.system(), platform.machine()]
    built_in = [*dataclasses.astuple(line_format(model)), model.settings.get("decoding")]
    key = json.dumps([RECIPE, model.sha256("graph"), shapes, built_in, machine], sort_keys=True)
    # An engine holds the weights. Those learnt from people's bodies must be deleted with their bundle.
    folder = model.folder / "engines" if model.settings.get("private") else cache_folder()
    return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.engine"


def load_engine(path: Path) -> Engine | None:
    """None for a missing or damaged file: TensorRT can crash on a damaged plan, so it never sees one."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    body = content[_DIGEST_SIZE:]
    if hashlib.sha256(body).digest() != content[:_DIGEST_SIZE]:
        log.warning("The cached engine %s is damaged.", path)
        return None
    header, _, blobs = body.partition(b"\n")
    precision, plan_size, rows = json.loads(header)
    return Engine(precision, blobs[:plan_size], blobs[plan_size:], rows)


def save_engine(path: Path, engine: Engine) -> None:
    header = json.dumps([engine.precision, len(engine.plan), engine.rows]).encode()
    body = b"".join([header, b"\n", engine.plan, engine.kernels])
    try:
        replace_file(path, hashlib.sha256(body).digest() + body, private=path.parent != cache_folder())
    except OSError as error:
        raise BackendError(
            f"The engine cannot be saved in {path.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that can be written."
        ) from error

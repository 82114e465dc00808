"""A single model to time: its graph, its samples and the shapes to try."""

from __future__ import annotations

import functools
import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inkgrade.bench import trial
from inkgrade.bench.eager import TorchSource, export_module
from inkgrade.bundle import Model
from inkgrade.engine.check import load_samples, stretch
from inkgrade.engine.cpu import INT8_GRAPH, numpy_type, open_session
from inkgrade.engine.runner import Arrays
from inkgrade.errors import UsageError

Shapes = dict[str, tuple[int, ...]]

_MOST_VALUES = 2**28
_MOST_CALIBRATION_ROWS = 512


@dataclass(frozen=True)
class Subject:
    """`samples` is empty where none were given, and `types` lists the inputs in the graph's order."""

    graph: bytes
    cpu_int8: bytes  # the bundle's own int8 form, if that is the one to time
    types: dict[str, np.dtype]
    shapes: list[Shapes]
    samples: Arrays
    torch: TorchSource | None

    def feeds(self, shapes: Shapes) -> Arrays:
        return _feeds(self.types, self.samples, shapes)

    def calibration(self, shapes: Shapes) -> list[Arrays]:
        """The samples' rows, in batches of these shapes, since a graph may take no others."""
        rows = min(_MOST_CALIBRATION_ROWS, *(len(np.atleast_1d(each)) for each in self.samples.values()))
        return [
            _feeds(
                self.types,
                {
                    name: np.roll(each, -first, 0) if each.ndim else each
                    for name, each in self.samples.items()
                },
                shapes,
            )
            for first in range(0, rows, batch_of(shapes))
        ]


def batch_of(shapes: Shapes) -> int:
    return next((shape[0] for shape in shapes.values() if shape), 1)


def spell(shapes: Shapes) -> str:
    sizes = {name: "x".join(map(str, shape)) for name, shape in shapes.items()}
    if len(set(sizes.values())) == 1:
        return next(iter(sizes.values()))
    return ",".join(f"{name}={size}" for name, size in sizes.items())


def open_subject(
    name: str,
    models: Mapping[str, Model],
    torch: TorchSource | None,
    samples_file: Path | None,
    shape_texts: Sequence[str],
    batches: Sequence[int],
) -> Subject:
    """`name` is one of `models`, an ONNX file, or the same as `torch`, which is then exported."""
    given = _read_samples(samples_file) if samples_file else {}
    usual: Shapes = {}
    cpu_int8 = b""
    if name in models:
        model = models[name]
        graph = model.read("graph")
        if not given:
            given, usual = load_samples(model), {key: shapes.opt for key, shapes in model.inputs.items()}
            cpu_int8 = model.read(INT8_GRAPH) if INT8_GRAPH in model.files else b""
    elif torch is not None and torch.source == name:
        graph = _export(torch, given, shape_texts)
    else:
        graph = _read_onnx(Path(name), models)
    types, declared = _inputs_of(graph, name)
    samples = _matched(given, types, declared, samples_file)
    if not usual:
        sampled = {key: (1, *each.shape[1:])[: each.ndim] for key, each in samples.items()}
        usual = {
            key: tuple(size or (sampled[key][axis] if samples else 0) for axis, size in enumerate(shape))
            for key, shape in declared.items()
        }
    chosen = [usual | _parse_shapes(text, list(types)) for text in shape_texts] or [usual]
    if batches:
        chosen = [
            {key: (batch, *shape[1:])[: len(shape)] for key, shape in shapes.items()}
            for shapes in chosen
            for batch in batches
        ]
    for shapes in chosen:
        _check_shapes(shapes, declared)
    return Subject(
        graph, cpu_int8, types, list({spell(each): each for each in chosen}.values()), samples, torch
    )


def _feeds(types: dict[str, np.dtype], samples: Arrays, shapes: Shapes) -> Arrays:
    """Without samples, noise; ones for integers, which suit both token ids and masks."""
    if samples:
        return {name: stretch(samples[name], shapes[name]) for name in types}
    random = np.random.default_rng(0)
    return {
        name: np.asarray(random.random(shapes[name]) if dtype.kind == "f" else np.ones(shapes[name]), dtype)
        for name, dtype in types.items()
    }


def _export(torch: TorchSource, samples: Arrays, shape_texts: Sequence[str]) -> bytes:
    if not samples and not shape_texts:
        raise UsageError(f"{torch.source} needs --shape or --samples, to know what it takes.")
    # PyTorch's own floats are 32 bits wide, and NumPy's 64.
    types = {
        name: np.dtype(np.float32) if each.dtype.kind == "f" else each.dtype for name, each in samples.items()
    }
    if samples:
        feeds = {name: np.atleast_1d(samples[name])[:2].astype(dtype) for name, dtype in types.items()}
    else:
        names = [part.partition("=")[0].strip() for part in shape_texts[0].split(",") if "=" in part]
        shapes = _parse_shapes(shape_texts[0], names or ["input"])
        _check_shapes(shapes, shapes)
        feeds = _feeds(dict.fromkeys(shapes, np.dtype(np.float32)), {}, shapes)
    # Apart, since an engine's build needs the memory that PyTorch would hold.
    return trial.in_new_process(functools.partial(export_module, torch, feeds))


def _read_onnx(path: Path, models: Mapping[str, Model]) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(
            f"{path}: {error.strerror}. --model takes {', '.join(models)}, an ONNX file or module:factory."
        ) from error


def _inputs_of(graph: bytes, name: str) -> tuple[dict[str, np.dtype], Shapes]:
    """Types and shapes, with 0 for a size that may vary."""
    try:
        inputs = open_session(graph).get_inputs()
        types = {item.name: numpy_type(item.type) for item in inputs}
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise UsageError(
            f"{name} is not an ONNX model of numeric inputs, whole in one file: {error}"
        ) from error
    sizes = {item.name: [size if isinstance(size, int) else 0 for size in item.shape] for item in inputs}
    return types, {key: tuple(max(size, 0) for size in shape) for key, shape in sizes.items()}


def _read_samples(path: Path) -> Arrays:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            samples = {"input": loaded}
        else:
            with loaded:
                samples = dict(loaded)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} is not a .npy or .npz file of samples: {error}") from error
    for each in samples.values():
        if not (
            isinstance(each, np.ndarray)
            and each.dtype.kind in "biuf"
            and each.size
            and np.isfinite(each).all()
        ):
            raise UsageError(f"{path} must hold arrays of finite numbers, none of them empty.")
    if not samples:
        raise UsageError(f"{path} holds no arrays.")
    return samples


def _matched(samples: Arrays, types: dict[str, np.dtype], declared: Shapes, path: Path | None) -> Arrays:
    if not samples:
        return {}
    if len(samples) == len(types) == 1:
        samples = dict(zip(types, samples.values(), strict=True))
    if any(name not in samples or samples[name].ndim != len(shape) for name, shape in declared.items()):
        wanted = ", ".join(f"{name} with {len(shape)} axes" for name, shape in declared.items())
        raise UsageError(f"{path} must hold an array for each input, samples first: {wanted}.")
    return {name: samples[name].astype(dtype) for name, dtype in types.items()}


def _parse_shapes(text: str, names: Sequence[str]) -> Shapes:
    """`8x32` for every input, or `ids=8x32,mask=8x32`."""
    shapes: Shapes = {}
    for part in text.split(","):
        name, _, sizes = (piece.strip() for piece in part.rpartition("="))
        pieces = [size.strip() for size in sizes.lower().replace("×", "x").split("x")]
        if (
            (name and name not in names)
            or (not name and "," in text)
            or not all(size.isdecimal() and len(size) < 10 and int(size) for size in pieces)
        ):
            raise UsageError(
                f"--shape {text}: write it like 8x3x32x32, or NAME=8x32,... for {', '.join(names)}."
            )
        shapes |= dict.fromkeys([name] if name else names, tuple(map(int, pieces)))
    return shapes


def _check_shapes(shapes: Shapes, declared: Shapes) -> None:
    for name, shape in shapes.items():
        pattern = "x".join(str(size or "N") for size in declared[name])
        if not all(shape):
            raise UsageError(f"The input {name} is {pattern}. Choose its sizes with --shape or --samples.")
        if len(shape) != len(declared[name]) or any(
            wanted not in (0, size) for wanted, size in zip(declared[name], shape, strict=True)
        ):
            raise UsageError(f"The input {name} is {pattern}, and cannot be {spell({name: shape})}.")
        if math.prod(shape) > _MOST_VALUES:
            raise UsageError(
                f"{spell({name: shape})} is too large: an input has at most {_MOST_VALUES} values."
            )

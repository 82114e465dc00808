"""Exports a tagger's checkpoint."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from inkgrade.bundle import ShapeRange
from inkgrade.tagging.coding import MAX_ROWS, MAX_WORDS
from inkgrade.tagging.tagger import NAME_PREFIX, OUTPUT
from inkgrade_export.exporting.compact import store_as_fp16, store_as_int8
from inkgrade_export.exporting.graph import trace
from inkgrade_export.exporting.parity import Parity
from inkgrade_export.exporting.writing import Draft, File, samples_file
from inkgrade_export.tagger.model import load_tagger

_SAMPLES = (
    "మొక్కలు సూర్యకాంతితో తమ ఆహారం తయారు చేసుకుంటాయి .",
    "Bumi berputar pada porosnya sekali dalam 24 jam , sehingga ada siang dan malam .",
    "Who wrote it ?",
)
_AXES = {
    **{name: {0: "rows", 1: "words"} for name in ("mask", "features", "pieces", OUTPUT)},
    **{name: {0: "rows", 1: "tokens"} for name in ("input_ids", "attention_mask")},
    "pooling": {0: "rows", 1: "words", 2: "tokens"},
}
# In probability, averaged over the words.
_TRACE_TOLERANCE, _COMPACT_TOLERANCE = 1e-3, 0.05


def export_tagger(checkpoint: Path) -> dict[str, Draft]:
    model, language, card = load_tagger(checkpoint, attention="eager")
    coder = model.coder
    windows = [next(coder.windows(text.split())) for text in _SAMPLES]
    samples = coder.feeds(windows)
    longest = next(coder.windows(["a"] * MAX_WORDS))
    parity = Parity(
        "tagger", model, [samples, coder.feeds([["a"]]), coder.feeds([longest, ["a"]])], _distance
    )
    graph = trace("tagger", model, samples, OUTPUT, {name: _AXES[name] for name in (*samples, OUTPUT)})
    parity.check(graph, _TRACE_TOLERANCE)
    store_as_int8(graph)
    store_as_fp16(graph)
    distance = parity.check(graph, _COMPACT_TOLERANCE, "Its weights lose too much when stored as int8.")

    most_tokens = coder.vocabulary.max_tokens
    extents = {
        "rows": (1, 32, MAX_ROWS),
        "words": (1, 24, MAX_WORDS),
        "tokens": (1, min(32, most_tokens), most_tokens),
    }
    inputs = {}
    for name, sample in samples.items():
        axes = [extents.get(_AXES[name].get(axis, ""), (size,) * 3) for axis, size in enumerate(sample.shape)]
        inputs[name] = ShapeRange(*zip(*axes, strict=True))
    files = {
        "graph": File(".onnx", graph.SerializeToString()),
        "samples": samples_file(samples),
        "vocabulary": File(".xz", coder.vocabulary.to_bytes()),
    }
    card = {**card, "distance_from_pytorch": round(distance, 5)}
    return {NAME_PREFIX + language: Draft(files, inputs, {"language": language}, card)}


def _distance(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(np.exp(actual) - np.exp(expected)).max(-1).mean())

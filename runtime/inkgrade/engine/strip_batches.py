"""Packs lines into the fixed batches of a strip engine, and unpacks what comes back."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine.line_format import line_format
from inkgrade.engine.profiles import width_buckets
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError

_LEFT_OUT = -30.0  # the log-probability of a class that was not among the likeliest


class StripBatches:
    """`run_all` takes the feeds of each batch and gives the outputs of each, in order."""

    def __init__(self, model: Model, run_all: Callable[[Iterable[Arrays]], list[Arrays]], rows: int) -> None:
        self._run_all = run_all
        self._rows = rows
        self._height = model.inputs["image"].max[2]
        self._buckets = width_buckets(model)
        self._classes = len(model.settings["alphabet"])
        self._format = line_format(model)

    def log_probs(self, strips: Sequence[np.ndarray], widths: Sequence[int]) -> list[np.ndarray]:
        by_bucket = defaultdict(list)
        for index, (strip, width) in enumerate(zip(strips, widths, strict=True)):
            if strip.dtype != np.uint8 or not strip.shape[1] <= width <= self._buckets[-1]:
                raise ValueError(f"A {strip.dtype} strip of shape {strip.shape} cannot be read {width} wide")
            by_bucket[self._buckets[bisect.bisect_left(self._buckets, width)]].append(index)
        batches = [
            (bucket, indices[first : first + self._rows])
            for bucket, indices in by_bucket.items()
            for first in range(0, len(indices), self._rows)
        ]
        outputs = self._run_all(
            self._pack(bucket, [(strips[index], widths[index]) for index in batch])
            for bucket, batch in batches
        )
        lines = {}
        for (bucket, batch), output in zip(batches, outputs, strict=True):
            for row, index in enumerate(batch):
                own = slice(output["top_scores"].shape[1] * widths[index] // bucket)
                lines[index] = self._unpack(output["top_scores"][row, own], output["top_classes"][row, own])
        return [lines[index] for index in range(len(strips))]

    def run(self, feeds: Arrays) -> Arrays:
        """As the bundle's own graph would be called, for comparing the two."""
        grey = (feeds["image"][:, 0] - self._format.paper) * (255 / (self._format.ink - self._format.paper))
        strips = np.rint(grey).clip(0, 255).astype(np.uint8)
        return {"log_probs": np.stack(self.log_probs(list(strips), [strips.shape[2]] * len(strips)))}

    def _pack(self, bucket: int, lines: list[tuple[np.ndarray, int]]) -> Arrays:
        strips = np.zeros((self._rows, 1, self._height, bucket), np.uint8)
        widths = np.zeros(self._rows, np.int32)
        for row, (strip, width) in enumerate(lines):
            strips[row, 0, :, : strip.shape[1]], widths[row] = strip, width
        return {"line_strips": strips, "line_widths": widths}

    def _unpack(self, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
        scores = scores.astype(np.float32)
        with np.errstate(all="ignore"):
            totals = np.exp(scores).sum(axis=1)
        # Top-k may turn NaN into any number, and memory that was never written would read as a blank line.
        is_likely = (totals > 0.9 * scores.shape[1] / self._classes) & (totals < 1.1)
        if not (len(scores) and is_likely.all() and classes.min() >= 0 and classes.max() < self._classes):
            raise BackendError(
                "The recognizer's engine gave numbers that are not probabilities. "
                "Run `inkgrade build --precision fp32`, or use --backend cpu."
            )
        log_probs = np.full((len(scores), self._classes), _LEFT_OUT, np.float32)
        np.put_along_axis(log_probs, classes, np.maximum(scores, _LEFT_OUT), axis=1)
        return log_probs

"""Holds an engine to the CPU's outputs."""

from __future__ import annotations

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine.runner import Arrays, Runner

TOLERANCE = {"int8": 0.03, "fp16": 0.05, "fp32": 0.005}
# An engine may leave out a frame's unlikely classes. Any weight that it gives them is missed among these.
_LIKELIEST = 20

Summary = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class Case:
    feeds: Arrays
    expected: Arrays


def load_samples(model: Model) -> Arrays:
    with np.load(io.BytesIO(model.read("samples"))) as archive:
        return dict(archive)


def stretch(sample: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Crop or repeat a sample to another shape. Noise would hide overflows that real inputs cause."""
    for axis, size in enumerate(shape):
        sample = sample.take(range(size), axis, mode="wrap")
    return sample


def worst_difference(runner: Runner, cases: list[Case], precision: str) -> float:
    """In int8 a letter's peak may move by a frame and the text stay the same, so frames are averaged."""
    over_rows: Any = np.mean if precision == "int8" else np.max
    return max(difference(case.expected, runner.run(case.feeds), over_rows) for case in cases)


def difference(expected: Arrays, actual: Arrays, over_rows: Summary = np.max) -> float:
    """0 for equal outputs, about 1 for unrelated ones, infinite for NaN or a wrong name, shape or type."""
    if set(expected) != set(actual):
        return math.inf
    return max(_difference(expected[name], actual[name], over_rows) for name in expected)


def _difference(expected: np.ndarray, actual: np.ndarray, over_rows: Summary) -> float:
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return math.inf
    if not expected.size:
        return 0.0
    if expected.dtype.kind != "f":
        return float(np.mean(expected != actual))
    with np.errstate(all="ignore"):
        if expected.ndim and np.allclose(np.exp(expected).sum(axis=-1), 1, atol=1e-3):
            # Log-probabilities: -30 against -31 is no disagreement.
            gap = np.abs(np.exp(expected) - np.exp(actual))
            if np.isfinite(gap).all():
                gap = np.take_along_axis(gap, np.argsort(expected)[..., -_LIKELIEST:], axis=-1)
        else:
            gap = np.abs(expected - actual) / (np.abs(expected).max() or 1)
        gap = over_rows(np.atleast_1d(gap).max(axis=-1))
    return float(gap) if np.isfinite(gap) else math.inf

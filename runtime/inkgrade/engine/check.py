"""Holds an engine to the CPU's outputs."""

from __future__ import annotations

import io
import math
from dataclasses import dataclass

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine.cpu import CpuRunner
from inkgrade.engine.runner import Arrays, Runner
from inkgrade.errors import BackendError, BundleError

TOLERANCE = {"fp16": 0.05, "fp32": 0.005}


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


def reference_cases(model: Model) -> list[Case]:
    """The samples as stored, then as the most and shortest inputs, then as the fewest and longest.

    TensorRT would build a graph with more tokens than position rows. The CPU fails on it here.
    """
    samples = load_samples(model)
    if set(samples) != set(model.inputs):
        raise BundleError(f"The {model.name}'s samples do not match its inputs. Export the bundle again.")
    ranges = model.inputs.items()
    most = {name: stretch(samples[name], shapes.max[:1] + shapes.min[1:]) for name, shapes in ranges}
    longest = {name: stretch(samples[name], shapes.min[:1] + shapes.max[1:]) for name, shapes in ranges}
    with CpuRunner(model, precision="fp32") as cpu:
        try:
            return [Case(feeds, cpu.run(feeds)) for feeds in (samples, most, longest)]
        except (BackendError, ValueError) as error:
            raise BackendError(
                f"The {model.name} does not run on all the shapes in its manifest. "
                f"Export it again with ranges that it can take. {error}"
            ) from error


def worst_difference(runner: Runner, cases: list[Case]) -> float:
    return max(difference(case.expected, runner.run(case.feeds)) for case in cases)


def difference(expected: Arrays, actual: Arrays) -> float:
    """0 for equal outputs, about 1 for unrelated ones, infinite for NaN or a wrong name, shape or type."""
    if set(expected) != set(actual):
        return math.inf
    return max(_difference(expected[name], actual[name]) for name in expected)


def _difference(expected: np.ndarray, actual: np.ndarray) -> float:
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return math.inf
    if expected.dtype.kind != "f":
        return float(np.mean(expected != actual))
    with np.errstate(all="ignore"):
        if expected.ndim and np.allclose(np.exp(expected).sum(axis=-1), 1, atol=1e-3):
            # Log-probabilities: -30 against -31 is no disagreement.
            gap = np.abs(np.exp(expected) - np.exp(actual)).max()
        else:
            gap = np.abs(expected - actual).max() / (np.abs(expected).max() or 1)
    return float(gap) if np.isfinite(gap) else math.inf

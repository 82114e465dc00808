"""Benchmarks a single model at chosen shapes, beside eager PyTorch."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from inkgrade.bench import trial
from inkgrade.bench.eager import has_cuda, time_eager
from inkgrade.bench.model_trial import NAME, time_runner
from inkgrade.bench.results import Result
from inkgrade.bench.settings import Plan, Say, why_not_quantize
from inkgrade.bench.subject import Shapes, Subject, batch_of, spell
from inkgrade.bench.variants import prepare, scratch_folder
from inkgrade.bundle import Bundle
from inkgrade.engine import open_runner
from inkgrade.engine.check import difference
from inkgrade.engine.cpu import INT8_GRAPH
from inkgrade.engine.profiles import fixed
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError, BundleError
from inkgrade_export.exporting.writing import Draft, File

_TORCH_DEVICES = {"pytorch": "cpu", "pytorch-cuda": "cuda"}
_NO_SAMPLES = "It needs --samples to calibrate on."


def bench_model(subject: Subject, plan: Plan, say: Say) -> list[Result]:
    no_samples = "" if subject.samples else _NO_SAMPLES
    on_cpu = "" if subject.cpu_int8 else no_samples or why_not_quantize()
    kinds = plan.kinds(say, {"cpu": on_cpu, "tensorrt": no_samples})
    if subject.torch is not None:
        if "cpu" in plan.backends or not plan.backends:
            kinds.append(("pytorch", "fp32"))
        if ("tensorrt" in plan.backends or not plan.backends) and trial.in_new_process(has_cuda):
            kinds += [("pytorch-cuda", "fp32"), ("pytorch-cuda", "fp16")]
    results = []
    with scratch_folder() as scratch:
        for shapes in subject.shapes:
            reference = _reference(scratch, subject, shapes)
            for backend, precision in kinds:
                blank = Result(spell(shapes), backend, precision, batch_of(shapes))
                say(f"Measuring {blank.label}...")
                try:
                    result, outputs = _measure(scratch, subject, shapes, blank, plan)
                    results.append(_compared(result, reference, outputs))
                except (BackendError, BundleError) as error:
                    results.append(replace(blank, error=str(error)))
    return results


def _measure(folder: Path, subject: Subject, shapes: Shapes, blank: Result, plan: Plan) -> tuple[Result, Any]:
    feeds = subject.feeds(shapes)
    if subject.torch is not None and blank.backend in _TORCH_DEVICES:
        device = _TORCH_DEVICES[blank.backend]
        work = functools.partial(time_eager, subject.torch, device, blank.precision, feeds, blank.batch, plan)
        return trial.measure(blank, work, device == "cuda")
    if blank.precision == "int8" and not subject.samples:
        raise BackendError(_NO_SAMPLES)
    calibration = subject.calibration(shapes) if blank.precision == "int8" else []
    built = prepare(folder, _drafts(subject, shapes), NAME, (blank.backend, blank.precision), calibration)
    work = functools.partial(time_runner, folder, blank.backend, feeds, blank.batch, plan)
    return trial.measure(replace(blank, build_s=built), work, blank.backend == "tensorrt")


def _drafts(subject: Subject, shapes: Shapes) -> dict[str, Draft]:
    inputs = {name: fixed(shape) for name, shape in shapes.items()}
    graphs = {"graph": subject.graph, INT8_GRAPH: subject.cpu_int8}
    files = {role: File(".onnx", graph) for role, graph in graphs.items() if graph}
    return {NAME: Draft(files, inputs, {}, {})}


def _reference(folder: Path, subject: Subject, shapes: Shapes) -> Arrays | None:
    """None where it cannot be had. The rows then fail with the reason, or go without this figure."""
    try:
        prepare(folder, _drafts(subject, shapes), NAME, ("cpu", "fp32"), [])
        with open_runner(Bundle.open(folder).model(NAME), "cpu") as runner:
            return runner.run(subject.feeds(shapes))
    except (BackendError, BundleError):
        return None


def _compared(result: Result, reference: Arrays | None, outputs: Arrays) -> Result:
    if reference is None:
        return result
    if result.backend in _TORCH_DEVICES:
        outputs = dict(zip(reference, outputs.values(), strict=False))
    gap = difference(reference, outputs, np.mean)
    if math.isinf(gap):
        raise BackendError("Its outputs hold NaN, or differ from fp32's in number, shape or type.")
    return replace(result, difference_from_fp32=gap)

"""Benchmarks the reading of whole pages in each setting."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from inkgrade.bench import trial
from inkgrade.bench.page_trial import time_pages
from inkgrade.bench.results import Result
from inkgrade.bench.scans import Scans
from inkgrade.bench.settings import Plan, Say, Setting, why_not_quantize
from inkgrade.bench.variants import prepare, scratch_folder
from inkgrade.bundle import Bundle, ShapeRange
from inkgrade.engine import open_runner
from inkgrade.engine.cpu import INT8_GRAPH
from inkgrade.errors import BackendError
from inkgrade.reading import Reader
from inkgrade_export.exporting.writing import Draft

_USUAL_BATCHES = {"cpu": (1, 8), "tensorrt": (8, 16)}
_REFERENCE = Setting("cpu", "fp32", 1)


def bench_pages(bundle: Bundle, scans: Scans, key: Path | None, plan: Plan, say: Say) -> list[Result]:
    has_int8 = INT8_GRAPH in bundle.model("recognizer").files
    settings = [
        Setting(backend, precision, batch)
        for backend, precision in plan.kinds(say, {} if has_int8 else {"cpu": why_not_quantize()})
        for batch in dict.fromkeys(plan.batches or _USUAL_BATCHES[backend])
    ]
    results: dict[Setting, Result] = {}
    texts: dict[Setting, list[str]] = {}
    with scratch_folder() as scratch:
        for setting in settings:
            say(f"Measuring {setting}...")
            results[setting] = Result("pages", setting.backend, setting.precision, setting.batch)
            try:
                built = _prepare(scratch, bundle, setting, scans, marks=key is not None)
                work = functools.partial(time_pages, scratch, setting, plan, scans.files, scans.pages, key)
                blank = replace(results[setting], build_s=built)
                results[setting], texts[setting] = trial.measure(blank, work, setting.backend == "tensorrt")
            except BackendError as error:
                results[setting] = replace(results[setting], error=str(error))
        reference = texts.get(_REFERENCE)
        if reference is None:
            say("Reading in fp32, to compare...")
            _prepare(scratch, bundle, _REFERENCE, scans, marks=False)
            reference = trial.in_new_process(functools.partial(_texts, scratch, scans.files, scans.pages))
    for setting, read in texts.items():
        results[setting] = replace(results[setting], difference_from_fp32=text_difference(reference, read))
    return list(results.values())


def text_difference(reference: Sequence[str], texts: Sequence[str]) -> float:
    """Character edits for each character of the reference."""
    edits = sum(Levenshtein.distance(*pair) for pair in zip(reference, texts, strict=True))
    return edits / max(1, sum(map(len, reference)))


def _prepare(folder: Path, bundle: Bundle, setting: Setting, scans: Scans, marks: bool) -> float | None:
    drafts = {name: Draft.copy_of(model) for name, model in bundle.models.items()}
    shapes = drafts["recognizer"].inputs["image"]
    rows = (setting.batch,)
    batched = ShapeRange(shapes.min, rows + shapes.opt[1:], rows + shapes.max[1:])
    drafts["recognizer"] = replace(drafts["recognizer"], inputs={"image": batched})
    built = prepare(folder, drafts, "recognizer", (setting.backend, setting.precision), scans.lines)
    if marks and setting.backend == "tensorrt":
        open_runner(bundle.model("encoder"), "tensorrt").close()  # or its build would count as memory
    return built


def _texts(models: Path, files: Sequence[Path], pages: int) -> list[str]:
    with Reader(models, "cpu") as reader:
        readings = itertools.chain.from_iterable(map(reader.read, files))
        return [reading.text for reading in itertools.islice(readings, pages)]

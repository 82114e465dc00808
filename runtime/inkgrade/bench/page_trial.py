"""Times the reading of pages, inside the measuring process."""

from __future__ import annotations

import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inkgrade.bench.results import TOTAL
from inkgrade.bench.settings import Plan, Setting
from inkgrade.bench.trial import Trial, milliseconds
from inkgrade.errors import ScanError
from inkgrade.pages import Page, read_pages
from inkgrade.reading import PageReading, Reader


def time_pages(
    models: Path, setting: Setting, plan: Plan, files: Sequence[Path], pages: int, key: Path | None
) -> Trial:
    """`pages` is how many different ones there are. They are read again and again to make up the repeats."""
    with Reader(models, setting.backend) as reader:
        reader.recognizer.set_batch_size(setting.batch)
        _read(reader, next(_endless(files)))
        first_result_at = time.monotonic()
        for page in itertools.islice(_endless(files), plan.warmup):
            _read(reader, page)
        stages = _time_stages(reader, _endless(files), plan.repeats)

        rounds = list(files) * -(-plan.repeats // pages)
        readings: list[PageReading] = []
        start = time.monotonic()
        for reading in itertools.islice(reader.read_all(rounds), plan.repeats):
            end = time.monotonic()
            if len(readings) < pages:
                readings.append(_whole(reading))
        if key is not None:
            stages["mark a script"] = _time_marking(models, setting.backend, key, readings)
        texts = [reading.text for reading in readings]
        return Trial(reader.description, first_result_at, stages, (start, end), plan.repeats, texts)


def _time_stages(reader: Reader, pages: Iterator[Page], count: int) -> dict[str, list[float]]:
    """A page at a time. Each call returns its results in host memory, so the device has finished."""
    stages = defaultdict(list)
    recognizer = reader.recognizer
    with (
        _clocked(recognizer, "recognize") as recognizing,
        _clocked(recognizer, "log_probs") as network,
        _clocked(recognizer.decoder, "decode") as search,
    ):
        for _ in range(count):
            decoding, page = milliseconds(pages.__next__)
            reading, _ = milliseconds(functools.partial(_read, reader, page))
            # A page's lines may be spread over threads, so these two share the time that they took together.
            network_share = sum(network) / (sum(network) + sum(search) or 1)
            stages["decode image"].append(decoding)
            stages["find lines"].append(reading - sum(recognizing))
            stages["network"].append(sum(recognizing) * network_share)
            stages["decode text"].append(sum(recognizing) * (1 - network_share))
            stages[TOTAL].append(decoding + reading)
            for times in (recognizing, network, search):
                times.clear()
    return dict(stages)


def _time_marking(models: Path, backend: str, key: Path, readings: list[PageReading]) -> list[float]:
    """Each script once only, since an answer that was seen before may cost less."""
    from inkgrade.marking.assigning import assign
    from inkgrade.marking.grader import Grader
    from inkgrade.marking.results import Answer

    with Grader(key, models, backend) as grader:
        grader.mark("warm-up", {question.name: Answer("warm up") for question in grader.key.questions})

        def mark(source: str, pages: list[PageReading]) -> None:
            grader.mark(source, assign(pages, grader.key))

        scripts = itertools.groupby(readings, lambda reading: reading.source)
        return [milliseconds(functools.partial(mark, source, list(pages)))[0] for source, pages in scripts]


@contextmanager
def _clocked(owner: object, name: str) -> Iterator[list[float]]:
    """The milliseconds of each call of a method, so that the product's own code is what is timed."""
    times: list[float] = []
    method = getattr(owner, name)

    def clock(*args: Any, **options: Any) -> Any:
        ms, value = milliseconds(lambda: method(*args, **options))
        times.append(ms)
        return value

    setattr(owner, name, clock)
    try:
        yield times
    finally:
        delattr(owner, name)


def _read(reader: Reader, page: Page) -> None:
    for reading in reader.read_decoded([page]):
        _whole(reading)


def _endless(files: Sequence[Path]) -> Iterator[Page]:
    return (page for file in itertools.cycle(files) for page in read_pages(file))


def _whole(reading: PageReading | ScanError) -> PageReading:
    if isinstance(reading, ScanError):
        raise reading
    return reading

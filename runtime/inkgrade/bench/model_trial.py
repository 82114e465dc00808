"""Times calls of a single model, inside the measuring process."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from inkgrade.bench.results import TOTAL
from inkgrade.bench.settings import Plan
from inkgrade.bench.trial import Trial, milliseconds
from inkgrade.bundle import Bundle
from inkgrade.engine import open_runner
from inkgrade.engine.runner import Arrays

NAME = "model"


def time_runner(models: Path, backend: str, feeds: Arrays, batch: int, plan: Plan) -> Trial:
    with open_runner(Bundle.open(models).model(NAME), backend, plan.threads) as runner:
        return time_calls(runner.description, lambda: runner.run(feeds), batch, plan)


def time_calls(description: str, call: Callable[[], Arrays], batch: int, plan: Plan) -> Trial:
    """`call` goes from host memory to host memory, so it includes the copies and waits for the device."""
    outputs = call()
    first_result_at = time.monotonic()
    for _ in range(plan.warmup):
        call()
    start = time.monotonic()
    times = [milliseconds(call)[0] for _ in range(plan.repeats)]
    busy = start, time.monotonic()
    return Trial(description, first_result_at, {TOTAL: times}, busy, batch * plan.repeats, outputs)

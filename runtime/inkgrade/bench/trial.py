"""Measures each setting in a new process, so that its start is cold and its peak memory is its own."""

from __future__ import annotations

import multiprocessing
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from inkgrade.bench.meters import metering
from inkgrade.bench.results import Result
from inkgrade.errors import BackendError

Value = TypeVar("Value")


def peak_host_mib() -> float | None:
    if sys.platform == "linux":
        # Not getrusage: there a child's figure starts at the size of its parent.
        found = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
        return int(found[1]) / 1024 if found else None
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return None


@dataclass(frozen=True)
class Trial:
    """What a measuring process sends back. Moments are `time.monotonic()`, which all processes share."""

    description: str
    first_result_at: float
    stages_ms: dict[str, list[float]]
    busy: tuple[float, float]
    done: int  # pages or samples, while it was busy
    outputs: Any
    peak_host_mib: float | None = field(default_factory=peak_host_mib)


def in_new_process(work: Callable[[], Value]) -> Value:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(work).result()
        except BrokenProcessPool as error:
            raise BackendError("The measuring process died, perhaps for lack of memory.") from error


def measure(blank: Result, work: Callable[[], Trial], uses_gpu: bool) -> tuple[Result, Any]:
    """`blank` with its figures filled in, and what the work computed."""
    with metering(uses_gpu) as samples:
        launched = time.monotonic()
        trial = in_new_process(work)
    start, end = trial.busy
    result = replace(
        blank,
        description=trial.description,
        stages_ms={stage: [round(ms, 4) for ms in times] for stage, times in trial.stages_ms.items()},
        per_second=trial.done / (end - start),
        cold_start_s=trial.first_result_at - launched,
        peak_host_mib=trial.peak_host_mib,
        peak_device_mib=samples.peak_mib() if uses_gpu else None,
        watts=samples.watts(start, end),
    )
    return result, trial.outputs


def milliseconds(work: Callable[[], Value]) -> tuple[float, Value]:
    start = time.perf_counter()
    value = work()
    return (time.perf_counter() - start) * 1000, value

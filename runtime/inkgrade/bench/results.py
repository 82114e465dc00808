"""A run's results, and the JSON file that keeps them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from inkgrade.errors import UsageError

FORMAT = 1
RESULTS_FILE = "bench.json"
TOTAL = "total"


@dataclass(frozen=True)
class Result:
    """One setting on one workload. None is a figure that this machine does not give."""

    workload: str
    backend: str
    precision: str
    batch: int
    description: str = ""
    error: str = ""
    stages_ms: dict[str, list[float]] = field(default_factory=dict)
    per_second: float | None = None
    cold_start_s: float | None = None
    build_s: float | None = None
    peak_host_mib: float | None = None
    peak_device_mib: float | None = None
    watts: float | None = None
    difference_from_fp32: float | None = None

    @property
    def label(self) -> str:
        workload = f"batch {self.batch}" if self.workload == "pages" else self.workload
        return f"{self.backend} {self.precision}, {workload}"

    def percentiles(self, stage: str = TOTAL) -> list[float]:
        """p50, p95 and p99."""
        return [float(value) for value in np.percentile(self.stages_ms[stage], [50, 95, 99])]


@dataclass(frozen=True)
class Run:
    """`subject` says what was timed, and `unit` what `per_second` counts."""

    started: str
    machine: dict[str, str]
    subject: dict[str, Any]
    unit: str
    results: list[Result]

    @property
    def measured(self) -> list[Result]:
        return [result for result in self.results if not result.error]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n"

    @classmethod
    def load(cls, path: Path) -> Run:
        """`path` is the file, or the folder that holds it."""
        path = path / RESULTS_FILE if path.is_dir() else path
        try:
            fields = dict(json.loads(path.read_bytes()))
            if fields.pop("format") != FORMAT:
                raise UsageError(f"{path} was written by another release of Inkgrade. Measure again.")
            results = [Result(**result) for result in fields["results"]]
            run = cls(
                fields["started"], dict(fields["machine"]), dict(fields["subject"]), fields["unit"], results
            )
            for result in run.measured:
                for stage in {TOTAL, *result.stages_ms}:
                    result.percentiles(stage)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from error
        except (ValueError, LookupError, TypeError) as error:
            raise UsageError(f"{path} is not the JSON that `inkgrade bench` writes ({error!r})") from error
        return run

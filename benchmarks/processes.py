"""Times whole processes from outside (Linux)."""

from __future__ import annotations

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

Command = Sequence[object]


class Run(NamedTuple):
    seconds: float  # from the first start to the last exit
    cpu_seconds: float
    peak_mib: float  # of the processes alive together
    outputs: list[str]


def inkgrade(name: str, *arguments: object, models: Path | None = None) -> Command:
    bundle = ["--models", models] if models else []
    return [sys.executable, "-m", "inkgrade", name, *arguments, "--backend", "cpu", *bundle]


def run_all(commands: Sequence[Command], at_once: int = 1, **variables: str) -> Run:
    with ExitStack() as stack:
        outputs, errors = ([stack.enter_context(tempfile.TemporaryFile()) for _ in commands] for _ in "12")
        waiting = list(zip(commands, outputs, errors, strict=True))
        running = {}
        peak, start, cpu_start = 0.0, time.perf_counter(), _cpu_seconds()
        while waiting or running:
            while waiting and len(running) < at_once:
                command, output, error = waiting.pop(0)
                words, environment = list(map(str, command)), os.environ | variables
                process = subprocess.Popen(words, stdout=output, stderr=error, env=environment)
                running[stack.enter_context(process)] = error
            time.sleep(0.005)
            peak = max(peak, sum(_peak_mib(process.pid) for process in running))
            for process in [process for process in running if process.poll() is not None]:
                error = running.pop(process)
                if process.returncode:
                    error.seek(0)
                    raise SystemExit(f"Exit status {process.returncode}: {error.read().decode()[-2000:]}")
        seconds, cpu_seconds = time.perf_counter() - start, _cpu_seconds() - cpu_start
        for output in outputs:
            output.seek(0)
        return Run(seconds, cpu_seconds, peak, [output.read().decode() for output in outputs])


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _peak_mib(pid: int) -> float:
    # Not getrusage: a child's figure there starts at the size of the process that started it.
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0

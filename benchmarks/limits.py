"""How long the command takes to refuse a file past each limit, under a memory cap (Linux)."""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oversize_samples import MEMORY_CAP, write_all


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| File | Wall, s | CPU, s | Refused with its cause |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for words, status, cause in write_all(Path(folder)):
            start, used = time.perf_counter(), cpu_seconds()
            result = subprocess.run(
                [sys.executable, "-m", "inkgrade", *words],
                capture_output=True,
                text=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
            )
            wall, cpu = time.perf_counter() - start, cpu_seconds() - used
            refused = result.returncode == status and cause in result.stderr
            outcome = "yes" if refused else f"no: {result.stderr.splitlines()[-1]}"
            print(f"| {Path(words[1]).name} | {wall:.2f} | {cpu:.2f} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()

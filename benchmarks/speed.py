"""Speed, peak memory and error of `inkgrade read` beside Tesseract, on the same images and cores (Linux)."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from PIL import Image
from reading import error_rates, exam_pages

from inkgrade.bundle import Bundle
from inkgrade.pages import find_scans, read_pages
from inkgrade.reading.recognizer import Recognizer
from inkgrade.reading.strips import find_strips


def write_images(data: Path, count: int, folder: Path) -> tuple[list[Path], dict[Path, str]]:
    """Exam pages as JPEG files, since Tesseract reads no PDF. Those with a transcript come first."""
    truth = exam_pages(data)
    scripts = dict.fromkeys([*(path for path, _ in truth), *find_scans([data / "exam_scripts" / "scripts"])])
    pages = ((script, page) for script in scripts for page in read_pages(script))
    images, texts = [], {}
    for index, (script, page) in enumerate(itertools.islice(pages, count)):
        images.append(folder / f"{index:04}.jpg")
        Image.fromarray(page.grey).save(images[-1], quality=92)
        if (script, page.number) in truth:
            texts[images[-1]] = truth[script, page.number]
    return images, texts


def peak_mib(pid: int) -> float:
    # Not getrusage: a child's figure there starts at the size of the process that started it.
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def run_all(commands: list[list[str]], at_once: int, env: dict[str, str]) -> tuple[float, float, list[str]]:
    """Seconds from first start to last exit, peak MiB of the processes alive together, and their outputs."""
    with ExitStack() as stack:
        outputs = [stack.enter_context(tempfile.TemporaryFile()) for _ in commands]
        waiting = list(zip(commands, outputs, strict=True))
        running: list[subprocess.Popen[bytes]] = []
        peak, start = 0.0, time.perf_counter()
        while waiting or running:
            while waiting and len(running) < at_once:
                command, output = waiting.pop(0)
                process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=env)
                running.append(stack.enter_context(process))
            time.sleep(0.01)
            peak = max(peak, sum(peak_mib(process.pid) for process in running))
            for process in [process for process in running if process.poll() is not None]:
                running.remove(process)
                if process.returncode:
                    raise SystemExit(f"Exit status {process.returncode} from {process.args!r}")
        seconds = time.perf_counter() - start
        for output in outputs:
            output.seek(0)
        return seconds, peak, [output.read().decode() for output in outputs]


def run_inkgrade(images: list[Path], models: Path | None) -> tuple[float, float, list[str]]:
    command = [sys.executable, "-m", "inkgrade", "read", "--json", "--backend", "cpu", *map(str, images)]
    seconds, peak, (output,) = run_all(
        [command + ["--models", str(models)] * bool(models)], 1, {**os.environ}
    )
    pages = map(json.loads, output.splitlines())
    return seconds, peak, ["\n".join(line["text"] for line in page["lines"]) for page in pages]


def run_tesseract(images: list[Path], cores: int) -> tuple[float, float, list[str]]:
    # Single-threaded processes side by side are Tesseract's fastest way through many pages.
    commands = [["tesseract", str(image), "stdout", "-l", "tel+eng"] for image in images]
    return run_all(commands, cores, {**os.environ, "OMP_THREAD_LIMIT": "1"})


def time_stages(images: list[Path], models: Path | None) -> dict[str, float]:
    """Seconds spent in each stage, one page after another."""
    seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - start

    recognizer = Recognizer(Bundle.open(models).model("recognizer"), "cpu")
    for image in images:
        with stage("Decode the image"):
            (page,) = read_pages(image)
        with stage("Find the lines"):
            strips = find_strips(page.grey, recognizer.rules.height, tight=recognizer.rules.fit == "tight")
        with stage("Recognize and decode"):
            recognizer.recognize([strip.ink for strip in strips])
    recognizer.runner.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path, help="the folder of public data sets")
    parser.add_argument("--pages", type=int, default=40, metavar="N", help="default: %(default)s")
    parser.add_argument("--models", type=Path, help="another model bundle")
    args = parser.parse_args()
    if args.pages < 1:
        parser.error("--pages must be at least 1")
    if not shutil.which("tesseract"):
        parser.error("Tesseract is missing: apt install tesseract-ocr tesseract-ocr-tel")
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        images, truth = write_images(args.data, args.pages, Path(folder))
        runs = {"Inkgrade": run_inkgrade(images, args.models), "Tesseract": run_tesseract(images, cores)}
        stages = time_stages(images, args.models)

    print(f"{len(images)} exam pages on {cores} cores, start-up included; {len(truth)} are model-labelled.\n")
    print("| | Pages a second | Peak MiB | Character error |\n|---|---|---|---|")
    for name, (seconds, peak, texts) in runs.items():
        read = dict(zip(images, texts, strict=True))
        error, _ = error_rates((text, read[image]) for image, text in truth.items())
        print(f"| {name} | {len(images) / seconds:.2f} | {peak:.0f} | {error:.1%} |")
    print(
        f"\nInkgrade reads {runs['Tesseract'][0] / runs['Inkgrade'][0]:.1f} times as many pages a second.\n"
    )
    print("| Stage | ms a page |\n|---|---|")
    for name, seconds in stages.items():
        print(f"| {name} | {1000 * seconds / len(images):.0f} |")


if __name__ == "__main__":
    main()

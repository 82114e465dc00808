"""The store under load: review actions beside a batch that is being read, and the marker's memory."""

from __future__ import annotations

import argparse
import random
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from PIL import Image, PngImagePlugin

from inkgrade.cli.demo import SAMPLES
from inkgrade.marking.results import Answer
from inkgrade.station.store import Store, answers, background, exams, marks, pages, scans, scripts, teacher
from inkgrade.station.store.marker import Marker

SAMPLE_PAGES = sorted(SAMPLES.glob("*.png"))


def new_exam(store: Store, name: str) -> int:
    exam = exams.create(store, name).id
    exams.set_key(store, exam, "key.csv", (SAMPLES / "key.csv").read_bytes())
    return exam


def add_script(store: Store, exam: int, scan: str, name: str) -> int:
    with store.writing(durable=False):
        script = scripts.create(store, exam, name).id
        pages.add(store, exam, scan, 1, name, script=script)
    return script


def add_batch(store: Store, exam: int, numbers: range) -> list[int]:
    """The sample pages, each time with another hash, so that every one must be read."""
    added = []
    for number in numbers:
        (note := PngImagePlugin.PngInfo()).add_text("copy", f"{exam} {number}")
        with Image.open(SAMPLE_PAGES[number % len(SAMPLE_PAGES)]) as image:
            image.save(path := store.folder / "page.png", pnginfo=note, compress_level=1)
        added.append(add_script(store, exam, scans.add(store, path).hash, f"batch {number}"))
    return added


def fill(store: Store, count: int) -> int:
    """An exam of copies of the marked samples. Each written answer gets a word of its own, to be distinct."""
    exam = new_exam(store, "Stored")
    seeds = add_batch(store, exam, range(len(SAMPLE_PAGES)))
    with Marker(store) as marker:
        marker.run_pending()
    known = [(pages.of_script(store, seed)[0].scan, answers.entries(store, seed)) for seed in seeds]
    rules = store.value("SELECT marked_by FROM scripts WHERE id = ?", seeds[0])
    for number in range(count - len(seeds)):
        scan, entries = known[number % len(known)]
        entries = [replace(e, wording=f"{e.wording} w{number}") if " " in e.wording else e for e in entries]
        with store.writing(durable=False):
            script = add_script(store, exam, scan, f"stored {number}")
            answers.save(
                store, exam, script, (), {e.scored.question: Answer(e.scored.text) for e in entries}, entries
            )
            store.run("UPDATE scripts SET marked = edition, marked_by = ? WHERE id = ?", rules, script)
    exams.revise(store, exam)
    return exam


def review(folder: Path, count: int, actions: int) -> None:
    """An action gives a mark or takes it back, and fetches the next answers and the exam's counts."""
    with Store(folder) as store:
        exam, chance, times = fill(store, count), random.Random(0), []
        add_batch(store, exam, range(3, 3 + 3 * actions))
        with background.marking(store):
            while exams.progress(store, exam).pending >= 3 * actions:
                time.sleep(0.1)
            for action in range(actions):
                (row,) = marks.of_question(store, exam, "4", limit=1) or marks.of_question(
                    store, exam, "4", "auto", 1
                )
                began = time.perf_counter()
                if action % 10 == 9:
                    teacher.undo(store, exam)
                else:
                    teacher.set_marks(store, exam, "4", [row.script], chance.choice([0, 1, 2]))
                marks.of_question(store, exam, "4")
                marks.counts(store, exam)
                times.append(1000 * (time.perf_counter() - began))
                time.sleep(0.1)
            left = exams.progress(store, exam).pending
    cuts = statistics.quantiles(times, n=20)
    print(f"{actions} review actions, {count} scripts stored: p50 {cuts[9]:.1f} ms, p95 {cuts[18]:.1f} ms")
    print(f"{left} of the batch's {3 * actions} pages were still to be read at the end")


def memory(folder: Path, count: int) -> None:
    with Store(folder) as store, Marker(store) as marker:
        exam, step = new_exam(store, "Batch"), max(1, count // 6)
        for done in range(0, count, step):
            add_batch(store, exam, range(done, done + step))
            marker.run_pending()
            resident = next(x for x in Path("/proc/self/status").read_text().splitlines() if "VmRSS" in x)
            print(f"{done + step} pages: {int(resident.split()[1]) / 1024:.0f} MiB resident", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scripts", type=int, default=5000, help="stored during the review; 0 skips it")
    parser.add_argument("--actions", type=int, default=200)
    parser.add_argument("--pages", type=int, default=3000, help="read while memory is watched; 0 skips it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.pages:
            memory(Path(folder, "memory"), args.pages)
        if args.scripts:
            review(Path(folder, "review"), args.scripts, args.actions)


if __name__ == "__main__":
    main()

"""`grade` is killed, runs out of disk and has company. It must end with the marks of an undisturbed run.

Each scenario runs in a process of its own, which has no threads and so can fork. The real models read and
score once there, and the forks are given those results, so that nearly every kill lands in the store's work.
"""

import contextlib
import csv
import functools
import io
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

import pytest
from store_samples import KEY, grade, standing

from inkgrade.marking.scorer import Scorer
from inkgrade.station.grading.head_start import HeadStart
from inkgrade.station.store import Store, audit, readings, teacher
from inkgrade.station.store.marker import Marker

KILLS = 120
chance = random.Random(0)


@pytest.mark.parametrize("scenario", ["kills", "full_disks", "writers"])
def test_grade_survives(scenario, tmp_path):
    result = subprocess.run(
        [sys.executable, __file__, scenario], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr


def first_run(out):
    return grade(out, "--marked", "marked.csv")


def edit(out):
    rows = list(csv.reader(io.StringIO((out / "marks.csv").read_text("utf-8"))))
    next(row for row in rows if row[:2] == ["david", "4"])[2] = "1.5"
    with (out / "marks.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def second_run(out):
    return grade(out, "--marked", "marked.csv", key="corrected.csv")


def outcome(out):
    with Store(out) as store:
        assert store.value("PRAGMA integrity_check") == "ok" and not store.all("PRAGMA foreign_key_check")
        counts = [store.value(f"SELECT count(*) FROM {table}") for table in ("exams", "scripts", "pages")]
        files = {path.name: path.read_bytes() for path in out.iterdir() if path.suffix in (".csv", ".tmp")}
        return files, standing(store, 1), counts


def start(work, *arguments):
    if child := os.fork():
        return child
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            os._exit(work(*arguments))
    except BaseException:
        traceback.print_exc()
        os._exit(99)


def finish(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def undisturbed():
    """The two runs' outcomes. From here on, what the models made of each page and answer is remembered."""
    Path("marked.csv").write_text("script,question,mark\nanitha,5,0.5\n")
    Path("corrected.csv").write_bytes(KEY.replace(b"1947", b"1950"))
    read, score, known = readings.LocalReader.read, Scorer.score, {}

    def remembered(name, work):
        return known.get(name) or known.setdefault(name, work())

    def read_once(own, store, jobs):
        for job in jobs:
            yield from remembered(job, lambda job=job: list(read(own, store, [job])))

    readings.LocalReader.read, readings.LocalReader.description = read_once, "what was read before"
    HeadStart.start = lambda _: None  # It writes nothing.
    Scorer.score = lambda own, pairs: remembered(tuple(pairs), lambda: score(own, pairs))
    out, expected = Path("undisturbed"), []
    for run in (first_run, second_run):
        assert run(out) == 0
        expected.append(outcome(out))
        edit(out)
    assert expected[0] != expected[1] and expected[1][1]["david", "4"].mark == 1.5
    return expected


def again_and_again(disturbed, times):
    """`disturbed` says whether the run was cut short. It is repeated until one gets through."""
    expected, out, stopped = undisturbed(), Path("out"), 0
    while stopped < times:
        shutil.rmtree(out, ignore_errors=True)
        for run, wanted in zip((first_run, second_run), expected, strict=True):
            for _ in range(4):
                if not disturbed(run, out):
                    break
                stopped += 1
            else:
                assert finish(start(run, out)) == 0
            assert outcome(out) == wanted
            edit(out)


def kills():
    @functools.cache
    def seconds():
        began = time.monotonic()
        finish(start(first_run, Path("timed")))
        return time.monotonic() - began

    def killed(run, out):
        pause = chance.uniform(0, seconds()) * (1 if run is first_run else 0.5)
        child = start(run, out)
        time.sleep(pause)
        os.kill(child, signal.SIGKILL)
        status = finish(child)
        assert status in (0, -signal.SIGKILL)
        return status != 0

    again_and_again(killed, KILLS)


def full_disks():
    """A limit on the size of files makes writes fail part of the way, as a full disk does."""

    def limited(run, out):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        return run(out)

    def ran_out(run, out):
        nonlocal room
        room = int(chance.random() ** 2 * (1_600_000 if run is first_run else 600_000))
        status = finish(start(limited, run, out))
        assert status in (0, 2)
        return status != 0

    room = 0
    again_and_again(ran_out, 30)


def writers():
    """Two runs on a new folder; then two more beside a station's marker and two teachers."""

    def teach(out, script):
        with Store(out) as store:
            for turn in range(40):
                teacher.set_marks(store, 1, "4", [script], turn % 4 / 2, who=f"teacher {script}")
        return 0

    def serve(out):
        with Store(out) as store, Marker(store, backend="cpu") as marker:
            for _ in range(20):
                marker.step()
        return 0

    expected = undisturbed()[0]
    for out in map(Path, "abcd"):
        assert [finish(child) for child in [start(first_run, out), start(first_run, out)]] == [0, 0]
        assert outcome(out) == expected
        jobs = [(first_run, out), (teach, out, 1), (serve, out), (teach, out, 3), (first_run, out)]
        assert not any([finish(child) for child in [start(*job) for job in jobs]])  # noqa: C419 (waits for all)
        assert finish(start(first_run, out)) == 0
        given = {place: mark.mark for place, mark in outcome(out)[1].items() if mark.status == "teacher"}
        assert given == {("anitha", "4"): 1.5, ("ravi", "4"): 1.5, ("anitha", "5"): 0.5}
        assert (out / "marks.csv").read_text("utf-8").count(",teacher,") == 3
        with Store(out) as store:
            assert sum(event.who.startswith("teacher") for event in audit.trail(store, 1, 999)) == 80


if __name__ == "__main__":
    globals()[sys.argv[1]]()

"""What becomes of a GPU's error on its way up. The CPU's runner stands in for one that fails."""

import csv
import itertools

import pytest
from store_samples import KEY, SAMPLES, add_script, grade, standing

from inkgrade import Grader
from inkgrade.cli import main
from inkgrade.engine.cpu import CpuRunner
from inkgrade.errors import GpuError
from inkgrade.station.store import Store, background, exams

SCAN = SAMPLES / "anitha.png"


@pytest.fixture(params=["recognizer", "encoder"])
def fault(request, monkeypatch):
    """One call of this model fails: the recognizer's in mid-page."""
    run, calls = CpuRunner._run, itertools.count()
    failing = {"recognizer": 1, "encoder": 0}[request.param]

    def run_or_fail(self, feeds):
        if self._model.name == request.param and next(calls) == failing:
            raise GpuError("The GPU failed: an illegal memory access")
        return run(self, feeds)

    monkeypatch.setattr(CpuRunner, "_run", run_or_fail)


def rows(folder):
    path = folder / "marks.csv"
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []


def test_grade_stops_with_no_mark_and_then_resumes(fault, marked_store, tmp_path, capsys):
    assert grade(tmp_path / "out", scans=SCAN) == 2
    assert "illegal memory access" in capsys.readouterr().err
    assert not any(row["mark"] or row["status"] == "blank" for row in rows(tmp_path / "out"))
    assert grade(tmp_path / "out", scans=SCAN) == 0
    sound = [mark for (script, _), mark in standing(marked_store, 1).items() if script == "anitha"]
    assert [row["text"] for row in rows(tmp_path / "out")] == [mark.text for mark in sound]


def test_the_python_api_raises(fault):
    with pytest.raises(GpuError), Grader(SAMPLES / "key.csv", backend="cpu") as grader:
        next(grader.grade([SCAN]))


@pytest.mark.parametrize("fault", ["recognizer"], indirect=True)
def test_read_prints_no_page(fault, capsys):
    assert main(["read", "--json", "--backend", "cpu", str(SCAN)]) == 2
    assert not capsys.readouterr().out


@pytest.mark.parametrize("fault", ["recognizer"], indirect=True)
def test_the_stations_marker_ends_so_that_a_new_one_can_use_the_gpu(fault, tmp_path, monkeypatch):
    def end(status):
        raise SystemExit(status)

    for name in ("signal.signal", "os.nice", "_end_with_parent"):
        monkeypatch.setattr(f"{background.__name__}.{name}", lambda *_: None)
    monkeypatch.setattr(background, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(background, "_IDLE_SECONDS", None)  # so that carrying on fails rather than hangs
    monkeypatch.setattr(background.os, "_exit", end)
    with Store(tmp_path) as store:
        exam = exams.create(store, "Science").id
        exams.set_key(store, exam, "key.csv", KEY)
        add_script(store, exam, "anitha")
        with pytest.raises(SystemExit):
            background._work(str(tmp_path), "", "cpu")
        assert "illegal memory access" in store.setting(background.TROUBLE)
        assert all(mark.mark is None for mark in standing(store, exam).values())

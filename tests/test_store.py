"""The store and its marker, with the shipped models on the synthetic samples."""

import csv
import io
import random
import shutil
import sqlite3
import stat
import time
from contextlib import closing

import pytest
from PIL import Image
from store_samples import KEY, SAMPLES, add_script, dump, grade, standing

from inkgrade import Grader
from inkgrade.cli import main
from inkgrade.errors import ScanError, UsageError
from inkgrade.marking.results import marks_table
from inkgrade.station.store import (
    Store,
    StoreError,
    audit,
    background,
    exams,
    marks,
    pages,
    readings,
    scans,
    scripts,
    teacher,
)
from inkgrade.station.store.marker import Marker

EXAM, ANITHA, DAVID, RAVI = 1, 1, 2, 3


@pytest.fixture
def store(marked_store):
    return marked_store


@pytest.fixture
def no_reading(monkeypatch):
    monkeypatch.setattr(readings.LocalReader, "loaded", lambda _: pytest.fail("a page was read again"))


def settle(store):
    with Marker(store, backend="cpu") as marker:
        marker.run_pending()
    return standing(store, EXAM)


def test_grade_the_station_and_the_python_api_agree(store, tmp_path):
    (marked := tmp_path / "marked.csv").write_text("script,question,mark\nanitha,5,0.5\n")
    with Grader(SAMPLES / "key.csv", backend="cpu", marked=marked) as grader:
        expected = marks_table(grader.grade(SAMPLES))
    assert grade(tmp_path / "out", "--marked", marked) == 0
    assert (tmp_path / "out" / "marks.csv").read_bytes().decode() == expected
    teacher.set_marks(store, EXAM, "5", [ANITHA], 0.5)
    settle(store)
    with Store(tmp_path / "out") as graded:
        for each in (store, graded):
            assert marks_table(result for _, result in marks.results(each, EXAM)) == expected


def test_a_finished_run_loads_no_model_and_takes_the_web_apps_marks(tmp_path, monkeypatch):
    assert grade(tmp_path) == 0
    with Store(tmp_path) as store:
        teacher.set_marks(store, EXAM, "4", [DAVID], 1.5, who="teacher")
    monkeypatch.setattr("onnxruntime.InferenceSession", None)
    assert grade(tmp_path) == 0
    rows = csv.DictReader((tmp_path / "marks.csv").read_text("utf-8").splitlines())
    assert [(r["script"], r["mark"]) for r in rows if r["status"] == "teacher"] == [("david", "1.5")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_another_class_or_exam_inherits_no_marks(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    (marked := tmp_path / "marked.csv").write_text("script,question,mark\nscan001,5,0.5\n")

    def taught(sample, *more):
        shutil.copy(SAMPLES / f"{sample}.png", folder / "scan001.png")
        assert grade(tmp_path / "out", *more, scans=folder) == 0
        return ",teacher," in (tmp_path / "out" / "marks.csv").read_text("utf-8")

    assert taught("anitha", "--marked", marked)
    assert not taught("david")
    assert taught("anitha")
    assert not taught("anitha", "--exam", "Another")
    assert taught("anitha")


def test_a_corrected_key_reads_nothing_and_keeps_the_teachers_mark(store, no_reading):
    teacher.correct(store, EXAM, RAVI, "1", "C")
    teacher.set_marks(store, EXAM, "1", [ANITHA], 0.5)
    assert settle(store)["ravi", "1"].mark == 0
    exams.set_key(store, EXAM, "key.csv", KEY.replace(b"\n1,B,", b"\nQ1,C,"))
    after = settle(store)
    assert (after["ravi", "Q1"].mark, after["anitha", "Q1"].mark) == (1, 0.5)
    teacher.set_marks(store, EXAM, "Q1", [ANITHA], 1)
    with pytest.raises(UsageError, match="anitha 1 for question 1"):
        exams.set_key(store, EXAM, "key.csv", KEY.replace(b"\n1,B,1", b"\n1,B,0.5"))


def test_another_recognizer_reads_again(store, monkeypatch):
    monkeypatch.setattr("inkgrade.reading.reader._READING_VERSION", -1)
    before = standing(store, EXAM)
    assert settle(store) == before
    assert store.value("SELECT count(DISTINCT reader) FROM readings") == 2


def test_a_damaged_reading_is_made_again(store):
    before = standing(store, EXAM)
    store.run("UPDATE readings SET content = x'00'")
    scripts.mark_again(store, RAVI)
    assert settle(store) == before


def test_a_fault_in_one_script_sends_it_to_review_and_stops_nothing(store, monkeypatch):
    monkeypatch.setattr("inkgrade.marking.assigning.assign", lambda *_: 1 / 0)
    scripts.mark_again(store, RAVI)
    assert {mark.status for (name, _), mark in settle(store).items() if name == "ravi"} == {"review"}
    assert "ZeroDivisionError" in scripts.get(store, RAVI).error


def test_each_action_undoes_to_what_was_there(store, no_reading):
    states = [settle(store)]
    for act in (
        lambda: teacher.set_marks(store, EXAM, "4", [ANITHA, DAVID], 1),
        lambda: teacher.set_marks(store, EXAM, "4", [DAVID], None),
        lambda: teacher.correct(store, EXAM, DAVID, "2", "1947"),
        lambda: teacher.move(store, EXAM, ANITHA, "4", "5", swap=True),
        lambda: teacher.move(store, EXAM, RAVI, "4", "5"),
    ):
        act()
        states.append(settle(store))
    last = states.pop()
    assert (last["david", "2"].mark, last["david", "4"].status) == (1, "review")
    assert (last["ravi", "5"].text, last["ravi", "4"].status) == (states[0]["ravi", "4"].text, "review")
    assert [text for _, text in marks.transcripts(store, EXAM)] == ["1947"]
    while states:
        assert teacher.undo(store, EXAM)
        assert settle(store) == states.pop()
    assert not teacher.undo(store, EXAM)
    assert [event.action for event in audit.trail(store, EXAM, 6)] == ["undo"] * 5 + ["move"]


def test_undo_leaves_what_someone_else_has_changed(store):
    teacher.set_marks(store, EXAM, "4", [DAVID], 1, who="one")
    teacher.set_marks(store, EXAM, "4", [DAVID], 2, who="other")
    assert not teacher.undo(store, EXAM, who="one")
    assert marks.get(store, DAVID, "4").mark.mark == 2


@pytest.mark.parametrize("mark", [-1, 0.3, 2.5, float("nan")])
def test_an_impossible_mark_changes_nothing(store, mark):
    before = dump(store)
    with pytest.raises(UsageError, match=r"multiple of 0\.5 up to 2"):
        teacher.set_marks(store, EXAM, "4", [DAVID], mark)
    assert dump(store) == before


def test_a_page_that_moves_takes_its_answers_along(store, no_reading):
    (page,) = pages.of_script(store, DAVID)
    pages.unplace(store, page.id, "unknown")
    assert not any(name == "david" for name, _ in settle(store))
    assert [each.id for each in pages.queue(store, EXAM)] == [page.id]
    pages.place(store, page.id, scripts.create(store, EXAM, "david").id)
    assert "sun" in settle(store)["david (2)", "4"].text


def test_finalising_freezes_the_marks(store, monkeypatch):
    teacher.set_marks(store, EXAM, "4", [DAVID], None)
    with pytest.raises(UsageError, match="to review"):
        exams.finalise(store, EXAM)
    for question in "12345":
        teacher.set_marks(store, EXAM, question, [ANITHA, DAVID, RAVI], 1)
    frozen = settle(store)
    exams.finalise(store, EXAM)
    for change in (
        lambda: teacher.set_marks(store, EXAM, "4", [DAVID], 0),
        lambda: teacher.undo(store, EXAM),
        lambda: exams.set_key(store, EXAM, "key.csv", KEY.replace(b"1947", b"1950")),
        lambda: add_script(store, EXAM, "ravi"),
    ):
        with pytest.raises(UsageError, match="finalised"):
            change()
    monkeypatch.setattr("inkgrade.reading.reader._READING_VERSION", -1)
    assert settle(store) == frozen and not exams.progress(store, EXAM).pending


def test_a_deleted_exam_leaves_no_trace_but_in_another_exam(store):
    add_script(store, exams.create(store, "Other").id, "ravi")
    teacher.correct(store, EXAM, DAVID, "4", "a telltale sentence")
    exams.delete(store, EXAM)
    on_disk = b"".join(path.read_bytes() for path in store.folder.iterdir())
    assert b"telltale" not in on_disk and (SAMPLES / "david.png").read_bytes()[8000:8060] not in on_disk
    (scan,) = store.all("SELECT hash FROM scans")
    assert scans.open_file(store, scan[0]).read() == (SAMPLES / "ravi.png").read_bytes()


def test_a_scan_of_many_chunks_reads_as_its_file_does(store, tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "_CHUNK", 4096)
    first, second = (Image.open(SAMPLES / f"{name}.png").convert("L") for name in ("david", "ravi"))
    first.save(path := tmp_path / "two.pdf", save_all=True, append_images=[second])
    scan, content, chance = scans.add(store, path), path.read_bytes(), random.Random(0)
    with scans.open_file(store, scan.hash) as file:
        for start in (chance.randrange(len(content) + 9) for _ in range(200)):
            file.seek(start)
            assert file.read(size := chance.randrange(9000)) == content[start : start + size]
    assert scans.image(store, scan.hash, 2).grey.shape == second.size[::-1]
    with pytest.raises(ScanError, match="changed while"):
        scans.copy_in(store, io.BytesIO(b"other"), "late.png", "0" * 64, 1)
    assert not store.one("SELECT 1 FROM scans WHERE NOT whole")


def test_a_scan_that_breaks_off_is_named_on_every_run(tmp_path, capsys):
    (scan := tmp_path / "cut.png").write_bytes((SAMPLES / "ravi.png").read_bytes()[:9000])
    for _ in range(2):
        assert grade(tmp_path / "out", scans=scan) == 1
        assert f"Skipped {scan}" in capsys.readouterr().err


def test_the_background_marker_does_what_becomes_pending(store):
    with background.marking(store, backend="cpu"):
        teacher.correct(store, EXAM, DAVID, "2", "1947")
        deadline = time.monotonic() + 120
        while marks.get(store, DAVID, "2").mark.mark != 1 and time.monotonic() < deadline:
            time.sleep(0.1)
    assert marks.get(store, DAVID, "2").mark.mark == 1
    assert "CPU" in store.setting(background.BACKEND)


@pytest.mark.parametrize(("pragma", "cause"), [("user_version", "Upgrade"), ("application_id", "not an Ink")])
def test_a_newer_or_foreign_database_is_refused_untouched(store, capsys, pragma, cause):
    store.close()
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute(f"PRAGMA {pragma} = 99")
    before = store.path.read_bytes()
    assert grade(store.folder) == 2
    assert cause in capsys.readouterr().err and store.path.read_bytes() == before


def test_backup_and_restore(store, tmp_path):
    folder, backup = ["--out", str(store.folder)], str(tmp_path / "backup.db")
    teacher.set_marks(store, EXAM, "4", [DAVID], 1)
    assert main(["backup", backup, *folder]) == main(["backup", backup, *folder]) == 0
    assert stat.S_IMODE((tmp_path / "backup.db").stat().st_mode) == 0o600
    teacher.set_marks(store, EXAM, "4", [DAVID], 2)
    assert main(["restore", backup, *folder]) == main(["backup", str(store.path), *folder]) == 2
    with store.lock("serve"):
        assert main(["restore", backup, *folder, "--force"]) == 2
    assert main(["restore", backup, *folder, "--force"]) == 0
    assert marks.get(store, DAVID, "4").mark.mark == 1
    with Store(next(store.folder.glob("before-restore-*"))) as kept:
        assert marks.get(kept, DAVID, "4").mark.mark == 2
    store.close()
    store.path.write_bytes(b"damaged" * 999)
    with pytest.raises(StoreError, match="restore"):
        Store(store.folder)
    assert main(["restore", backup, *folder, "--force"]) == 0
    assert marks.get(store, DAVID, "4").mark.mark == 1


@pytest.mark.parametrize("fault", ["cut", "scan", "trigger", "text"])
def test_a_damaged_backup_is_refused(marked_backup, tmp_path, fault):
    good, inside = marked_backup.read_bytes(), (SAMPLES / "ravi.png").read_bytes()[200:230]
    spoilt = {
        "cut": good[: len(good) // 2],
        "scan": good.replace(inside, inside[::-1]),
        "text": b"marks" * 99,
    }
    (path := tmp_path / "backup.db").write_bytes(spoilt.get(fault, good))
    if fault == "trigger":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("CREATE TRIGGER t AFTER INSERT ON audit BEGIN UPDATE marks SET mark = 2; END")
    assert main(["restore", str(path), "--out", str(tmp_path / "new")]) == 2
    assert not (tmp_path / "new").exists()


def test_an_untaught_run_stores_the_marks_that_a_new_learner_would(tmp_path):
    assert grade(tmp_path) == 0
    with Store(tmp_path) as store:
        stored = standing(store, EXAM)
        assert any(mark.priority for mark in stored.values())
        exams.revise(store, EXAM)
        assert settle(store) == stored

"""A teacher types into marks.csv between runs. The answers are given as read, so that no model is needed."""

import csv
import random

import pytest

from inkgrade.cli import main
from inkgrade.cli.demo import SAMPLES
from inkgrade.errors import UsageError
from inkgrade.marking.grader import Grader
from inkgrade.marking.key import Key, Question
from inkgrade.marking.results import COLUMNS, Answer
from inkgrade.marking.scripts import find_scripts
from inkgrade.station.grading import folder, ledger
from inkgrade.station.grading.registering import find_exam
from inkgrade.station.store import Store

DRAWINGS = [Question("12.1", (), 2, "manual"), Question("12.10", (), 2, "manual")]


class Exam:
    def __init__(self, path):
        self.path, self.table = path, path / "out" / "marks.csv"
        self.questions = [Question("1", ("B",), 1, "choice"), *DRAWINGS]
        self.scan("001", "B")
        self.scan("002", "C")

    def scan(self, name, letter):
        (self.path / f"{name}.png").write_text(letter)

    def run(self, marked=None, meanwhile=lambda: None):
        if marked is not None:
            (self.path / "marked.csv").write_text(f"script,question,mark\n{marked}\n")
        scripts = find_scripts(sorted(self.path.glob("*.png")))
        with Grader(Key(self.questions)) as grader, Store(self.table.parent) as store:
            out = folder.OutputFolder(
                store, find_exam(store, None).id, grader.key, scripts, marked and self.path / "marked.csv"
            )
            results = [grader.add(s.name, {"1": Answer(s.files[0].read_text()[0])}) for s in scripts]
            meanwhile()
            self.notes = " ".join(out.save(grader, results).notes)
        return {
            (r["script"], r["question"]): float(r["mark"]) for r in self.rows() if r["status"] == "teacher"
        }

    def rows(self):
        return list(csv.DictReader(self.table.read_text("utf-8").splitlines()))

    def row(self, script, question):
        (row,) = (row for row in self.rows() if (row["script"], row["question"]) == (script, question))
        return row["mark"], row["status"]

    def type(self, script, question, mark, rows=None):
        rows = rows or self.rows()
        for row in rows:
            if (row["script"], row["question"]) == (script, question):
                row["mark"] = mark
        self.save(rows)
        return rows

    def save(self, rows, **dialect):
        with self.table.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, **dialect)
            writer.writeheader()
            writer.writerows(rows)


@pytest.fixture
def exam(tmp_path):
    exam = Exam(tmp_path)
    assert exam.run() == {}
    return exam


def test_only_changed_marks_are_the_teachers_and_they_stay(exam):
    exam.type("002", "1", "1")
    exam.type("001", "12.1", "1.5")
    exam.type("001", "1", "1.0")
    for _ in range(2):
        assert exam.run() == {("002", "1"): 1, ("001", "12.1"): 1.5}
    written = exam.table.read_bytes()
    exam.table.unlink()
    exam.run()
    assert exam.table.read_bytes() == written


def test_a_corrected_key_changes_automatic_marks_only(exam):
    exam.type("001", "1", "0.5")
    exam.questions[0] = Question("Q1", ("C",), 1, "choice")
    assert exam.run() == {("001", "Q1"): 0.5}


def test_a_key_with_fewer_marks_than_the_teacher_gave_stops_the_run(exam):
    exam.run("001,12.1,2")
    exam.questions[1] = Question("12.1", (), 1, "manual")
    with pytest.raises(UsageError, match="now has only 1"):
        exam.run()
    exam.type("001", "12.1", "1")
    assert exam.run() == {("001", "12.1"): 1}


def test_a_question_taken_out_of_the_key_gets_its_marks_back(exam):
    exam.type("001", "12.10", "2")
    exam.questions.pop()
    assert exam.run() == {} and "set-aside.csv" in exam.notes
    exam.questions.append(DRAWINGS[1])
    assert exam.run() == {("001", "12.10"): 2}


def as_a_spreadsheet_saves(rows):
    numbers = ("script", "question", "mark", "suggested")
    return [row | {c: f"{float(row[c]):g}".replace(".", ",") for c in numbers if row[c]} for row in rows]


def test_names_that_a_spreadsheet_made_numbers(exam):
    exam.save(as_a_spreadsheet_saves(exam.type("002", "12.10", "1.5")), delimiter=";")
    assert exam.run() == {("002", "12.10"): 1.5}


def test_names_that_a_spreadsheet_made_dates(exam):
    exam.scan("3-4", "B")
    exam.run()
    exam.save(
        [row | {"script": row["script"].replace("3-4", "04-Mar")} for row in exam.type("3-4", "1", "0")]
    )
    assert exam.run() == {("3-4", "1"): 0}


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "cp1252"])
def test_telugu_that_excel_opened_in_the_wrong_encoding(exam, saved_as):
    exam.scan("రవి", "B")
    exam.run()
    exam.save(exam.type("రవి", "1", "0")[::-1])
    exam.table.write_text(exam.table.read_text("cp1252"), saved_as)
    assert exam.run() == {("రవి", "1"): 0}


@pytest.mark.parametrize("seed", range(4))
def test_sorted_and_filtered_rows(exam, seed):
    rows = [row for row in exam.type("002", "12.10", "2") if row["mark"] or row["question"] != "12.1"]
    random.Random(seed).shuffle(rows)
    exam.save(rows)
    assert exam.run() == {("002", "12.10"): 2}
    assert len(exam.rows()) == 6


def test_an_edit_that_could_be_for_two_rows_is_not_guessed(exam):
    exam.save(as_a_spreadsheet_saves(exam.rows())[::-1])
    assert exam.run() == {}
    exam.save(as_a_spreadsheet_saves(exam.type("002", "12.10", "2"))[::-1])
    with pytest.raises(UsageError, match=r"row 2: .*12\.1 or 002, question 12\.10"):
        exam.run()


@pytest.mark.parametrize("mark", ["3", "two", "0.3", "-1"])
def test_a_bad_edit_is_named_and_left_in_place(exam, mark):
    exam.type("001", "12.1", mark)
    before = exam.table.read_bytes()
    with pytest.raises(UsageError, match="row 3"):
        exam.run()
    assert exam.table.read_bytes() == before


def test_a_cleared_mark_waits_for_the_teacher(exam):
    exam.run("002,1,1")
    for script in ("001", "002"):
        exam.type(script, "1", "")
    for _ in range(2):
        assert exam.run("002,1,1") == {}
        assert exam.row("001", "1") == exam.row("002", "1") == ("", "review")
    exam.type("001", "1", "1")
    assert exam.run() == {("001", "1"): 1}


def test_the_later_of_an_edit_and_the_marked_file_wins(exam):
    exam.run("1,12.1,2")
    exam.type("001", "12.1", "1")
    assert exam.run("1,12.1,2") == exam.run("1,12.1,2") == {("001", "12.1"): 1}
    assert exam.run("1,12.1,0") == exam.run() == {("001", "12.1"): 0}


def test_a_spreadsheet_left_open_saves_an_old_table(exam):
    window = exam.rows()
    exam.questions[0] = Question("1", ("C",), 1, "choice")
    exam.run("002,12.1,1")
    exam.type("001", "12.1", "2", window)
    assert exam.run() == {("001", "12.1"): 2, ("002", "12.1"): 1}
    assert exam.row("002", "1") == ("1", "auto")
    for mark in (0.5, 1):
        exam.type("001", "1", str(mark), window)
        assert exam.run()["001", "1"] == mark


def test_marks_typed_into_the_queue_are_not_overwritten(exam):
    queue = exam.table.with_name("review.csv")
    queue.write_text(typed := "order,script,question,Mark\n1,001,12.1,2\n")
    exam.run()
    assert queue.read_text() == typed and "--marked" in exam.notes


def test_an_edit_during_a_run_is_kept(exam):
    assert exam.run(meanwhile=lambda: exam.type("001", "12.1", "2")) == {("001", "12.1"): 2}


def test_an_edit_between_the_two_writes_is_kept(exam, monkeypatch):
    save, marks = ledger.Ledger.save, ["2"]

    def save_and_type(self, *where):
        save(self, *where)
        if marks:
            exam.type("001", "12.1", marks.pop())

    monkeypatch.setattr(ledger.Ledger, "save", save_and_type)
    assert exam.run() == {("001", "12.1"): 2}


def test_an_absent_script_keeps_the_teachers_marks(exam):
    exam.type("002", "12.1", "2")
    (exam.path / "002.png").unlink()
    assert exam.run() == exam.run() == {("002", "12.1"): 2} and "002" in exam.notes
    exam.scan("002", "C")
    assert exam.run() == {("002", "12.1"): 2} and exam.row("002", "1") == ("0", "auto")


def test_another_scan_of_the_same_name_inherits_nothing(exam):
    exam.type("001", "12.1", "2")
    exam.scan("001", "B, by another class")
    assert exam.run() == {}
    assert "001,12.1,2,the scan has changed" in (exam.table.parent / "set-aside.csv").read_text()
    exam.type("001", "12.1", "1")
    assert exam.run() == {("001", "12.1"): 1}
    exam.scan("001", "B")
    assert exam.run() == {("001", "12.1"): 2}


@pytest.mark.parametrize("module", [ledger.Ledger, folder])
@pytest.mark.parametrize("new_class", [False, True])
def test_a_crash_at_either_write_loses_and_invents_nothing(exam, monkeypatch, module, new_class):
    def crash(*_):
        raise KeyboardInterrupt

    exam.type("001", "12.1", "2")
    exam.questions[0] = Question("1", ("C",), 1, "choice")
    if new_class:
        exam.scan("001", "B, by another class")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        if module is folder:
            patch.setattr(folder, "write_atomically", lambda path, _, private: path != exam.table or crash())
        else:
            patch.setattr(module, "save", crash)
        exam.run()
    assert exam.run() == ({} if new_class else {("001", "12.1"): 2})


def test_a_table_without_its_database_and_a_row_added_by_hand(exam):
    exam.run("001,12.1,2")
    exam.save([*exam.type("002", "1", "1"), {"script": "late", "question": "1", "mark": "0"}])
    (exam.table.parent / "inkgrade.db").unlink()
    expected = {("001", "12.1"): 2, ("002", "1"): 1, ("late", "1"): 0}
    assert exam.run() == expected
    exam.scan("late", "B")
    assert exam.run() == expected


def test_the_table_given_as_marked_is_read_for_its_edits_only(tmp_path):
    exam = Exam(tmp_path)
    command = ["grade", str(SAMPLES), "--key", str(SAMPLES / "key.csv"), "--out", str(exam.table.parent)]
    assert main(command) == 0
    exam.type("ravi", "5", "0.5")
    assert main([*command, "--marked", str(exam.table)]) == 0
    assert [row["mark"] for row in exam.rows() if row["status"] == "teacher"] == ["0.5"]
    queue = csv.DictReader((exam.table.parent / "review.csv").read_text("utf-8").splitlines())
    waiting = [(row["script"], row["question"]) for row in exam.rows() if row["status"] == "review"]
    assert sorted((row["script"], row["question"]) for row in queue) == waiting

import csv
from dataclasses import replace

import openpyxl
import pytest
from PIL import Image

from inkgrade.cli import main
from inkgrade.errors import UsageError
from inkgrade.marking.assigning import assign
from inkgrade.marking.key import Key, Question
from inkgrade.marking.results import Answer
from inkgrade.marking.scorer import Scorer
from inkgrade.marking.scripts import find_scripts
from inkgrade.reading import Line, PageReading, Reader
from inkgrade.tables import format_table

KEY = Key(
    [
        Question("1", ("B",), 1, "choice"),
        Question("2", ("C",), 1, "choice"),
        Question("3", ("1947",), 1, "number"),
        Question("12.1", ("Plants make food from light",), 2),
        Question("12.10", ("హైదరాబాద్",), 2),
    ]
)


def page(*texts, confidence=0.99):
    lines = [
        Line(text, confidence, ((50, y), (600, y), (600, y + 40), (50, y + 40)), ())
        for y, text in zip(range(150, 1400, 60), texts, strict=False)
    ]
    return PageReading("scan", 1, 1000, 1400, tuple(lines))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,B,one", "row 2: marks"),
        ("1,,1", "row 2: the answer"),
        ("1,B,1\n1,C,2", "row 3"),
        ("", "no questions"),
    ],
)
def test_a_bad_key_names_its_row(tmp_path, rows, cause):
    (tmp_path / "key.csv").write_text(f"question,answer,marks\n{rows}")
    with pytest.raises(UsageError, match=cause):
        Key.read(tmp_path / "key.csv")


def test_types_are_inferred_from_a_three_column_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Question", "Answer", "Marks"), (1, "B", 1), (2, 42, 1), (3, "sun", 2), (3, "star", None)]:
        book.active.append(row)
    book.save(tmp_path / "key.xlsx")
    questions = Key.read(tmp_path / "key.xlsx").questions
    assert [(q.type, len(q.answers)) for q in questions] == [("choice", 1), ("number", 1), ("text", 2)]


def test_answers_come_in_any_order_with_lists_and_over_pages():
    first = page("Q3 1947", "1. B 2) c", "12.10 హైదరాబాద్", "12.1) Needs", "1. bright light", "Page 1")
    answers = assign([first, page("2. water", "3. air")], KEY)
    assert {name: answer.text for name, answer in answers.items()} == {
        "1": "B",
        "2": "c",
        "3": "1947",
        "12.1": "Needs 1. bright light 2. water 3. air",
        "12.10": "హైదరాబాద్",
    }


def test_a_missing_answer_is_blank_only_on_a_clear_complete_script():
    lines = ("1. B", "2. C", "3. 1947", "12.1 light")
    assert not assign([page(*lines)], KEY)["12.10"].doubt
    assert assign([page(*lines)], KEY, incomplete=True)["12.10"].doubt
    assert assign([page(*lines, confidence=0.7)], KEY)["12.10"].doubt
    assert assign([page(*lines, "no number here")], KEY)["12.10"].doubt
    assert assign([page("1. B")], KEY)["12.10"].doubt


@pytest.mark.parametrize(
    ("question", "text", "confidence", "mark"),
    [
        ("1", "(b)", 0.98, 1),
        ("1", "(b)", 0.96, None),
        ("1", "D", 0.99, 0),
        ("1", "D", 0.9, None),
        ("1", "B C", 1, None),
        ("3", "౧౯౪౭", 1, 1),
        ("3", "1948", 1, 0),
        ("3", "1947 or 1948", 1, None),
        ("12.1", "plants make food from the light.", 0.9, 2),
        ("12.1", "Plants never make food from light", 1, 0),
        ("12.10", "హైదరాబాద్ కాదు", 1, 0),
    ],
)
def test_only_certain_marks_are_given(question, text, confidence, mark):
    result = Scorer().score([(KEY.find(question), Answer(text, confidence))])[0].mark
    assert (result.mark, result.status) == (mark, "review" if mark is None else "auto")


def test_same_stems_never_merge():
    scripts = find_scripts(["a/x.pdf", "b/x.pdf", "b/x.png", "b/y.pdf", "b/y.pdf"])
    assert [script.name for script in scripts] == ["a/x.pdf", "b/x.pdf", "b/x.png", "y"]


def test_formulas_are_defused():
    assert format_table(["text"], [["=1+1"], ["-5"]]) == "text\n'=1+1\n-5\n"


def test_grade_skips_resumes_and_keeps_the_teachers_marks(tmp_path, monkeypatch, capsys):
    pages_read = []

    def read_page(_, scanned):
        pages_read.append(scanned.source)
        return replace(page("1. B", "2. A"), source=scanned.source)

    monkeypatch.setattr(Reader, "_read_page", read_page)
    monkeypatch.chdir(tmp_path)
    Image.new("L", (400, 500), 255).save("asha.png")
    (tmp_path / "torn.pdf").write_text("not a scan")
    (tmp_path / "key.csv").write_text("question,answer,marks\n1,B,1\n2,C,1\n")
    (tmp_path / "marked.csv").write_text("script,question,mark\nasha,1,\nasha,2,0.5\n")
    command = ["grade", "torn.pdf", "asha.png", "--key", "key.csv", "--out", "out"]
    for extra in (["--marked", "marked.csv"], []):
        assert main(command + extra) == 1
        assert "torn.pdf" in capsys.readouterr().err
        rows = csv.DictReader((tmp_path / "out/marks.csv").read_text().splitlines())
        assert [(row["mark"], row["status"]) for row in rows] == [("1", "auto"), ("0.5", "teacher")]
    assert len(pages_read) == 1

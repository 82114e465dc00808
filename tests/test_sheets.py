import csv
import io
import random
from dataclasses import replace

import cv2
import numpy as np
import pytest

pytest.importorskip("reportlab")

import pypdfium2
from booklet_samples import (
    KEY,
    SAMPLES,
    SCALE,
    filled,
    handwriting,
    photographed,
    printed,
    save,
    scanned,
    write,
)

from inkgrade import Grader
from inkgrade.cli import main
from inkgrade.errors import UsageError
from inkgrade.marking.booklets import is_for
from inkgrade.marking.key import Key, Question
from inkgrade.pages import read_pages
from inkgrade.reading.booklet import form, locating
from inkgrade.reading.booklet.form import Sheet
from inkgrade.station.sheets import write_booklets
from inkgrade.station.sheets.layout import has_prompts, lay_out
from inkgrade.station.store.scripts import Student

OTHER_KEY = Key(replace(each, prompt=f"Another paper's question {each.name}") for each in KEY.questions)


@pytest.fixture(scope="module")
def blank():
    pages = printed(copies=1, room=2)
    assert len(pages) == 2
    return pages


@pytest.fixture(scope="module")
def mark(tmp_path_factory):
    with Grader(KEY) as grader:

        def marks(pages):
            (script,) = grader.grade(save(tmp_path_factory.mktemp("scan") / "script.tif", pages))
            return {each.question: each for each in script.marks} or script.errors

        yield marks


def statuses(marks):
    return [each.status for each in marks.values()]


def sheets_of(key):
    pages = lay_out(key)
    return [
        Sheet("ABC", "0|7%", at, len(pages), has_prompts(key), tuple(each.box for each in page))
        for at, page in enumerate(pages, 1)
    ]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda page: scanned(page, 0),
        lambda page: scanned(page, 97),
        lambda page: scanned(page, 183),
        lambda page: scanned(page, -30),
        lambda page: np.where(scanned(page, 1.5) > 170, 255, 0).astype(np.uint8),
        photographed,
    ],
    ids=["straight", "sideways", "upside down", "askew", "black and white", "photographed"],
)
def test_answers_come_from_their_boxes_however_the_pages_lie(blank, mark, spoil):
    marks = mark([spoil(page) for page in filled(blank, skip="3")[::-1]])
    assert (marks["1"].text, marks["1"].suggested) == ("B", 1)
    assert (marks["2"].text, marks["2"].suggested) == ("1950", 0)
    assert (marks["3"].status, marks["3"].mark) == ("blank", 0)
    assert "east" in marks["4"].text and "Where" not in marks["4"].text and not marks["4"].mark
    assert "food" in marks["5"].text and "from" in marks["5"].text


def test_an_untouched_booklet_is_blank_with_holes_punched_a_corner_torn_and_blank_backs(blank, mark):
    pages = [page.copy() for page in blank]
    for y in (108, 188):
        cv2.circle(pages[0], (round(11 * SCALE), round(y * SCALE)), round(3 * SCALE), 0, -1)
    pages[1][:110, :110] = 255
    back = np.full_like(pages[0], 255)
    assert (
        statuses(mark([scanned(page, 2) for page in (pages[0], back, pages[1], back)]))
        == ["review"] + ["blank"] * 4
    )  # the choice may be ticked in its prompt


def test_faint_pencil_and_a_drawing_are_not_blank(blank, mark):
    page = blank[0].copy()
    boxes = locating.locate(page).sheet.boxes
    write(page, 255 - (255 - handwriting("david", 1)) // 3, 90, boxes[0].top + 6)
    cv2.circle(page, (600, round((boxes[2].top + 20) * SCALE)), 80, 40, 2)
    marks = mark([scanned(page), blank[1]])
    assert [status == "blank" for status in statuses(marks)] == [False, True, False, True, True]


def test_writing_outside_the_boxes_means_review(blank, mark):
    pages = filled(blank, skip="3")
    write(pages[1], handwriting("david", 3), 40, 240)
    marks = mark(pages)
    assert all(marks[name].status == "review" and "outside" in marks[name].reason for name in "35")
    assert "outside" not in marks["1"].reason


def test_missing_doubled_added_cut_and_defaced_pages_mean_review(blank, mark):
    marks = mark(blank[:1])
    assert (
        statuses(marks) == ["review", "blank", "blank", "blank", "review"] and "missing" in marks["5"].reason
    )
    assert statuses(mark([*blank, blank[1]])) == ["review"] * 5
    assert statuses(mark([*blank, next(read_pages(SAMPLES / "ravi.png")).grey])) == ["review"] * 5
    covered = blank[1].copy()
    covered[400:1100, 900:] = 255
    assert mark([blank[0], covered])["5"].status == "review"
    defaced = blank[0].copy()
    defaced[60:220, 960:1110] = 255
    assert {(each.status, each.text) for each in mark([defaced]).values()} == {("review", "")}


def test_another_keys_booklet_and_two_students_pages_are_refused(mark):
    assert "another key" in str(mark(printed(OTHER_KEY))[0])
    two = printed(copies=2, room=2)
    assert "2 students" in str(mark([two[0], two[3]])[0])


def test_a_corrected_key_still_fits_its_booklets():
    bare = Key(replace(each, prompt="") for each in KEY.questions)
    for key in (KEY, bare):
        first, second, *rest = key.questions
        corrected = Key([first, replace(second, answers=("1950",), prompt=second.prompt * 2, marks=3), *rest])
        assert is_for(sheets_of(key), corrected) and is_for(sheets_of(key), Key([second, *rest]))
    assert is_for(sheets_of(KEY), bare) and is_for(sheets_of(bare), KEY)
    assert not is_for(
        sheets_of(bare), Key(replace(each, answers=(f"x {each.name}",)) for each in bare.questions)
    )
    assert not is_for(sheets_of(bare), Key(replace(each, name=f"2{each.name}") for each in bare.questions))


def test_a_booklet_holds_no_answer():
    def pdf(key):
        write_booklets(file := io.BytesIO(), key)
        return file.getvalue()

    swapped = Key(
        replace(each, answers=tuple("z" * len(one) for one in each.answers)) for each in KEY.questions
    )
    assert pdf(KEY) == pdf(swapped)
    assert pdf(Key([Question("1", ("A",), 1, "choice")])) == pdf(Key([Question("1", ("C",), 1, "choice")]))


@pytest.mark.parametrize("seed", range(20))
def test_any_key_lays_out_without_overlap_and_survives_its_code(seed):
    rng = random.Random(seed)
    key = Key(
        Question(
            rng.choice(("{}", "{}.10", "{}(అ)", "B|{}%")).format(number),
            ("జవాబు " * rng.randint(1, 60),),
            rng.choice((0.5, 1, 5, 40)),
            rng.choice(("text", "choice", "number", "manual")),
            "ప్రశ్న word " * rng.choice((0, 3, 90)),
        )
        for number in range(1, rng.randint(2, 40))
    )
    sheets = sheets_of(key)
    assert [box.label for sheet in sheets for box in sheet.boxes] == [each.name for each in key.questions]
    for sheet in sheets:
        assert Sheet.parse(sheet.code) == sheet
        floor = form.TOP
        for box in sheet.boxes:
            assert min(part[1] for part in box.heading) >= floor
            floor = box.top + box.height
        assert floor <= form.BOTTOM
        Sheet.parse("".join(rng.choice("|0Z/") if rng.random() < 0.05 else each for each in sheet.code))


def test_a_prompt_too_long_for_a_page_is_refused():
    with pytest.raises(UsageError, match="Prompt 1 takes"):
        lay_out(Key([Question("1", ("a",), 1, prompt="word " * 2000)]))


def test_ordinary_paper_is_passed_over_without_a_search(monkeypatch):
    monkeypatch.setattr(locating, "_square_marks", None)
    assert all(locating.locate(next(read_pages(path)).grey) is None for path in SAMPLES.glob("*.png"))


def test_the_commands_print_for_a_roster_and_grade_the_scans(tmp_path, capsys):
    roster, out, key = tmp_path / "class.csv", tmp_path / "b.pdf", str(SAMPLES / "key.csv")
    roster.write_text("Roll No,Name\n007,శ్రీలక్ష్మి\n008,Ravi\n", "utf-8")
    assert main(["sheets", "--key", key, "--roster", str(roster), "--out", str(out), "--duplex"]) == 0
    found = [locating.locate(page.grey) for page in read_pages(out)]
    assert [each and each.sheet.roll for each in found] == ["007", None, "008", None]
    assert "శ్రీలక్ష్మి" in pypdfium2.PdfDocument(out)[0].get_textpage().get_text_range()

    save(tmp_path / "scans/good.png", [scanned(filled(printed(students=[Student("1")]), skip="3")[0], 184)])
    save(tmp_path / "scans/other.png", printed(OTHER_KEY))
    assert main(["grade", str(tmp_path / "scans"), "--key", key, "--out", str(tmp_path / "out")]) == 1
    assert "other.png: this booklet was printed from another key" in capsys.readouterr().err
    rows = list(csv.DictReader((tmp_path / "out/marks.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["text"], row["status"] == "blank") for row in rows[1:3]] == [("1950", False), ("", True)]
    assert not any(row["mark"] for row in rows if row["script"] == "other")

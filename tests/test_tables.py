"""Typed answers, a teacher's marks and workbooks, as people and programs save them."""

import io
import random
import unicodedata
import zipfile

import openpyxl
import pytest
from oversize_samples import HEADER, SHEET, with_part, workbook

from inkgrade import Grader
from inkgrade.bundle import SAMPLES
from inkgrade.errors import UsageError
from inkgrade.marking.key import Key
from inkgrade.marking.teacher import read_marked
from inkgrade.marking.typed import read_typed
from inkgrade.tables import read_table

KEY = Key.read(SAMPLES / "key.csv")
COLUMNS = ("script", "question", "text")
FIRST = ("007", "1", "B")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table"

    return save


def cells_of(path):
    return [tuple(row[column] for column in COLUMNS) for row in read_table(path, COLUMNS)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'ref="A1:C2"', b'ref="A1"'),
        (b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="D3:XFD1048576"/></mergeCells>'),
        (b"</sheetData>", b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'),
        (b"</sheetData>", b'<row r="9"><c r="ZZ9"><v>5</v></c></row></sheetData>'),
    ],
    ids=["a false extent", "a vast merged range", "formatting in the last cell", "a note far to the right"],
)
def test_what_lies_outside_a_workbooks_table_changes_nothing(saved, old, new):
    assert old in zipfile.ZipFile(io.BytesIO(workbook())).read(SHEET)
    assert cells_of(saved(with_part(workbook(), SHEET, lambda xml: xml.replace(old, new)))) == [FIRST]


def test_a_script_merged_down_its_rows_is_each_rows(saved):
    def change(sheet):
        sheet.append([None, 2, "1947"])
        sheet.merge_cells("A2:A3")

    assert cells_of(saved(workbook(change))) == [FIRST, ("007", "2", "1947")]


def test_a_hidden_sheet_gives_way_to_a_shown_one(saved):
    def change(sheet):
        sheet.parent.copy_worksheet(sheet)["C2"] = "C"
        sheet.parent.active, sheet.sheet_state = 1, "hidden"

    assert cells_of(saved(workbook(change))) == [("007", "1", "C")]


def test_a_formula_that_was_never_calculated_stays_text(saved):
    path = saved(workbook(lambda sheet: sheet.append(["008", 1, "=1<2"])))
    assert cells_of(path) == [FIRST, ("008", "1", "=1<2")]


def test_a_workbooks_escaped_line_break_is_a_line_break(saved):
    path = saved(workbook(lambda sheet: sheet.append(["008", 1, "sun_x000D_\nmoon"])))
    assert cells_of(path)[1][2].split() == ["sun", "moon"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [("#NAME?", "C3 the error #NAME"), (openpyxl.utils.datetime.from_excel(45000), "C3 a date")],
)
def test_a_cell_that_the_spreadsheet_changed_is_named(saved, value, cause):
    with pytest.raises(UsageError, match=f"row 3.*{cause}"):
        cells_of(saved(workbook(lambda sheet: sheet.append(["008", 1, value]))))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_workbook_is_read_or_refused_by_name(saved):
    def change(sheet):
        sheet.append([None, 2.5, "=1+1"])
        sheet["B3"].number_format = "0.00"
        sheet.merge_cells("A2:A3")

    chance, data = random.Random(0), workbook(change)
    pieces = [b"", b"0", b"-1", b"9" * 30, b"1e999", b"nan", b"ZZZ", b'"', b"<", b"\0", b"\xff", b' t="d" ']

    def damage(content):
        at = chance.randrange(len(content))
        return content[:at] + chance.choice(pieces) + content[at + chance.randrange(3) :]

    parts, read = [*zipfile.ZipFile(io.BytesIO(data)).namelist(), *[SHEET] * 12, "", "", ""], 0
    for _ in range(200):
        part = chance.choice(parts)
        path = saved(with_part(data, part, damage) if part else damage(data))
        try:
            read += FIRST in cells_of(path)
        except UsageError as error:
            assert str(error).startswith(str(path))
    assert read > 20


def test_a_line_of_spaces_is_no_pair(saved):
    rows = read_table(saved("first,second\na,b\n   \n,\nc,d\n"), ("first", "second"))
    assert [row["first"] for row in rows] == ["a", "", "c"]


def test_total_rows_are_passed_over(saved):
    assert read_marked(saved("script,question,mark\n007,1,1\n007,Total,9\nమొత్తం,,9"), KEY) == {("007", "1"): 1}
    assert list(read_typed(saved(f"{HEADER}007,1,B\nTotal,24,\ntotal,1,C"), KEY)) == ["007", "total"]


def test_two_spellings_of_a_telugu_name_are_one_script(saved):
    other = unicodedata.normalize("NFD", "కైలాష్") + "\u200c"
    scripts = read_typed(saved(f"{HEADER}కైలాష్,1,B\n{other},2,1947"), KEY)
    assert {name: list(answers) for name, answers in scripts.items()} == {"కైలాష్": ["1", "2"]}


def test_an_answer_that_was_lost_in_saving_is_never_given_zero(saved):
    with Grader(SAMPLES / "key.csv", backend="cpu") as grader:
        scripts = grader.score(saved(f"{HEADER}a,4,?????? ???? 12\nb,4,#NAME?"))
        lost, formula = (script.marks[3] for script in scripts)
    assert (lost.mark, lost.status, formula.mark, formula.status) == (None, "review", None, "review")
    assert "CSV UTF-8" in lost.reason and "formula" in formula.reason

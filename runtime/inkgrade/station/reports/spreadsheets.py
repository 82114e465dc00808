"""An exam's results as CSV, XLSX and a Moodle gradebook."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.styles import Font

from inkgrade.marking.results import COLUMNS, marks_table
from inkgrade.station.reports.totals import caveat, student_of, total_line
from inkgrade.station.store import Store, exams, marks, scripts
from inkgrade.tables import format_table

Cell = str | float | None
# Without its byte-order mark, Excel opens UTF-8 as the local code page and garbles Telugu.
_FOR_EXCEL = "utf-8-sig"
_WIDTHS = {"script": 20, "name": 26, "note": 18, "text": 50, "reason": 60}


def marks_csv(store: Store, exam: int) -> bytes:
    return marks_table(marked for _, marked in marks.results(store, exam)).encode(_FOR_EXCEL)


def totals_csv(store: Store, exam: int) -> bytes:
    return _csv(_totals(store, exam))


def gradebook_csv(store: Store, exam: int) -> bytes:
    """One row for each student on the roster or, with no roster, for each script.

    Moodle takes only numbers as grades, so a total that is not final goes in the feedback instead.
    """
    name, roster = exams.get(store, exam).name, scripts.roster(store, exam)
    rows: dict[str, list[Cell]] = {
        each.roll: [each.roll, each.email, each.name, None, "No script"] for each in roster
    }
    for script, marked in marks.results(store, exam):
        student = student_of(script) if roster else scripts.Student(script.name)
        if student.roll:
            grade = None if caveat(script, marked) else marked.total
            rows[student.roll] = [
                student.roll,
                student.email,
                student.name,
                grade,
                total_line(script, marked),
            ]
    return _csv([["ID number", "Email address", "Full name", name, f"{name} (Feedback)"], *rows.values()])


def results_xlsx(store: Store, exam: int) -> bytes:
    book, file = Workbook(write_only=True), io.BytesIO()
    with store.snapshot():
        _add_sheet(book, "Totals", _totals(store, exam))
        _add_sheet(book, "Marks", _marks(store, exam))
    book.save(file)
    return file.getvalue()


def _totals(store: Store, exam: int) -> Iterator[Sequence[Cell]]:
    key = exams.key(store, exam)
    names = [each.name for each in key.questions] if key else []
    # With its letter, Excel cannot take question 12.10 for the number 12.1.
    headings = [f"Q{name}" if name[0].isdigit() else name for name in names]
    yield ["script", "roll", "name", "total", "out_of", "note", *headings]
    for script, marked in marks.results(store, exam):
        student, doubt = student_of(script), caveat(script, marked)
        given: dict[str, Cell] = {m.question: "review" if m.mark is None else m.mark for m in marked.marks}
        total = [marked.total, marked.out_of] if marked.marks else [None, None]
        note = doubt and f"so far; {doubt}"
        yield [script.name, student.roll, student.name, *total, note, *map(given.get, names)]


def _marks(store: Store, exam: int) -> Iterator[Sequence[Cell]]:
    yield COLUMNS
    for script, marked in marks.results(store, exam):
        for mark in marked.marks:
            yield [script.name, *(getattr(mark, column) for column in COLUMNS[1:])]


def _csv(table: Iterable[Sequence[Cell]]) -> bytes:
    header, *rows = (
        [f"{cell:g}" if isinstance(cell, int | float) else cell or "" for cell in row] for row in table
    )
    # As a row, the header is defused like any other: an exam's name is a user's text.
    return format_table([], [header, *rows]).lstrip("\n").encode(_FOR_EXCEL)


def _add_sheet(book: Workbook, title: str, table: Iterator[Sequence[Cell]]) -> None:
    sheet, header = book.create_sheet(title), next(table)
    sheet.freeze_panes = "B2"
    for letter, column in zip("ABCDEFGHI", header, strict=False):
        sheet.column_dimensions[letter].width = _WIDTHS.get(str(column), 11)

    def typed(value: Cell, font: Font | None = None) -> object:
        if not isinstance(value, str):
            return value and round(value, 4)
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"  # Never a formula.
        if font:
            cell.font = font
        return cell

    sheet.append([typed(value, Font(bold=True)) for value in header])
    for row in table:
        sheet.append([typed(value) for value in row])

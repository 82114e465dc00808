"""Reads the tables that people type, and writes tables that are safe to open in a spreadsheet."""

from __future__ import annotations

import codecs
import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError

MAX_BYTES, MAX_WORKBOOK_BYTES = 256 << 20, 64 << 20
MAX_ROWS, MAX_CELLS, MAX_TEXT = 1_000_000, 20_000_000, 20_000
csv.field_size_limit(MAX_BYTES)

_FORMULA_STARTS = ("=", "+", "-", "@")
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# How far down the header is looked for, in rows and in characters.
_TITLE_ROWS, _TITLE_LENGTH = 30, 20_000
# Telugu in UTF-8, opened as Windows-1252 and saved again.
_MISDECODED = re.compile(r"(?:à[°±].){2,4}")
RETYPE = "type it again and save the file as 'CSV UTF-8' or XLSX"
# By a required column, the others that its table may have.
_OPTIONAL = {"question": ("prompt", "type", "section"), "roll": ("name", "first_name", "last_name", "email")}
_OTHER_NAMES = {
    "question": "question no|question number|q no|qno|q|questions|ప్రశ్న సంఖ్య|ప్రశ్న",
    "answer": "answers|correct answer|model answer|జవాబు|సమాధానం",
    "marks": "mark|max marks|maximum marks|మార్కులు",
    "mark": "marks|మార్కులు",
    "script": "student|roll no|roll number",
    "text": "answer|జవాబు",
    "prompt": "question text",
    "type": "question type",
    "section": "విభాగం",
    "roll": "roll no|roll number|rollno|hall ticket no|hall ticket number|ht no|reg no|registration number|"
    "admission no|admission number|student id|id number|idnumber|id|username|రోల్ నంబర్|రోల్ నంబరు|సంఖ్య|script",
    "name": "student name|name of the student|name of student|full name|student|విద్యార్థి పేరు|పేరు",
    "first_name": "firstname",
    "last_name": "lastname|surname",
    "email": "email address|e-mail",
}


@dataclass(frozen=True)
class Row:
    """`number` is the row that a spreadsheet shows. An absent cell is empty.

    `decimal_comma` says that the file came from a spreadsheet which may write 1.5 as `1,5`.
    """

    path: Path
    number: int
    cells: dict[str, str]
    decimal_comma: bool = False

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.path}, row {self.number}: {cause}")


def read_table(
    path: str | Path, required: Sequence[str], *, garbled_ok: bool = False, quoted: bool = True
) -> list[Row]:
    """The rows of a CSV or XLSX file under its header. A row of empty cells is kept; an empty line is not.

    The header may stand under a title, and on any sheet of a workbook. `garbled_ok` is for a table whose
    words matter little: text in a wrong encoding, or of any length, is then let through. Without `quoted`,
    quotation marks are part of the text, as in the TSV files of data sets.
    """
    path = Path(path)
    data = table_bytes(path)
    if data.startswith(_OLE_SIGNATURE):
        raise UsageError(f"{path}: an old or password-protected workbook; save it as XLSX with no password")
    if data.startswith(b"PK\x03\x04"):
        grid, delimiter = _xlsx_grid(path, data, required), ""
    else:
        grid, delimiter = _csv_grid(path, decode_text(path, data, garbled_ok=garbled_ok), required, quoted)
    for number, cells in enumerate(() if garbled_ok else grid, 1):
        if max(map(len, cells), default=0) > MAX_TEXT:
            raise Row(path, number, {}).error(f"a cell has more than {MAX_TEXT:,} characters; shorten it")
    return _rows(path, grid, required, delimiter == ";")


def table_bytes(path: Path) -> bytes:
    """A pipe has no size to ask for, so the limit holds while reading too."""
    try:
        with path.open("rb") as file:
            data, size = io.BytesIO(), path.stat().st_size
            while size <= MAX_BYTES and data.write(file.read(1 << 20)):
                size = max(size, data.tell())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if size > MAX_BYTES:
        raise UsageError(f"{path}: a table may be {MAX_BYTES >> 20} MB at most; is it the right file?")
    return data.getvalue()


def _check_extent(path: Path, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise UsageError(
            f"{path}: a table may have {MAX_ROWS:,} rows and {MAX_CELLS:,} cells at most; "
            "split it, or delete stray cells far from the rest"
        )


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_defuse(cell) for cell in row] for row in rows)
    return text.getvalue()


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    try:
        data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
        replace_file(path, data, private=private)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _defuse(cell: str) -> str:
    """A spreadsheet would run a student's `=...` as a formula."""
    risky = cell.lstrip().startswith(_FORMULA_STARTS) and not re.fullmatch(r"-\d+(\.\d+)?", cell)
    return f"'{cell}" if risky else cell


def _restore(cell: str) -> str:
    cell = cell.strip().strip("\ufeff\u200b")
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _rows(path: Path, grid: list[list[str]], required: Sequence[str], decimal_comma: bool) -> list[Row]:
    _, start = _find_header(grid, required)
    header = _header(grid[start], required) if grid else []
    for column in required:
        if header.count(column) != 1:
            raise Row(path, start + 1, {}).error(
                f"the header needs one column named '{column}' (required: {', '.join(required)})"
            )
    width = max(index for index, column in enumerate(header, 1) if column)
    rows = []
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        row = Row(path, number, dict(zip(header, cells, strict=False)), decimal_comma)
        if any(cells[len(header) :]):
            raise row.error("more cells than the header has; put quotes around text that has commas")
        if cells and cells[:width] != grid[start][:width]:  # Pasted tables repeat their header.
            rows.append(row)
    return rows


def _find_header(grid: Iterable[list[str]], required: Sequence[str]) -> tuple[int, int]:
    """How many of the required columns the best row has, and its index."""
    found = [len(set(required) & set(_header(cells, required))) for cells in islice(grid, _TITLE_ROWS)]
    return (max(found), found.index(max(found))) if found else (0, 0)


def _header(cells: list[str], required: Sequence[str]) -> list[str]:
    """A column's other names count only where no column has its own."""
    names = [" ".join(re.sub(r"[_.:*#\u200b-\u200d]|\(s\)", " ", cell.casefold()).split()) for cell in cells]
    for column in (*required, *(other for each in required for other in _OPTIONAL.get(each, ()))):
        if column not in names:
            others = (column.replace("_", " "), *_OTHER_NAMES.get(column, "").split("|"))
            if other := next((name for name in others if name and name in names), None):
                names[names.index(other)] = column
    return [name.replace(" ", "_") for name in names]


def decode_text(path: Path, data: bytes, *, garbled_ok: bool = False) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig", "replace" if garbled_ok else "strict")
    except UnicodeDecodeError as error:
        row = Row(path, data.count(b"\n", 0, error.start) + 1, {})
        raise row.error("not UTF-8 text; save the file as 'CSV UTF-8' or XLSX") from error
    if not garbled_ok and (garbled := _MISDECODED.search(text)):
        row = Row(path, text.count("\n", 0, garbled.start()) + 1, {})
        raise row.error(f"'{garbled[0]}' is text saved in the wrong encoding; {RETYPE}")
    return text.rstrip("\x1a")


def _csv_grid(path: Path, text: str, required: Sequence[str], quoted: bool) -> tuple[list[list[str]], str]:
    top = text[:_TITLE_LENGTH].splitlines()

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [line.replace('"', "").split(delimiter) for line in top]
        found, start = _find_header(rows, required)
        return found, len(rows[start]) if rows else 0

    delimiter = max(",;\t|", key=fit)
    _check_extent(path, max(text.count("\n"), text.count("\r")), text.count(delimiter))
    grid: list[list[str]] = []
    lines = io.StringIO(text, newline="")
    try:
        for cells in csv.reader(
            lines, delimiter=delimiter, quotechar='"' if quoted else None, skipinitialspace=True, strict=True
        ):
            grid.append([_restore(cell) for cell in cells])
    except csv.Error as error:
        raise Row(path, len(grid) + 1, {}).error(f"not valid CSV ({error}); check its quotes") from error
    return grid, delimiter


def _xlsx_grid(path: Path, data: bytes, required: Sequence[str]) -> list[list[str]]:
    import openpyxl

    def extent(sheet: Any) -> tuple[int, int]:
        """openpyxl's own counts empty cells that were only formatted, down to the sheet's last corner."""
        filled = [place for place, cell in sheet._cells.items() if cell.value is not None] or [(1, 1)]
        return max(row for row, _ in filled), max(column for _, column in filled)

    def match(sheet: Any) -> int:
        height, width = extent(sheet)
        top = sheet.iter_rows(max_row=min(height, _TITLE_ROWS), max_col=min(width, 256), values_only=True)
        return _find_header(([str(value or "") for value in values] for values in top), required)[0]

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_WORKBOOK_BYTES:
            raise UsageError(
                f"{path}: it unpacks to over {MAX_WORKBOOK_BYTES >> 20} MB; save it as CSV UTF-8"
            )
        sheet = max(openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets, key=match)
    except UsageError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML parsers raise.
        raise UsageError(f"{path}: not a readable XLSX file ({error})") from error
    height, width = extent(sheet)
    _check_extent(path, height, height * width)
    rows = list(sheet.iter_rows(max_row=height, max_col=width))
    grid = [[_cell_text(cell) for cell in cells] for cells in rows]
    _, start = _find_header(grid, required)
    header = _header(grid[start], required) if grid else []
    for cells in rows[start + 1 :]:
        for column, cell in zip(header, cells, strict=True):
            if column in required and isinstance(cell.value, datetime.date | datetime.time):
                raise Row(path, cell.row, {}).error(
                    f"the spreadsheet made {cell.coordinate} a date or time; "
                    "format it as text and type it again"
                )
    return [cells if any(cells) else [] for cells in grid]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if cell.number_format.endswith("%"):
        return f"{value * 100:g}%"
    # Only its format tells question 12.10 from question 12.1, or roll number 007 from 7.
    if re.fullmatch(r"0+(\.0+)?", cell.number_format):
        places = len(cell.number_format.partition(".")[2])
        shown = f"{value:0{len(cell.number_format)}.{places}f}"
        if float(shown) == value:
            return shown
    return f"{value:.15g}" if isinstance(value, float) else str(value)

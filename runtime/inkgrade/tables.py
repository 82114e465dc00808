"""Reads the tables that people type, and writes tables that are safe to open in a spreadsheet."""

from __future__ import annotations

import codecs
import csv
import datetime
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError

_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Row:
    """`number` is the row that a spreadsheet shows. An absent cell is empty."""

    path: Path
    number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.path}, row {self.number}: {cause}")


def read_table(path: str | Path, required: Sequence[str], *, quoted: bool = True) -> list[Row]:
    """The rows of a CSV or XLSX file under its header. A row of empty cells is kept; an empty line is not.

    Without `quoted`, quotation marks are part of the text, as in the TSV files of data sets.
    """
    path = Path(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    grid = _xlsx_grid(path, data) if data.startswith(b"PK\x03\x04") else _csv_grid(path, data, quoted)
    start = next((index for index, cells in enumerate(grid) if any(cells)), 0)
    header = [cell.casefold() for cell in grid[start]] if grid else []
    for column in required:
        if header.count(column) != 1:
            raise Row(path, start + 1, {}).error(
                f"the header needs one column named '{column}' (required: {', '.join(required)})"
            )
    rows = []
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        row = Row(path, number, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.error("more cells than the header has; put quotes around text that has commas")
        if cells:
            rows.append(row)
    return rows


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_defuse(cell) for cell in row] for row in rows)
    return text.getvalue()


def write_atomically(path: Path, content: str | bytes) -> None:
    try:
        replace_file(
            path, content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
        )
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _defuse(cell: str) -> str:
    """A spreadsheet would run a student's `=...` as a formula."""
    risky = cell.lstrip().startswith(_FORMULA_STARTS) and not re.fullmatch(r"-\d+(\.\d+)?", cell)
    return f"'{cell}" if risky else cell


def _restore(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def decode_text(path: Path, data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        row = Row(path, data.count(b"\n", 0, error.start) + 1, {})
        raise row.error("not UTF-8 text; save the file as 'CSV UTF-8' or XLSX") from error


def _csv_grid(path: Path, data: bytes, quoted: bool) -> list[list[str]]:
    text = decode_text(path, data)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    grid: list[list[str]] = []
    try:
        for cells in csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, quotechar='"' if quoted else None, strict=True
        ):
            grid.append([_restore(cell) for cell in cells])
    except csv.Error as error:
        raise Row(path, len(grid) + 1, {}).error(f"not valid CSV ({error}); check its quotes") from error
    return grid


def _xlsx_grid(path: Path, data: bytes) -> list[list[str]]:
    import openpyxl

    try:
        sheet = openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets[0]
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML parsers raise.
        raise UsageError(f"{path}: not a readable XLSX file ({error})") from error
    grid = [[_cell_text(path, cell) for cell in cells] for cells in sheet.iter_rows()]
    return [cells if any(cells) else [] for cells in grid]


def _cell_text(path: Path, cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.date | datetime.time):
        cause = f"the spreadsheet made {cell.coordinate} a date or time; format it as text and type it again"
        raise Row(path, cell.row, {}).error(cause)
    if isinstance(value, int | float) and cell.number_format.endswith("%"):
        return f"{value * 100:g}%"
    # Only its format tells question 12.10 from question 12.1.
    if isinstance(value, float) and re.fullmatch(r"0\.0+", cell.number_format):
        shown = f"{value:.{len(cell.number_format) - 2}f}"
        if float(shown) == value:
            return shown
    return "" if value is None else str(value).strip()

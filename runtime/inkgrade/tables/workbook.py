"""An XLSX file's table, as the text that a spreadsheet shows."""

from __future__ import annotations

import datetime
import html
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import copy
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from inkgrade.errors import UsageError
from inkgrade.tables.headers import TITLE_ROWS, column_names, find_header
from inkgrade.tables.limits import MAX_WORKBOOK_BYTES, check_extent

# It warns of each style and extension that it would lose in saving, which we never do.
warnings.filterwarnings("ignore", module="openpyxl")

# Formatting may run to a sheet's last row, which is a little past the limit on filled ones.
_SHEET_ROWS = 1 << 20
_WIDEST_HEADER = 256
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A name merged down several rows is each row's. A mark merged so may be their sum, and stays in the first.
_NAMING_COLUMNS = ("script", "question", "section")
# A formula with no stored result, as programs other than spreadsheets write one.
_NEVER_CALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?: s="\d+")?(?: t="n")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_grid(path: Path, data: bytes, required: Sequence[str]) -> list[list[str]]:
    """The rows of the sheet that has most of the required columns. A row with nothing in it has no cells."""
    try:
        return _read_grid(path, data, required)
    except (UsageError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML parsers raise.
        raise UsageError(
            f"{path}: not a readable XLSX file ({error}); save it as XLSX or CSV UTF-8"
        ) from error


def _read_grid(path: Path, data: bytes, required: Sequence[str]) -> list[list[str]]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_parts(path, archive)

    def fit(sheet: Any) -> tuple[int, bool]:
        top = (
            [_text(cell) for cell in cells[:_WIDEST_HEADER]] for cells in islice(_cells(sheet), TITLE_ROWS)
        )
        return find_header(top, required)[0], sheet.sheet_state == "visible"

    # Only as a stream: otherwise each cell of a merged range is made, and there may be billions.
    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
        sheet: Any = max(book.worksheets, key=fit)
        grid, spoilt = _texts(path, sheet)
    source = archive.read(sheet._worksheet_path)
    _fill_formulas(grid, source)
    _, start = find_header(grid, required)
    header = column_names(grid[start], required) if grid else []
    for row, column, kind in spoilt:
        if row > start and column < len(header) and header[column] in required:
            place = f"{get_column_letter(column + 1)}{row + 1}"
            raise UsageError(
                f"{path}, row {row + 1}: the spreadsheet made {place} {kind}; "
                "format it as text and type it again"
            )
    _fill_merged(grid, source, [index for index, name in enumerate(header) if name in _NAMING_COLUMNS])
    # Unlike in a CSV, a note beside the table cannot be the end of a cell that a comma broke.
    rows = (cells[: len(header)] for cells in grid[start + 1 :])
    return [*grid[: start + 1], *(cells if any(cells) else [] for cells in rows)]


def _check_parts(path: Path, archive: zipfile.ZipFile) -> None:
    """Before any XML is parsed. The sizes that a ZIP file states may be false, so its bytes are counted."""
    left = MAX_WORKBOOK_BYTES
    for part in map(copy, archive.infolist()):
        part.file_size = MAX_WORKBOOK_BYTES + 2
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed in a way that spreadsheets do not use")
        with archive.open(part) as file:
            content = file.read(left + 1)
        if (left := left - len(content)) < 0:
            raise UsageError(
                f"{path}: it unpacks to over {MAX_WORKBOOK_BYTES >> 20} MB; save it as CSV UTF-8"
            )
        if b"<!ENTITY" in content and part.filename.endswith((".xml", ".rels")):
            raise ValueError("it defines XML entities")
        check_extent(path, content.count(b"</v></c></row>") + content.count(b"</is></c></row>"), 0)


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state them wrongly, and the rest would be left out.
    yield from sheet.iter_rows()


def _texts(path: Path, sheet: Any) -> tuple[list[list[str]], list[tuple[int, int, str]]]:
    """The grid, and the row, column and fate of each cell that no longer holds what was typed."""
    grid: list[list[str]] = []
    spoilt, count = [], 0
    rows = enumerate(_cells(sheet))
    for row, cells in filter(itemgetter(1), islice(rows, _SHEET_ROWS)):
        count += len(cells)
        filled = {
            cell.column - 1: cell for cell in cells if cell is not EMPTY_CELL and cell.value is not None
        }
        check_extent(path, row + 1 if filled else 0, count)
        for column, cell in filled.items():
            _put(grid, row, column, _text(cell))
            if cell.data_type == "e":
                spoilt.append((row, column, f"the error {cell.value}"))
            elif isinstance(cell.value, datetime.date | datetime.time | datetime.timedelta):
                spoilt.append((row, column, "a date or time"))
    check_extent(path, next(rows, (0, ()))[0], 0)
    return grid, spoilt


def _put(grid: list[list[str]], row: int, column: int, text: str) -> None:
    if row >= len(grid):
        grid += ([] for _ in range(len(grid), row + 1))
    grid[row] += [""] * (column + 1 - len(grid[row]))
    grid[row][column] = text


def _fill_formulas(grid: list[list[str]], source: bytes) -> None:
    """An answer such as `=1+1` stays that text. Left empty, it would count as not attempted."""
    for place, formula in _NEVER_CALCULATED.findall(source):
        row, column = coordinate_to_tuple(place.decode())
        if row <= _SHEET_ROWS and column <= _WIDEST_HEADER:
            _put(grid, row - 1, column - 1, f"={html.unescape(formula.decode())}")


def _fill_merged(grid: list[list[str]], source: bytes, columns: list[int]) -> None:
    done = dict.fromkeys(columns, 0)
    for left, top, _, bottom in sorted(range_boundaries(each.decode()) for each in _MERGED.findall(source)):
        assert left and top and bottom
        column = left - 1
        if column in done and done[column] < top <= len(grid) and column < len(grid[top - 1]):
            done[column] = bottom
            for row in range(top, min(bottom, len(grid))):
                if any(grid[row]):
                    _put(grid, row, column, grid[top - 1][column])


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else unescape(str(value)).strip()
    if cell.number_format.endswith("%"):
        return f"{value * 100:g}%"
    # Only its format tells question 12.10 from question 12.1, or roll number 007 from 7.
    if re.fullmatch(r"0+(\.0+)?", cell.number_format):
        places = len(cell.number_format.partition(".")[2])
        shown = f"{value:0{len(cell.number_format)}.{places}f}"
        if float(shown) == value:
            return shown
    return f"{value:.15g}" if isinstance(value, float) else str(value)

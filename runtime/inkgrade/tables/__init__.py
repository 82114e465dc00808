"""Reads the tables that people type, and writes tables that are safe to open in a spreadsheet."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError
from inkgrade.tables.headers import column_names, find_header
from inkgrade.tables.limits import MAX_BYTES, MAX_TEXT, check_extent

csv.field_size_limit(MAX_BYTES)

_FORMULA_STARTS = ("=", "+", "-", "@")
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# How far down the header is looked for, in characters.
_TITLE_LENGTH = 20_000
# Telugu in UTF-8, opened as Windows-1252 and saved again.
_MISDECODED = re.compile(r"(?:à[°±].){2,4}")
# What is left of Telugu that was saved in an encoding without it.
LOST_TEXT = re.compile(r"(?<![\w?])\?{3,}|^\?[?\s]+$|\ufffd+")
SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|NAME\?|N/A|NUM!|REF!|VALUE!|ERROR!)")
RETYPE = "type it again and save the file as 'CSV UTF-8' or XLSX"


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
        from inkgrade.tables.workbook import read_grid

        grid, delimiter = read_grid(path, data, required), ""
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
    _, start = find_header(grid, required)
    header = column_names(grid[start], required) if grid else []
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
        # A line of spaces is an empty line, and pasted tables repeat their header.
        if cells not in ([], [""]) and cells[:width] != grid[start][:width]:
            rows.append(row)
    return rows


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
        found, start = find_header(rows, required)
        return found, len(rows[start]) if rows else 0

    delimiter = max(",;\t|", key=fit)
    check_extent(path, max(text.count("\n"), text.count("\r")), text.count(delimiter))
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

"""The sizes past which a table is refused."""

from pathlib import Path

from inkgrade.errors import UsageError

MAX_BYTES, MAX_WORKBOOK_BYTES = 256 << 20, 64 << 20
MAX_ROWS, MAX_CELLS, MAX_TEXT = 1_000_000, 20_000_000, 20_000


def check_extent(path: Path, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise UsageError(
            f"{path}: a table may have {MAX_ROWS:,} rows and {MAX_CELLS:,} cells at most; "
            "split it, or delete stray cells far from the rest"
        )

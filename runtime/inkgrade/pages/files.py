"""Opens a scan by its content, whatever its name says, and names the file in every error."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from inkgrade.errors import ScanError
from inkgrade.pages.images import ImageScan
from inkgrade.pages.limits import UnreadableError, check_page_count
from inkgrade.pages.page import Decode, Page

# Decodes a page, on any thread, or raises ScanError.
PendingPage = Callable[[], Page]


class _Scan(Protocol):
    page_count: int

    def fetch(self, index: int) -> Decode: ...

    def close(self) -> None: ...


def count_pages(path: str | os.PathLike[str]) -> int:
    """Count a scan's pages without decoding them."""
    with _open_scan(Path(path)) as scan:
        return scan.page_count


def read_pages(path: str | os.PathLike[str]) -> Iterator[Page]:
    """Decode a page at a time. A ScanError can follow good pages: the scan is then not whole."""
    with closing(fetch_pages(path)) as pages:
        for page in pages:
            yield page()


def fetch_pages(path: str | os.PathLike[str]) -> Generator[PendingPage, None, None]:
    """Like `read_pages`, but leaves a JPEG's decoding to the caller, who may spread it over the cores."""
    with _open_scan(Path(path)) as scan:
        for number in range(1, scan.page_count + 1):
            yield _fetch(scan, os.fspath(path), number)


def decode_pages(file: BinaryIO, name: str, numbers: Iterable[int]) -> Iterator[Page | ScanError]:
    """One result for each of these pages of an open scan, counted from 1."""
    return map(finish_page, fetch_numbered(file, name, numbers))


def finish_page(item: Page | PendingPage | ScanError) -> Page | ScanError:
    try:
        return item() if callable(item) else item
    except ScanError as error:
        return error


def fetch_numbered(file: BinaryIO, name: str, numbers: Iterable[int]) -> Iterator[PendingPage | ScanError]:
    """Like `decode_pages`, but leaves a JPEG's decoding to the caller."""
    try:
        with naming(name):
            scan = _recognise(file)
    except ScanError as error:
        for _ in numbers:
            yield error
        return
    with closing(scan):
        for number in numbers:
            try:
                yield _fetch(scan, name, number)
            except ScanError as error:
                yield error


def _fetch(scan: _Scan, name: str, number: int) -> PendingPage:
    place = f"{name}, page {number}" if scan.page_count > 1 else name
    with naming(place):
        if not 1 <= number <= scan.page_count:
            raise UnreadableError("there is no such page")
        decode = scan.fetch(number - 1)

    def finish() -> Page:
        with naming(place):
            grey, (width, height) = decode()
        return Page(name, number, grey, width, height)

    return finish


@contextmanager
def naming(place: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise ScanError(f"{place}: {error}") from error
    except OSError as error:
        raise ScanError(f"{place}: cannot be read: {error.strerror or error}") from error


@contextmanager
def _open_scan(path: Path) -> Iterator[_Scan]:
    with naming(str(path)):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise UnreadableError("it is a folder with no scans that can be read")
        if not stat.S_ISREG(mode):
            raise UnreadableError("it is not an ordinary file; save the scan to a file first")
        with path.open("rb") as file, closing(_recognise(file)) as scan:
            check_page_count(scan.page_count)
            yield scan


def _recognise(file: BinaryIO) -> _Scan:
    # PDF readers accept the signature anywhere in the first kilobyte.
    head = file.read(1024)
    file.seek(0)
    if not head:
        raise UnreadableError("the file is empty; copy or scan it again")
    if b"%PDF-" in head:
        from inkgrade.pages.pdf import PdfScan

        return PdfScan(file)
    return ImageScan(file)

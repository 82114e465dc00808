"""Picture files to strips that are good enough to match. Each ScanError names its file."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

from inkgrade.errors import ScanError
from inkgrade.iris.code import check_pattern
from inkgrade.iris.eye import find_eye
from inkgrade.pages import Page, count_pages, decode_pages, read_pages
from inkgrade.pages.page import Grey


def read_strip(path: Path) -> Grey:
    if (count := count_pages(path)) != 1:
        raise ScanError(f"{path}: it has {count} pages; give each picture of an eye as a file of its own")
    (page,) = read_pages(path)
    return _strip_of(page)


def decode_strip(file: BinaryIO, name: str) -> Grey:
    (page,) = decode_pages(file, name, [1])
    if isinstance(page, ScanError):
        raise page
    return _strip_of(page)


def _strip_of(page: Page) -> Grey:
    try:
        strip = find_eye(page.grey).strip
        check_pattern(strip)
    except ScanError as error:
        raise ScanError(f"{page.source}: {error}") from error
    return strip

"""Scan files to upright grey pages, one at a time."""

from inkgrade.pages.files import (
    PendingPage,
    count_pages,
    decode_pages,
    fetch_numbered,
    fetch_pages,
    finish_page,
    read_pages,
)
from inkgrade.pages.finding import find_scans, natural_key
from inkgrade.pages.page import Page

__all__ = [
    "Page",
    "PendingPage",
    "count_pages",
    "decode_pages",
    "fetch_numbered",
    "fetch_pages",
    "find_scans",
    "finish_page",
    "natural_key",
    "read_pages",
]

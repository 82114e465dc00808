"""Scan files to upright grey pages, one at a time."""

from inkgrade.pages.files import PendingPage, count_pages, decode_pages, fetch_pages, read_pages
from inkgrade.pages.finding import find_scans, natural_key
from inkgrade.pages.page import Page

__all__ = [
    "Page",
    "PendingPage",
    "count_pages",
    "decode_pages",
    "fetch_pages",
    "find_scans",
    "natural_key",
    "read_pages",
]

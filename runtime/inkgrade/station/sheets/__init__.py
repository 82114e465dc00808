"""Prints answer booklets from a key. See docs/sheets.md."""

from inkgrade.station.sheets.printing import write_booklets

__all__ = ["write_booklets"]

"""Pages to text: lines, the recognizer and decoding."""

from inkgrade.reading.reader import Reader
from inkgrade.reading.results import Line, PageReading, Word

__all__ = ["Line", "PageReading", "Reader", "Word"]

"""What reading a page yields. Coordinates are in the input's pixels."""

from __future__ import annotations

from dataclasses import dataclass, field

Point = tuple[int, int]


@dataclass(frozen=True)
class Evidence:
    """The recognizer's probabilities over one word, packed. `inkgrade.reading.evidence` reads them."""

    alphabet: tuple[str, ...]
    frames: bytes


@dataclass(frozen=True)
class Word:
    """A run of characters between spaces. A struck-out word has no text."""

    text: str
    confidence: float
    left: int
    right: int
    struck: bool = False
    evidence: Evidence | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Line:
    """`confidence` estimates the share of the line's characters that were read right."""

    text: str
    confidence: float
    polygon: tuple[Point, ...]
    words: tuple[Word, ...]


@dataclass(frozen=True)
class PageReading:
    """The lines of one page in reading order. Pages count from 1."""

    source: str
    page: int
    width: int
    height: int
    lines: tuple[Line, ...]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.text)

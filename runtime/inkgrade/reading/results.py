"""What reading a page yields. Coordinates are in the input's pixels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from inkgrade.reading.turning import turn_points, upright_size

Point = tuple[int, int]


@dataclass(frozen=True)
class Evidence:
    """The recognizer's probabilities over one word, packed. `inkgrade.reading.evidence` reads them."""

    alphabet: tuple[str, ...]
    frames: bytes


@dataclass(frozen=True)
class Word:
    """A run of characters between spaces. A struck-out word has no text.

    `left` and `right` are measured on the page turned upright, since only there do they mean anything.
    """

    text: str
    confidence: float
    left: int
    right: int
    struck: bool = False
    evidence: Evidence | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Line:
    """`confidence` estimates the share of the line's characters that were read right.

    On a booklet's page, `box` counts the boxes from 0, and a line with no words is ink that was not read.
    A line that is `crossed_out` by a long slanting stroke keeps its text, since that may be a teacher's tick.
    """

    text: str
    confidence: float
    polygon: tuple[Point, ...]
    words: tuple[Word, ...]
    box: int | None = None
    crossed_out: bool = False


@dataclass(frozen=True)
class PageReading:
    """The lines of one page in reading order. Pages count from 1.

    `turn` is the degrees by which the page was turned anticlockwise to be read. `code` is a booklet page's.
    """

    source: str
    page: int
    width: int
    height: int
    lines: tuple[Line, ...]
    turn: float = 0.0
    code: str = ""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.text)

    def upright(self) -> PageReading:
        """As though the page had been scanned straight, for working out what stands where."""
        if not self.turn:
            return self
        size = self.width, self.height
        width, height = upright_size(size, self.turn)
        lines = tuple(
            replace(line, polygon=to_polygon(turn_points(line.polygon, self.turn, size, (width, height))))
            for line in self.lines
        )
        return replace(self, width=width, height=height, lines=lines, turn=0.0)

    def from_upright(self, polygon: tuple[Point, ...]) -> tuple[Point, ...]:
        """Takes a polygon on `upright()` back to the input's pixels."""
        if not self.turn:
            return polygon
        size = self.width, self.height
        return to_polygon(turn_points(polygon, -self.turn, upright_size(size, self.turn), size))


def to_polygon(points: np.ndarray) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in np.rint(points).astype(int).tolist())

"""What reading a camera's frames, and checking them, yields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from inkgrade.reading import Line, PageReading

Kind = Literal["wrong_time", "frozen_clock", "jumping_clock", "drifting_clock", "wrong_place", "unread"]


@dataclass(frozen=True)
class FrameReading(PageReading):
    """`page` counts a video's sampled frames from 1. `seconds` is from its start, and None for a still."""

    seconds: float | None = None


@dataclass(frozen=True)
class Finding:
    """A fault that first shows on `page`. The kind `unread` says that a check could not be made."""

    kind: Kind
    page: int
    message: str


def certainty(line: Line) -> float:
    """The probability that every character of the line was read right."""
    return line.confidence ** len(line.text)

"""Checks the time and place printed on one file's frames."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from dataclasses import dataclass

from inkgrade.errors import UsageError
from inkgrade.scene.clock import check_clock
from inkgrade.scene.place import Place
from inkgrade.scene.results import Finding, FrameReading
from inkgrade.scene.stamps import ORDERS


@dataclass(frozen=True)
class Expected:
    """`time` is that of the first frame, in the camera's own zone. `tolerance` is in seconds."""

    time: datetime.datetime | datetime.time | None = None
    place: str | None = None
    tolerance: float = 60.0
    date_order: str | None = None

    def __post_init__(self) -> None:
        if not self.tolerance >= 0:
            raise UsageError("The tolerance must be 0 seconds or more.")
        if self.date_order not in (None, *ORDERS):
            raise UsageError(f"The order of a date must be one of {', '.join(ORDERS)}.")


class Checker:
    """`alphabet` is the reader's, for telling a wrong place from one that it cannot spell."""

    def __init__(self, expected: Expected, alphabet: Iterable[str]) -> None:
        self._expected = expected
        self._place = None if expected.place is None else Place(expected.place, set(alphabet))

    def check(self, frames: Iterable[FrameReading]) -> list[Finding]:
        """In the order of the frames. The pages of a file of stills are each checked alone."""
        expected, read = self._expected, list(frames)
        is_video = any(frame.seconds is not None for frame in read)
        findings: list[Finding] = []
        for group in [read] if is_video else [[frame] for frame in read]:
            findings += check_clock(group, expected.time, expected.tolerance, expected.date_order)
            findings += self._place.check(group) if self._place else []
        return sorted(findings, key=lambda finding: finding.page)

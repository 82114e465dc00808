"""What marking takes and yields, and the marks table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from inkgrade.errors import ScanError
from inkgrade.reading.results import Point, Word
from inkgrade.tables import format_table

Status = Literal["auto", "review", "blank", "teacher"]
COLUMNS = ("script", "question", "mark", "suggested", "max_marks", "status", "confidence", "text", "reason")


@dataclass(frozen=True)
class Region:
    """One line of an answer. `page` counts from 0 through the pages of the whole script."""

    page: int
    polygon: tuple[Point, ...]


@dataclass(frozen=True)
class Answer:
    """What was written for one question. Any `doubt` about it sends it to review.

    `confidence` is in the reading, and `placement` is the probability that this is the whole answer to this
    question. `words` are those of `text`, with struck-out ones in their places; a typed answer has none.
    """

    text: str
    confidence: float = 1.0
    doubt: str = ""
    words: tuple[Word, ...] = ()
    regions: tuple[Region, ...] = ()
    placement: float = 1.0


@dataclass(frozen=True)
class Mark:
    """`mark` is None until it is decided. The review queue takes the highest `priority` first.

    A mark is not `counted` in the total if its section takes the best few and it is not among them.
    """

    question: str
    mark: float | None
    suggested: float
    max_marks: float
    status: Status
    confidence: float
    text: str
    reason: str
    priority: float = 0.0
    counted: bool = True

    def by_teacher(self, mark: float) -> Mark:
        reason = "the teacher's mark"
        return replace(
            self, mark=mark, suggested=mark, status="teacher", confidence=1.0, reason=reason, priority=0.0
        )


@dataclass(frozen=True)
class MarkedScript:
    """`errors` names the files that were refused. A script with no readable file has no marks."""

    script: str
    marks: tuple[Mark, ...]
    errors: tuple[ScanError, ...] = ()

    @property
    def total(self) -> float:
        """The decided marks only: see `pending`."""
        return sum(mark.mark or 0.0 for mark in self.marks if mark.counted)

    @property
    def out_of(self) -> float:
        return sum(mark.max_marks for mark in self.marks if mark.counted)

    @property
    def pending(self) -> int:
        return sum(mark.status == "review" for mark in self.marks)


def is_possible_mark(mark: float, most: float) -> bool:
    return 0 <= mark <= most and mark % 0.5 == 0


def strike_doubt(words: Sequence[Word], crossed_out: bool) -> str:
    """Empty unless the student seems to have withdrawn the answer, or a paragraph of it."""
    if crossed_out:
        return "a long stroke seems to cross out the answer or a part of it"
    struck = any(word.struck for word in words) and not text_of(words)
    return "the answer seems to be struck out" if struck else ""


def text_of(words: Sequence[Word]) -> str:
    return " ".join([word.text for word in words if word.text])


def weighted_mean(pairs: Iterable[tuple[float, float]]) -> float:
    """Of values, each with its weight. For a few of them this is many times as fast as NumPy."""
    products, weights = zip(*((value * weight, weight) for value, weight in pairs), strict=True)
    return float(sum(products) / sum(weights))


def marks_table(scripts: Iterable[MarkedScript]) -> str:
    return format_table(COLUMNS, (_cells(each.script, mark) for each in scripts for mark in each.marks))


def _cells(script: str, mark: Mark) -> list[str]:
    return [
        script,
        mark.question,
        "" if mark.mark is None else f"{mark.mark:g}",
        f"{round(mark.suggested, 4):g}",
        f"{mark.max_marks:g}",
        mark.status,
        f"{mark.confidence:.3f}",
        mark.text,
        mark.reason,
    ]

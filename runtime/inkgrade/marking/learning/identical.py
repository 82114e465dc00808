"""Carries a teacher's marks to identical answers.

The teacher marks the handwriting, not its transcript. A mark that overrules a scanned `C` may only say that
it was really a `B`, so one such mark sends the other `C`s to review, and a second one carries to them.
"""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from inkgrade.marking.learning.deciding import tolerance
from inkgrade.marking.learning.entry import Entry
from inkgrade.marking.results import Mark
from inkgrade.marking.verdict import SURE_TO_AWARD

_TO_CARRY, _TO_QUESTION = 1.0, 0.5
# A few marks that differ on scanned answers are corrections of misreadings.
_MAJORITY = 0.8


@dataclass(frozen=True)
class Precedent:
    """The teacher's marks for one wording. `weight` is how surely they are about that wording."""

    mark: float
    mean: float
    weight: float
    consistent: bool

    @classmethod
    def of(cls, marked: Sequence[tuple[Entry, float]]) -> Precedent:
        marks = [mark for _, mark in marked]
        usual = statistics.median_high(marks)
        slack = tolerance(marked[0][0].scored.max_marks)
        agreeing = [(entry, mark) for entry, mark in marked if abs(mark - usual) <= slack]
        meant = any(entry.typed and abs(mark - usual) > slack for entry, mark in marked)
        consistent = not meant and len(agreeing) >= _MAJORITY * len(marked)
        weight = sum(_weight(*each) for each in (agreeing if consistent else marked))
        return cls(usual, statistics.fmean(marks), weight, consistent)

    def apply(self, entry: Entry) -> Mark | None:
        """None leaves the answer to the other evidence."""
        scored = entry.scored
        if self.weight < _TO_QUESTION:
            return None
        if self.consistent and scored.mark == self.mark:
            return scored
        if not self.consistent:
            reason, suggested = "the teacher gave the same answer different marks", self.mean
        else:
            reason, suggested = f"the teacher gave the same answer {self.mark:g}", self.mark
        if self.consistent and self.weight >= _TO_CARRY and entry.clear:
            sure = 1.0 if entry.typed else SURE_TO_AWARD
            return replace(
                scored, mark=self.mark, suggested=suggested, status="auto", confidence=sure, reason=reason
            )
        reason = f"{reason}; by the key: {scored.reason}"
        return replace(scored, mark=None, suggested=suggested, status="review", confidence=0.5, reason=reason)


def _weight(entry: Entry, mark: float) -> float:
    if not entry.clear:
        return 0.25 * entry.whole
    overrules = entry.scored.mark not in (None, mark)
    return 0.5 if overrules and entry.could_be_misread else 1.0

"""What the teacher would give an answer unlike any marked so far, from the marks on all the questions."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from inkgrade.marking.learning.deciding import Estimate, tolerance
from inkgrade.marking.learning.entry import Entry
from inkgrade.marking.learning.lessons import Lessons
from inkgrade.marking.learning.regression import Trend
from inkgrade.marking.results import Mark
from inkgrade.marking.text import contradiction, word_for_word

# Nothing is decided from fewer distinct marked answers than this, to the question and in the exam.
_FEWEST_IN_QUESTION, _FEWEST_IN_EXAM = 4, 12
_FEWEST_TO_COMPROMISE = 10
# The spread is scaled by the errors made on the teacher's own marks, from a start that is wide on purpose.
_FIRST_SCALE, _FIRST_SCALE_WEIGHT, _EXAM_SCALE_WEIGHT = 2.0, 6, 20
# How far beyond the scorer's shares for the marked answers the trend is trusted.
_REACH = 0.1
_STANDING_PRIOR = 0.25
_MOSTLY = 0.8


class Forecast:
    """`standing` is each script's share of the marks on choices and numbers."""

    def __init__(self, taught: Sequence[Lessons], standing: Mapping[str, float], sure: float) -> None:
        self._standing, self._sure = standing, sure
        fitted = [lessons for lessons in taught if lessons.fit]
        self._trend = Trend.shared_by(lessons.fit for lessons in fitted if lessons.fit)
        self._predictions: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._surprises: dict[str, float] = {}
        self._seen = sum(len(lessons.marked) for lessons in fitted)
        self._usual_standing = statistics.fmean(standing.values()) if standing else 0.0
        covariance, precision = 0.0, 1 / _STANDING_PRIOR
        for lessons in fitted:
            mean, variance = (part[lessons.marked] for part in self._predict(lessons))
            errors = lessons.shares - mean.clip(0, 1)
            self._surprises[lessons.question.name] = float((errors**2 / variance).sum())
            at, leads = lessons.standing_at, lessons.standings - self._usual_standing
            covariance += leads @ (errors / variance)[at]
            precision += leads**2 @ (1 / variance[at])
        self._standing_slope = float(max(covariance / precision, 0.0))
        surprise = sum(self._surprises.values()) + _FIRST_SCALE * _FIRST_SCALE_WEIGHT
        self._scale = surprise / (self._seen + _FIRST_SCALE_WEIGHT)
        whole, count = sum(each.whole_marks for each in fitted), sum(each.count for each in fitted)
        self._steps = (1.0, 0.5) if whole >= _MOSTLY * count else (0.5,)
        self._missed = _earned_when_not_found(taught)

    def mark(self, script: str, entry: Entry, lessons: Lessons) -> Mark:
        scored, question = entry.scored, lessons.question
        if not entry.wording:
            if scored.status != "review" or lessons.usual_share is None:
                return scored
            share = lessons.usual_share * (1.0 if question.type == "manual" else self._missed)
            return replace(scored, suggested=round(share * question.marks, 6))
        if not lessons.fit or (scored.status == "auto" and self._stands(entry, lessons)):
            return scored
        index = lessons.answers.index[entry.wording]
        estimate = self._estimate(lessons, index)
        reason = f"the teacher's marks suggest {estimate.suggested:.1f}; by the key: {scored.reason}"
        if scored.mark is not None:
            allowed = max(tolerance(question.marks), abs(scored.suggested - scored.mark)) + 0.25
            if abs(estimate.suggested - scored.mark) <= allowed:
                return replace(scored, suggested=estimate.suggested)
        else:
            # A half mark from a teacher who gives whole ones is a compromise: not for a weak answer,
            # nor while a few more marks might settle the matter.
            settled = estimate.mean > question.marks / 2 and len(lessons.marked) >= _FEWEST_TO_COMPROMISE
            steps = self._steps if settled else self._steps[:1]
            choices = ((mark, estimate.agreement(mark)) for mark in map(estimate.nearest, steps))
            mark, sure = next((choice for choice in choices if choice[1] >= self._sure), (None, 0.0))
            if mark is not None and self._may_decide(entry, lessons):
                decided = replace(scored, mark=mark, status="auto", confidence=sure, reason=reason)
                return replace(decided, suggested=estimate.suggested)
        lead = self._standing.get(script, self._usual_standing) - self._usual_standing
        shifted = replace(estimate, mean=estimate.mean + self._standing_slope * lead * question.marks)
        confidence = estimate.agreement(estimate.nearest(0.5)) * (1.0 if entry.clear else 0.5)
        return replace(
            scored,
            mark=None,
            suggested=round(shifted.suggested, 6),
            status="review",
            confidence=min(confidence, self._sure) if lessons.marked else scored.confidence,
            reason=scored.reason if scored.mark is None else reason,
        )

    def _stands(self, entry: Entry, lessons: Lessons) -> bool:
        """The key's own words are right, and other questions' marks are too weak to reopen a decided row."""
        text = entry.scored.text
        return not lessons.marked or any(word_for_word(text, answer) for answer in lessons.question.answers)

    def _may_decide(self, entry: Entry, lessons: Lessons) -> bool:
        if len(lessons.marked) < _FEWEST_IN_QUESTION or self._seen < _FEWEST_IN_EXAM:
            return False
        known = lessons.answers.shares[lessons.marked]
        familiar = known.min() - _REACH <= entry.share <= known.max() + _REACH
        suspect = all(contradiction(entry.scored.text, answer) for answer in lessons.question.answers)
        return entry.clear and not suspect and bool(familiar)

    def _estimate(self, lessons: Lessons, index: int) -> Estimate:
        mean, variance = (float(part[index]) for part in self._predict(lessons))
        surprise = self._surprises.get(lessons.question.name, 0.0) + self._scale * _EXAM_SCALE_WEIGHT
        scale = surprise / (len(lessons.marked) + _EXAM_SCALE_WEIGHT)
        most = lessons.question.marks
        return Estimate(round(mean * most, 6), math.sqrt(variance * scale) * most, most)

    def _predict(self, lessons: Lessons) -> tuple[np.ndarray, np.ndarray]:
        if (name := lessons.question.name) not in self._predictions:
            assert lessons.fit
            self._predictions[name] = lessons.fit.predict(self._trend)
        return self._predictions[name]


def _earned_when_not_found(taught: Sequence[Lessons]) -> float:
    """What answers that were not found have earned, against the others to their questions."""
    usual = sum((lessons.usual_share or 0.0) * len(lessons.missed) for lessons in taught)
    return min(sum(sum(lessons.missed) for lessons in taught) / (usual + 1), 1.0)

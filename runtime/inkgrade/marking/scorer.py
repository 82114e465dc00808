"""Decides answers. A wrong mark harms a student, so anything short of sure goes to review."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.errors import UsageError
from inkgrade.marking.choices import mark_choice
from inkgrade.marking.key import Question
from inkgrade.marking.numeric import mark_number
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.spotting import Spotter
from inkgrade.marking.verdict import Verdict

if TYPE_CHECKING:
    import numpy as np

    from inkgrade.marking.written.judge import Judgement, WrittenScorer

METHODS = ("points", "cosine")


@dataclass(frozen=True)
class Scored:
    """A written answer that the encoder saw also has its unit `embedding` and its `features`."""

    mark: Mark
    embedding: np.ndarray | None = None
    features: np.ndarray | None = None


class Scorer:
    """`method` is one of `METHODS`. `caution` divides the chance of error that a final mark may carry."""

    def __init__(
        self,
        models: str | Path | None = None,
        backend: str = "auto",
        *,
        method: str = METHODS[0],
        caution: float = 1.0,
    ) -> None:
        if method not in METHODS:
            raise UsageError(f"The scorer must be one of {', '.join(METHODS)}, but is '{method}'")
        if not 0 <= caution < math.inf:
            raise UsageError(f"The caution must be a number from 0 upwards, but is {caution}")
        self.caution = caution
        self._models, self._backend, self._method = models, backend, method
        self._written: WrittenScorer | None = None
        self._spotter = Spotter(models)

    @property
    def written(self) -> WrittenScorer:
        """Opened on first use: a paper of choices and numbers never needs the encoder."""
        if self._written is None:
            from inkgrade.marking.written.judge import WrittenScorer

            self._written = WrittenScorer(self._models, self._backend, self._method)
        return self._written

    def score(self, answers: Sequence[tuple[Question, Answer]]) -> list[Scored]:
        """A few hundred answers in one call are much faster than one at a time, with the same results."""
        marks = [self._by_rule(question, answer) for question, answer in answers]
        left = [pair for pair, mark in zip(answers, marks, strict=True) if mark is None]
        judged = iter(self._judge(left) if left else ())
        scored = []
        for (question, answer), mark in zip(answers, marks, strict=True):
            if mark is None:
                each = next(judged)
                if self.written.calibration is None:
                    reason = f"{each.verdict.reason}; the bundle has no calibration, so it only suggests"
                    each = replace(each, verdict=replace(each.verdict, reason=reason, needs=None))
                scored.append(
                    Scored(self._decide(question, answer, each.verdict), each.embedding, each.features)
                )
            else:
                scored.append(Scored(mark))
        return scored

    def is_final(self, confidence: float, needs: float) -> bool:
        """`needs` is the confidence that is enough at a caution of 1."""
        return (1 - confidence) * self.caution <= 1 - needs

    def close(self) -> None:
        if self._written is not None:
            self._written.close()
        self._written = None

    def _judge(self, answers: Sequence[tuple[Question, Answer]]) -> list[Judgement]:
        """Judges what was really written, which may differ from the transcript."""
        if self._method == "cosine":
            return self.written.judge(answers)
        spotted = [self._spotter.spot(question, answer) for question, answer in answers]
        judged = self.written.judge(
            [(pair[0], each.answer) for pair, each in zip(answers, spotted, strict=True)]
        )
        return [
            replace(one, verdict=each.settle(one.verdict)) for one, each in zip(judged, spotted, strict=True)
        ]

    def _by_rule(self, question: Question, answer: Answer) -> Mark | None:
        name, most, text = question.name, question.marks, answer.text
        if question.type == "manual":
            reason = "the key leaves this question to the teacher"
            return Mark(name, None, 0.0, most, "review", 0.0, text, reason)
        if not text:
            if answer.doubt:
                return Mark(name, None, 0.0, most, "review", 0.0, "", answer.doubt)
            return Mark(name, 0.0, 0.0, most, "blank", answer.confidence, "", "not attempted")
        verdict = mark_choice(question, answer) or mark_number(question, answer)
        return None if verdict is None else self._decide(question, answer, verdict)

    def _decide(self, question: Question, answer: Answer, verdict: Verdict) -> Mark:
        name, most, text = question.name, question.marks, answer.text
        suggested = verdict.share * most
        reading = answer.confidence if verdict.reading is None else verdict.reading
        sure = reading * answer.placement * verdict.scoring
        if verdict.needs is None:
            sure, weakest = sure * abs(verdict.share - 0.5), ""
        elif answer.doubt:
            sure, weakest = sure / 2, ""
        elif self.is_final(sure, verdict.needs):
            mark = round(2 * (suggested if verdict.mark is None else verdict.mark)) / 2
            return Mark(name, mark, suggested, most, "auto", sure, text, verdict.reason)
        else:
            _, weakest = min(
                (reading, "the writing was not read clearly"),
                (answer.placement, "it may not be the whole answer to this question"),
                (verdict.scoring, "the mark is uncertain"),
            )
        reason = "; ".join(filter(None, (verdict.reason, answer.doubt, weakest)))
        return Mark(name, None, suggested, most, "review", sure, text, reason)

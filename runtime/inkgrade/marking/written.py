"""Judges written answers against the key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inkgrade.bundle import Bundle
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.key import Question
from inkgrade.marking.results import Answer
from inkgrade.marking.text import contradiction, trigram_overlap, word_for_word
from inkgrade.marking.verdict import SURE_TO_AWARD, Verdict

# Agreeing with several words of the key is itself evidence that they were read right.
_SURE_OF_SENTENCE = 0.6
# The relatedness at which the suggestion leaves zero, and at which it reaches full marks.
_UNRELATED, _EQUIVALENT = 0.1, 0.7


@dataclass(frozen=True)
class Judgement:
    """`features` are numbers from about 0 to 1 that say how the answer compares with the key."""

    verdict: Verdict
    embedding: np.ndarray
    features: np.ndarray


class WrittenScorer:
    def __init__(self, models: str | Path | None, backend: str, method: str) -> None:
        self.encoder = Encoder(Bundle.open(models), backend)
        self._method = method
        self._accepted: dict[Question, np.ndarray] = {}

    def judge(self, answers: Sequence[tuple[Question, Answer]]) -> list[Judgement]:
        vectors = self.encoder.encode([answer.text for _, answer in answers])
        return [self._judge(q, answer.text, v) for (q, answer), v in zip(answers, vectors, strict=True)]

    def close(self) -> None:
        self.encoder.close()

    def _judge(self, question: Question, text: str, vector: np.ndarray) -> Judgement:
        if question not in self._accepted:
            self._accepted[question] = self.encoder.encode(question.answers)
        cosines = (self._accepted[question] @ vector).clip(0, 1).tolist()
        cosine, closest = max(zip(cosines, question.answers, strict=True))
        overlap = trigram_overlap(text, closest)
        share = min(max(((cosine + overlap) / 2 - _UNRELATED) / (_EQUIVALENT - _UNRELATED), 0.0), 1.0)
        if self._method == "cosine":
            verdict = Verdict(cosine, f"cosine {cosine:.2f} with the key", _SURE_OF_SENTENCE)
        elif any(word_for_word(text, answer) for answer in question.answers):
            needs = _SURE_OF_SENTENCE if len(text.split()) > 3 else SURE_TO_AWARD
            verdict = Verdict(1.0, "matches the key", needs)
        elif conflict := contradiction(text, closest):
            verdict = Verdict(share / 2, conflict)
        else:
            verdict = Verdict(share, "worded differently from the key")
        return Judgement(verdict, vector, np.array([cosine, overlap], np.float32))

"""Turns the comparisons of a written answer into a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from inkgrade.bundle import Bundle
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.key import Question
from inkgrade.marking.language.lexicon import Lexicon
from inkgrade.marking.relatedness import Rarity
from inkgrade.marking.results import Answer
from inkgrade.marking.text import word_for_word
from inkgrade.marking.verdict import SURE_TO_AWARD, Verdict
from inkgrade.marking.written.calibration import Calibration
from inkgrade.marking.written.comparison import Comparison
from inkgrade.marking.written.examiner import Examiner
from inkgrade.marking.written.reasons import reason

# Teachers disagree among themselves on written answers, so less is asked than of a choice.
SURE_OF_FULL_MARKS, SURE_OF_LESS = 0.8, 0.85
# A free answer has this many words of its own. They hold the calibration's confidence down, though they
# seldom undo the points made; and they may well be a right answer that the key does not list.
_FREE_WORDS, _FREE_WORDS_IF_LONG, _LONG = 8, 4, 15
SURE_OF_FREE_FULL_MARKS, SURE_OF_FREE_LESS = 0.55, 0.93
# Agreeing with several words of the key is itself evidence that they were read right.
_SURE_OF_SENTENCE = 0.6
# The chance that a misreading in an answer that has all the key's points hides something that undoes them.
_HIDDEN_ERROR = 0.3
_ANSWERS_AT_ONCE = 512


@dataclass(frozen=True)
class Judgement:
    """`features` are numbers from about 0 to 1 that say how the answer compares with the key."""

    verdict: Verdict
    embedding: np.ndarray
    features: np.ndarray


class WrittenScorer:
    def __init__(self, models: str | Path | None, backend: str, method: str) -> None:
        bundle = Bundle.open(models)
        model = bundle.model("encoder")
        self.calibration = Calibration.of(model)
        lexicon = Lexicon.from_bytes(model.read("lexicon")) if "lexicon" in model.files else Lexicon()
        self.encoder = Encoder(bundle, backend)
        self._examiner = Examiner(self.encoder, lexicon, Rarity.of(model))
        self._method = method

    def judge(self, answers: Sequence[tuple[Question, Answer]]) -> list[Judgement]:
        distinct = list(dict.fromkeys((question, answer.text) for question, answer in answers))
        known: dict[tuple[Question, str], Judgement] = {}
        for start in range(0, len(distinct), _ANSWERS_AT_ONCE):
            some = distinct[start : start + _ANSWERS_AT_ONCE]
            known.update(zip(some, self._judge_texts(some), strict=True))
        return [_as_read(known[question, answer.text], question, answer) for question, answer in answers]

    def close(self) -> None:
        self.encoder.close()

    def _judge_texts(self, answers: Sequence[tuple[Question, str]]) -> list[Judgement]:
        vectors = self.encoder.encode([text for _, text in answers])
        examined = self._examiner.examine(answers, vectors)
        soundness = self.calibration.soundness(vectors) if self.calibration else np.ones(len(answers))
        judgements = []
        for (question, text), vector, comparisons, sound in zip(
            answers, vectors, examined, soundness, strict=True
        ):
            cosine = min(max(0.0, *(each.evidence["cosine"] for each in comparisons)), 1.0)
            if self._method == "cosine":
                best, verdict = comparisons[0], Verdict(cosine, f"cosine {cosine:.2f} with the key", 0.0)
            elif self.calibration is None:
                shares = [_uncalibrated_share(each) for each in comparisons]
                best = comparisons[_deciding(comparisons, shares)]
                verdict = Verdict(_uncalibrated_share(best), reason(best))
            else:
                outputs = self.calibration.predict([each.evidence for each in comparisons])
                best, verdict = _verdict(question, comparisons, outputs, float(sound))
            if self._method != "cosine" and any(word_for_word(text, each) for each in question.answers):
                needs = _SURE_OF_SENTENCE if len(text.split()) > 3 else SURE_TO_AWARD
                verdict = Verdict(1.0, "matches the key", needs)
            features = np.array(
                [cosine, *(best.evidence[name] for name in ("overlap", "coverage"))], np.float32
            )
            judgements.append(Judgement(verdict, vector, features))
        return judgements


def _uncalibrated_share(comparison: Comparison) -> float:
    if comparison.copied or comparison.evidence["any wrong"]:
        return comparison.share
    return (comparison.share + min(max(comparison.evidence["cosine"], 0.0), 1.0)) / 2


def _deciding(comparisons: Sequence[Comparison], shares: Sequence[float]) -> int:
    """The place of the accepted answer to mark by: the one that gives the greatest share.

    One that is matched by half at most gives way to one that is contradicted.
    """
    places = range(len(comparisons))
    if any(each.evidence["any wrong"] for each in comparisons):
        telling = (each.evidence["any wrong"] or each.share > 0.5 for each in comparisons)
        return max(compress(places, telling), key=shares.__getitem__)
    return max(places, key=shares.__getitem__)


def _verdict(
    question: Question, comparisons: list[Comparison], outputs: np.ndarray, sound: float
) -> tuple[Comparison, Verdict]:
    """The likeliest of the marks that the findings can justify to the teacher."""
    place = _deciding(comparisons, outputs[:, 0].tolist())
    best = comparisons[place]
    share, zero, full, by_points = outputs[place].tolist()
    choices = {round(2 * best.share * question.marks) / 2: by_points}
    wrong = best.evidence["any wrong"]
    if wrong and question.marks <= 1 and not question.points:
        choices = {0.0: zero}  # One mark is for one fact.
    elif best.evidence["found"] == 0:
        choices[0.0] = zero
    # A key may hold more than was asked for, but points that the teacher listed are all meant.
    free = best.own_words >= (_FREE_WORDS_IF_LONG if best.words >= _LONG else _FREE_WORDS)
    if not wrong and best.share >= (1 if question.points else 0.25 if free else 0.5):
        choices[question.marks] = full
    mark = max(choices, key=choices.__getitem__)
    scoring, text = choices[mark], reason(best)
    if mark < question.marks:
        scoring = min(scoring, 1 - float(np.delete(outputs[:, 2], place).max(initial=0)))
        # The points that were found in another accepted answer may be earned after all.
        if wrong and any(each.evidence["found"] and each.share > best.share for each in comparisons):
            scoring = min(scoring, 0.5)
    if best.doubt and (mark or not (best.copied or wrong)):
        return best, Verdict(min(share, 0.5), text)
    # Words that are all in the key, the prompt or the dictionary are not a garbled reading.
    sound = sound if best.evidence["extra unknown"] else 1.0
    if sound < 0.5:
        text += "; the text looks garbled"
    if mark == question.marks:
        needs = SURE_OF_FREE_FULL_MARKS if free else SURE_OF_FULL_MARKS
    else:
        needs = SURE_OF_FREE_LESS if free else SURE_OF_LESS
    return best, Verdict(share, text, needs, sound, mark, scoring)


def _as_read(judgement: Judgement, question: Question, answer: Answer) -> Judgement:
    """Joins the validating head's view of the text with the recognizer's own confidence."""
    verdict = judgement.verdict
    if verdict.reading is None:
        return judgement
    reading = verdict.reading * answer.confidence
    if verdict.mark == question.marks:
        reading = 1 - _HIDDEN_ERROR * (1 - reading)
    return replace(judgement, verdict=replace(verdict, reading=reading))

"""Decides one answer. A wrong mark harms a student, so anything short of certain goes to review."""

from __future__ import annotations

from collections.abc import Callable

from inkgrade.marking.choices import mark_choice
from inkgrade.marking.key import Question
from inkgrade.marking.numeric import mark_number
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.text import contradiction, word_for_word
from inkgrade.marking.verdict import SURE_TO_AWARD, Verdict

Nearest = Callable[[str, tuple[str, ...]], tuple[float, str]]

# Agreeing with several words of the key is itself evidence that they were read right.
_SURE_OF_SENTENCE = 0.6
# The relatedness at which the suggestion leaves zero, and at which it reaches full marks.
_UNRELATED, _EQUIVALENT = 0.1, 0.7


def score(question: Question, answer: Answer, nearest: Nearest) -> Mark:
    name, most, text = question.name, question.marks, answer.text
    if question.type == "manual":
        return Mark(name, None, 0.0, most, "review", 0.0, text, "the key leaves this question to the teacher")
    if not text:
        if answer.doubt:
            return Mark(name, None, 0.0, most, "review", 0.0, "", answer.doubt)
        return Mark(name, 0.0, 0.0, most, "blank", answer.confidence, "", "not attempted")
    verdict = mark_choice(question, answer) or mark_number(question, answer) or _text(question, text, nearest)
    suggested = verdict.share * most
    sure = (answer.confidence if verdict.reading is None else verdict.reading) * answer.placement
    if verdict.needs is not None and sure >= verdict.needs and not answer.doubt:
        return Mark(name, suggested, suggested, most, "auto", sure, text, verdict.reason)
    unclear = verdict.needs is not None and sure < verdict.needs
    reasons = (verdict.reason, answer.doubt, "the writing was not read clearly" if unclear else "")
    confidence = sure * abs(verdict.share - 0.5)
    return Mark(name, None, suggested, most, "review", confidence, text, "; ".join(filter(None, reasons)))


def _text(question: Question, text: str, nearest: Nearest) -> Verdict:
    if any(word_for_word(text, answer) for answer in question.answers):
        return Verdict(1.0, "matches the key", _SURE_OF_SENTENCE if len(text.split()) > 3 else SURE_TO_AWARD)
    if question.prompt and word_for_word(text, question.prompt):
        return Verdict(0.0, "repeats the question")
    related, closest = nearest(text, question.answers)
    share = min(max((related - _UNRELATED) / (_EQUIVALENT - _UNRELATED), 0.0), 1.0)
    if conflict := contradiction(text, closest):
        return Verdict(share / 2, conflict)
    return Verdict(share, "worded differently from the key")

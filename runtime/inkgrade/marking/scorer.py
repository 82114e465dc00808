"""Decides one answer. A wrong mark harms a student, so anything short of certain goes to review."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from inkgrade.marking.key import Question
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.text import OPTION_FAMILIES, as_number, as_option, contradiction, word_for_word

Nearest = Callable[[str, tuple[str, ...]], tuple[float, str]]

# A misread letter or question number can pass for the key's option at high confidence. A zero needs more.
_SURE_TO_AWARD = 0.97
_SURE_TO_REFUSE = 0.99
# Agreeing with several words of the key is itself evidence that they were read right.
_SURE_OF_SENTENCE = 0.6
# The relatedness at which the suggestion leaves zero, and at which it reaches full marks.
_UNRELATED, _EQUIVALENT = 0.1, 0.7


@dataclass(frozen=True)
class _Verdict:
    """`needs` is the reading confidence at which the share of the marks is final; None is never."""

    share: float
    reason: str
    needs: float | None = None


def score(question: Question, answer: Answer, nearest: Nearest) -> Mark:
    name, most, text = question.name, question.marks, answer.text
    if question.type == "manual":
        return Mark(name, None, 0.0, most, "review", 0.0, text, "the key leaves this question to the teacher")
    if not text:
        if answer.doubt:
            return Mark(name, None, 0.0, most, "review", 0.0, "", answer.doubt)
        return Mark(name, 0.0, 0.0, most, "blank", answer.confidence, "", "not attempted")
    verdict = _choice(question, text) or _number(question, text) or _text(question, text, nearest)
    suggested = verdict.share * most
    if verdict.needs is not None and answer.confidence >= verdict.needs and not answer.doubt:
        return Mark(name, suggested, suggested, most, "auto", answer.confidence, text, verdict.reason)
    unclear = verdict.needs is not None and answer.confidence < verdict.needs
    reasons = (verdict.reason, answer.doubt, "the writing was not read clearly" if unclear else "")
    confidence = answer.confidence * abs(verdict.share - 0.5)
    return Mark(name, None, suggested, most, "review", confidence, text, "; ".join(filter(None, reasons)))


def _choice(question: Question, text: str) -> _Verdict | None:
    accepted = [_opening_option(answer) for answer in question.answers]
    if question.type != "choice" or not all(accepted):
        return None
    option = as_option(text)
    if option in accepted:
        return _Verdict(1.0, "the option in the key", _SURE_TO_AWARD)
    if any(option in family and accepted[0] in family for family in map(set, OPTION_FAMILIES)):
        return _Verdict(0.0, "not the option in the key", _SURE_TO_REFUSE)
    if any(word_for_word(text, answer) for answer in question.answers):
        return _Verdict(1.0, "matches the key", _SURE_TO_AWARD)
    return _Verdict(float(_opening_option(text) in accepted), "not a single clear option")


def _opening_option(text: str) -> str | None:
    """The `B` of `B` or `B) Paris`, but not of `B, C`."""
    words = text.split()
    options = [option for word in words if (option := as_option(word.rstrip(",")))]
    return as_option(text) or (as_option(words[0]) if len(options) == 1 else None)


def _number(question: Question, text: str) -> _Verdict | None:
    accepted = [number for answer in question.answers if (number := as_number(answer)) is not None]
    if question.type != "number" or not accepted:
        return None
    number = as_number(text)
    if number in accepted or any(word_for_word(text, answer) for answer in question.answers):
        return _Verdict(1.0, "the number in the key", _SURE_TO_AWARD)
    if number is None:
        mentioned = any(as_number(word) in accepted for word in text.replace("=", " ").split())
        return _Verdict(float(mentioned), "not a single clear number")
    rounded = any(value.denominator > 1 or number.denominator > 1 for value in accepted)
    if rounded and any(abs(number - value) <= abs(value) / 20 for value in accepted):
        return _Verdict(0.5, "close to the number in the key")
    return _Verdict(0.0, "not the number in the key", _SURE_TO_REFUSE)


def _text(question: Question, text: str, nearest: Nearest) -> _Verdict:
    if any(word_for_word(text, answer) for answer in question.answers):
        return _Verdict(
            1.0, "matches the key", _SURE_OF_SENTENCE if len(text.split()) > 3 else _SURE_TO_AWARD
        )
    if question.prompt and word_for_word(text, question.prompt):
        return _Verdict(0.0, "repeats the question")
    related, closest = nearest(text, question.answers)
    share = min(max((related - _UNRELATED) / (_EQUIVALENT - _UNRELATED), 0.0), 1.0)
    if conflict := contradiction(text, closest):
        return _Verdict(share / 2, conflict)
    return _Verdict(share, "worded differently from the key")

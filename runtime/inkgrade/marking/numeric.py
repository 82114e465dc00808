"""Marks a number."""

from __future__ import annotations

from inkgrade.marking.key import Question
from inkgrade.marking.quantities import as_number
from inkgrade.marking.results import Answer
from inkgrade.marking.text import word_for_word
from inkgrade.marking.verdict import SURE_TO_AWARD, SURE_TO_REFUSE, Verdict


def mark_number(question: Question, answer: Answer) -> Verdict | None:
    text = answer.text
    accepted = [number for answer in question.answers if (number := as_number(answer)) is not None]
    if question.type != "number" or not accepted:
        return None
    number = as_number(text)
    if number in accepted or any(word_for_word(text, answer) for answer in question.answers):
        return Verdict(1.0, "the number in the key", SURE_TO_AWARD)
    if number is None:
        mentioned = any(as_number(word) in accepted for word in text.replace("=", " ").split())
        return Verdict(float(mentioned), "not a single clear number")
    rounded = any(value.denominator > 1 or number.denominator > 1 for value in accepted)
    if rounded and any(abs(number - value) <= abs(value) / 20 for value in accepted):
        return Verdict(0.5, "close to the number in the key")
    return Verdict(0.0, "not the number in the key", SURE_TO_REFUSE)

"""Marks a number."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from inkgrade.marking.key import Question
from inkgrade.marking.quantities import Quantity, expected_quantity, quantities
from inkgrade.marking.results import Answer
from inkgrade.marking.text import normalize, word_for_word
from inkgrade.marking.units import as_unit
from inkgrade.marking.verdict import SURE_TO_AWARD, SURE_TO_REFUSE, Verdict
from inkgrade.reading.evidence import log_likelihoods
from inkgrade.reading.results import Word

# Words and signs beside a number that change what it says.
_QUALIFIED = re.compile(
    r"\b(?:not?|never|or|less|more|than|before|after|above|below|over|under|minus|negative|half|twice|root|pi"
    r"|hundreds?|thousands?|lakhs?|crores?|millions?|billions?|dozens?|k|bce?|b\.c|squared?|cubed?)\b|n['’]t\b"
    r"|కాదు|లేదు|కావు|లేదా|కంటే|కన్నా|ముందు|తర్వాత|తరువాత|వందల|వేల|లక్ష|కోట్ల|పూ|[<>≠≤≥√π^²³±!?]|(?<!\S)-$"
)
_CLOSE = Fraction(1, 20)
_TELUGU_DIGITS = str.maketrans("0123456789", "౦౧౨౩౪౫౬౭౮౯")
# The recognizer is surer than it should be, so its log-likelihoods are scaled by this.
_TEMPER = 0.8
# The weight of its belief that the writing is no number at all.
_OTHER = 0.01


def mark_number(question: Question, answer: Answer) -> Verdict | None:
    """None leaves the answer to the rules for text: the key or the answer has its number in words."""
    expected = [each for each in map(expected_quantity, question.answers) if each is not None]
    if question.type != "number" or not expected:
        return None
    # Working ends in its result.
    working, _, result = answer.text.rpartition("=")
    found = quantities(result)
    if len(found) > 1:
        given = {each.value for each in quantities(question.prompt)} - {each.value for each in expected}
        found = [each for each in found if each.value not in given]
    if not found and not answer.words and not working:
        return None
    if len(found) != 1:
        if any(word_for_word(answer.text, each) for each in question.answers):
            return Verdict(1.0, "matches the key", SURE_TO_AWARD)
        if not found and len(result) > 3:
            return None
        mentioned = any(_agrees(one, each) for one in found for each in expected)
        return Verdict(mentioned / 2, "not a single clear number")

    (written,) = found
    verdict = max((_compare(written, each) for each in expected), key=lambda each: each.share)
    beside, in_key = (
        f"{written.rest} {written.before}",
        " ".join(f"{each.rest} {each.before}" for each in expected),
    )
    hedged = re.search(r"\bor\b|లేదా", normalize(working))
    if hedged or set(_QUALIFIED.findall(beside)) - set(_QUALIFIED.findall(in_key)):
        return Verdict(verdict.share / 2, "the words beside the number may change its meaning")
    if verdict.share == 0 and question.marks > 1 and any(character.isdigit() for character in working):
        return Verdict(0.0, f"{verdict.reason}, but the working may earn marks")
    if verdict.needs is None:
        return verdict
    return replace(verdict, reading=_reading(answer, written, expected, verdict.share > 0))


def _agrees(written: Quantity, expected: Quantity) -> bool:
    value = written.in_unit_of(expected)
    return value is not None and abs(value - expected.value) <= expected.tolerance


def _compare(written: Quantity, expected: Quantity) -> Verdict:
    percent = as_unit("%")
    if _agrees(written, expected):
        if expected.unit and not written.unit:
            return Verdict(0.75, "the number in the key, but not its unit")
        if (written.unit == percent and not expected.unit) or (
            expected.rest and written.rest != expected.rest
        ):
            return Verdict(0.75, "the number in the key, but its unit differs")
        if written.rest and not expected.unit and not written.unit and re.fullmatch(r"[a-z]", written.rest):
            return Verdict(0.75, "the number in the key, with a letter after it")
        return Verdict(1.0, "the number in the key", SURE_TO_AWARD)
    value = written.in_unit_of(expected)
    if abs(written.value - expected.value) <= expected.tolerance:
        return Verdict(0.25, "the number in the key, but in the wrong unit")
    if value is None or bool(written.unit) != bool(expected.unit):
        ratio = written.value / expected.value if expected.value else Fraction(0)
        if value is None or any(ratio in (scale, 1 / Fraction(scale)) for scale in (60, 100, 1000)):
            return Verdict(0.25, "another number, but it may be in another unit")
    assert value is not None
    rounded = not expected.tolerance and (value.denominator > 1 or expected.value.denominator > 1)
    if rounded and abs(value - expected.value) <= abs(expected.value) * _CLOSE:
        return Verdict(0.5, "close to the number in the key")
    return Verdict(0.0, "not the number in the key", SURE_TO_REFUSE)


def _reading(answer: Answer, written: Quantity, expected: list[Quantity], right: bool) -> float | None:
    """The probability that the digits on the paper earn what the transcript's do."""
    words = _last_number(answer.words, written)
    text = " ".join(word.text for word in words)
    rivals = list(dict.fromkeys([text, *_misreadings(text, expected)]))
    scores = log_likelihoods(words, rivals)
    if scores is None:
        return None
    weights = np.exp(_TEMPER * scores)
    other = _OTHER * max(1 - float(np.exp(scores).sum()), 0.0)
    same = []
    for rival in rivals:
        found = quantities(rival)
        agrees = len(found) == 1 and any(
            _agrees(replace(written, value=found[0].value), each) for each in expected
        )
        same.append(agrees == right)
    return float(weights[same].sum() / (weights.sum() + other))


def _last_number(words: Sequence[Word], written: Quantity) -> Sequence[Word]:
    """The shortest run of words that spells the number."""
    kept = [word for word in words if not word.struck]
    for length in (1, 2, 3, 4):
        for start in range(len(kept) - length, -1, -1):
            run = kept[start : start + length]
            if [each.value for each in quantities(" ".join(word.text for word in run))] == [written.value]:
                return run
    return []


def _misreadings(text: str, expected: list[Quantity]) -> list[str]:
    """The key's numbers in the place of the written one, and every number one slip away from it."""
    span = re.search(r"-?\d(?:[\d.,/ ]*\d)?", text)
    if span is None:
        return []
    number = normalize(span[0])
    numbers = [f"{float(each.value):.12g}" for each in expected] + [str(each.value) for each in expected]
    for at in range(len(number) + 1):
        numbers += [
            number[:at] + new + number[at + cut :] for new in ("", *"0123456789.-/") for cut in (0, 1)
        ]
    if not span[0].isascii():
        numbers = [each.translate(_TELUGU_DIGITS) for each in numbers]
    return [text[: span.start()] + each + text[span.end() :] for each in numbers if each[-1:].isdigit()]

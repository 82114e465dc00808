"""Marks a number."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from inkgrade.marking.key import Question
from inkgrade.marking.quantities import Quantity, as_number, expected_quantity, quantities
from inkgrade.marking.results import Answer
from inkgrade.marking.text import TO_TELUGU_DIGITS, normalize, word_for_word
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
# Students write the right number more often than any one of its neighbours, by at least these odds.
_RIGHT_ODDS = 8.0
# The longest writing, and the least log-likelihood, at which a transcript that is no number may still be one.
_LONGEST, _LEAST_FIT = 12, -4.0
# A lone stroke beside the digits is more often a 1 than a slip of the pen.
_STROKE, _STRAY_STROKE = re.compile(r"^[/(lI](?=\d+$)|(?<=\d)[/)lI]$"), 0.2
_SHORT_WORDS = {"is", "in", "of", "on", "at", "by", "to", "లో", ".", ",", ":"}
_JUNK = re.compile(r"[^\d.,]")
# The weight of the recognizer's belief that the writing is no number at all.
_OTHER = 0.01


def mark_number(question: Question, answer: Answer) -> Verdict | None:
    """None leaves the answer to the rules for text: the key or the answer has its number in words."""
    expected = [each for each in map(expected_quantity, question.answers) if each is not None]
    if question.type != "number" or not expected:
        return None
    # Working ends in its result.
    working, _, result = answer.text.rpartition("=")
    found = quantities(result)
    mended = None if working or as_number(result) is not None else _bare_number(answer.words)
    if mended is not None:
        parted = len(found) > 1
        found = [Quantity(mended)]
        if parted and not any(_agrees(found[0], each) for each in expected):
            return Verdict(0.0, "not a single clear number")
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
    if verdict.share == 0 and answer.words and _has_scrap(written):
        return Verdict(0.0, f"{verdict.reason}, but the marks beside it may be more digits")
    if verdict.needs is None:
        return verdict
    kept = [word for word in answer.words if not word.struck]
    words = kept if mended is not None else _number_words(kept, written)
    return replace(verdict, reading=_reading(words, written, expected, verdict.share > 0))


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


def _has_scrap(written: Quantity) -> bool:
    """A character or two beside a handwritten number may be misread digits of it."""
    beside = (*written.before.split()[-1:], *written.rest.split()[:1])
    return any(len(word) <= 2 and word not in _SHORT_WORDS for word in beside)


def _bare_number(words: Sequence[Word]) -> Fraction | None:
    """The likeliest number for handwriting such as `180/` or `71 5`, chosen without the key."""
    kept = [word for word in words if not word.struck]
    text = normalize("".join(word.text for word in kept))
    if (
        not 0 < len(text) <= _LONGEST
        or len(_JUNK.findall(text)) > 2
        or any(each.unit for each in quantities(text))
    ):
        return None
    candidates = [each for each in _slips(text) if as_number(each) is not None]
    scores = log_likelihoods(kept, candidates) if candidates else None
    if scores is None or scores.max() < _LEAST_FIT:
        return None
    return as_number(candidates[int(scores.argmax())])


def _reading(words: Sequence[Word], written: Quantity, expected: list[Quantity], right: bool) -> float | None:
    """The probability that the digits on the paper earn what the transcript's do."""
    text = ("" if written.value.denominator == 1 else " ").join(word.text for word in words)
    span = re.search(r"-?\d(?:[\d.,/ ]*\d)?", text)
    if span is None:
        return None
    before, after = text[: span.start()], text[span.end() :]
    keyed = [form for each in expected for form in (f"{float(each.value):.12g}", str(each.value))]
    numbers = dict.fromkeys([*_slips(normalize(span[0])), *keyed])
    digits = {} if span[0].isascii() else TO_TELUGU_DIGITS
    rivals = {
        before + each.translate(digits) + after: as_number(each) for each in numbers if each[-1:].isdigit()
    }
    rivals |= {each: as_number(each) for each in (*_slips(text), *keyed) if each not in rivals}
    readings = [(rival, value, 1.0) for rival, value in rivals.items() if value is not None]
    if (ones := as_number(_STROKE.sub("1", text))) is not None and _STROKE.search(text):
        readings = [
            (rival, value, _STRAY_STROKE if _STROKE.search(rival) else 1.0) for rival, value, _ in readings
        ]
        readings.append((text, ones, 1.0))
    scores = log_likelihoods(words, [rival for rival, _, _ in readings])
    if scores is None:
        return None
    agrees = np.array(
        [any(_agrees(replace(written, value=value), each) for each in expected) for _, value, _ in readings]
    )
    weights = np.exp(scores) * [prior for _, _, prior in readings] * np.where(agrees, _RIGHT_ODDS, 1.0)
    other = _OTHER * max(1 - float(np.exp(scores).sum()), 0.0)
    return float(weights[agrees == right].sum() / (weights.sum() + other))


def _number_words(words: Sequence[Word], written: Quantity) -> Sequence[Word]:
    """The last shortest run of words that spells the number."""
    for length in (1, 2, 3):
        for start in range(len(words) - length, -1, -1):
            run = words[start : start + length]
            if [each.value for each in quantities(" ".join(word.text for word in run))] == [written.value]:
                return run
    return words


def _slips(text: str) -> list[str]:
    """The text, and every text with one character changed to a number's, added or dropped."""
    changes = ("", *"0123456789.-/")
    slips = (
        text[:at] + new + text[at + cut :] for at in range(len(text) + 1) for new in changes for cut in (0, 1)
    )
    return list(dict.fromkeys([text, *slips]))

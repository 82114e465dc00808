"""Question numbers as students write them, and how well a line's first words fit each of the key's."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from inkgrade.marking.key import canonical_label
from inkgrade.marking.text import TO_TELUGU_DIGITS, normalize
from inkgrade.reading.evidence import Frames
from inkgrade.reading.results import Word

MOST_WORDS = 4  # as in `Q. No. 3 (a)`
_PUNCTUATION = "()[].:,;-→>=/'\"*•_#"
_PREFIX = re.compile(r"[-(\[]?(?:question|ans(?:wer)?|qn?|ప్రశ్న|ప్ర|జవాబు|జ)[\s.:\-]*(?:no[\s.:]*)?(?=\(?\d)")
_MISREAD_PREFIX = re.compile(r"[ao](?=\d)")
_SUFFIX = re.compile(r"(?<=[\d.)\s])(?:ans(?:wer)?|జవాబు|జ)[.:)\-\s]*$")
_NUMBERED = re.compile(r"[-(\[]?\s?(\d{1,3})\s?([.):\]/,\-→\s]*)")
# The recognizer is surer than it should be, so its log-likelihoods are scaled by this.
_TEMPER = 0.75
# What stays possible however sure it is, since students also slip: a number one digit away, or any other.
_ONE_OFF, _ANY_OTHER = 1e-3, 5e-5
# A short word that could not be read may be any label.
_GARBLED = 0.01
_CIRCLED = re.compile("[①-⑳㉑-㉟]")
_UNPUNCTUATED = str.maketrans("", "", _PUNCTUATION + " ")
_TEXTS_KEPT = 2048


@dataclass(frozen=True)
class Numbered:
    """A plain number that opens a line, with the first stop or bracket after it."""

    number: int
    style: str


def uncircled(text: str) -> str:
    return _CIRCLED.sub(lambda sign: f"({unicodedata.numeric(sign[0]):g})", text)


def as_numbered(words: Sequence[Word]) -> Numbered | None:
    texts = [uncircled(word.text) for word in words[:2]]
    match = _NUMBERED.fullmatch(" ".join(texts)) or (_NUMBERED.fullmatch(texts[0]) if texts else None)
    if match is None:
        return None
    closing = match[2].replace(" ", "")
    return Numbered(int(match[1]), ")" if ")" in closing else closing[:1].replace(",", "."))


def is_prefixed(words: Sequence[Word]) -> bool:
    """`Q3` and `Ans 3` can be nothing but a question's number."""
    return bool(_PREFIX.match(normalize(" ".join(word.text for word in words[:MOST_WORDS]))))


@dataclass(frozen=True)
class _Transcript:
    """What follows for each label from the text alone. `forms` are the labels in its style."""

    forms: tuple[str, ...]
    exact: np.ndarray
    slips: np.ndarray
    fit: np.ndarray
    label_like: bool


class Labels:
    """Weighs words against a list of canonical labels."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = np.array(labels)
        self._spelt = [label.replace(".", "") for label in labels]
        self._sectioned = any(re.match(r"a\.\d", label) for label in labels)
        self._dotted = np.array([bool(re.search(r"\d\.\d", label)) for label in labels])
        self._lettered = np.array([bool(re.search(r"[^\d.]", label)) for label in labels])
        self._longest = max(map(len, self._spelt), default=0)
        self._transcript = lru_cache(_TEXTS_KEPT)(self._weigh)
        self._forms = lru_cache(_TEXTS_KEPT)(self._dress)

    def openings(self, words: Sequence[Word]) -> Iterator[tuple[int, np.ndarray]]:
        """Each count of first words that may be a label, and about the probability that they are each one."""
        for size, last in enumerate(words[:MOST_WORDS], 1):
            if last.struck:
                return
            if transcript := self._transcript(" ".join(word.text for word in words[:size])):
                yield size, self._chances(words[:size], transcript)
            elif not _PREFIX.match(normalize(uncircled(" ".join(word.text for word in words[:MOST_WORDS])))):
                return  # It is too long already, and more words will not make it a prefix.

    def _chances(self, words: Sequence[Word], transcript: _Transcript) -> np.ndarray:
        sure = min(word.confidence for word in words)
        chances = transcript.exact * sure
        if frames := Frames.of(words, ignore=_PUNCTUATION, fold_case=True):
            chances = np.maximum(np.exp(_TEMPER * frames.log_likelihoods(transcript.forms)), chances / 4)
        chances += transcript.slips if frames else (1 + 100 * (1 - sure)) * transcript.slips
        if len(words) == 1:
            chances += _GARBLED * (1 - sure) ** 2 * (1.0 if transcript.label_like else 0.1)
        return chances * transcript.fit

    def _weigh(self, written: str) -> _Transcript | None:
        """None for what is too long to be a label."""
        text = normalize(uncircled(written))
        prefix, suffix = _PREFIX.match(text), _SUFFIX.search(text)
        if not prefix and not self._sectioned:
            prefix = _MISREAD_PREFIX.match(text)
        start, end = prefix.end() if prefix else 0, suffix.start() if suffix else len(text)
        core = text[start:end].strip(_PUNCTUATION + " ")
        spelt = core.translate(_UNPUNCTUATED)
        if len(spelt) > self._longest + 2:
            return None
        zero = "0" if re.match(r"0\d", spelt) else ""
        forms = self._forms(text[:start], zero, bool(re.search("[౦-౯]", written)), text[end:])
        slips = np.zeros(len(forms))
        if numeric := any(map(str.isdigit, spelt)):
            near = cdist([spelt], self._spelt, scorer=Levenshtein.distance)[0] <= 1
            slips = np.where(near, _ONE_OFF, _ANY_OTHER)
        exact, fit = self._labels == canonical_label(core), self._punctuation_fit(text[:end], core)
        return _Transcript(forms, exact, slips, fit, numeric or text.endswith((".", ")")))

    def _dress(self, before: str, zero: str, telugu: bool, after: str) -> tuple[str, ...]:
        digits = TO_TELUGU_DIGITS if telugu else {}
        return tuple(before + (zero + label).translate(digits) + after for label in self._spelt)

    def _punctuation_fit(self, text: str, core: str) -> np.ndarray:
        """The stops that the probabilities ignore tell `1. 2` and `1.2` from 12, and `a)` from a word."""
        fit = np.ones(len(self._spelt))
        if re.search(r"\d[.):]\s+\d", core):
            fit *= np.where(self._dotted, 0.3, 0.001)
        elif re.search(r"[.):]\s+\d", core):
            fit *= np.where(self._lettered, 1.0, 0.01)
        elif re.search(r"\d[.,]\d", core):
            fit *= np.where(self._dotted, 1.0, 0.02)
        elif re.search(r"\d\s+\d", core):
            fit *= 0.2
        if not text.endswith(tuple(".):]")):
            fit *= np.where(self._lettered, 0.3 if re.search(r"\d", core) else 0.002, 1.0)
        return fit


# Every script of a class meets the same labels, and mostly writes them in the same few ways.
labels_of = lru_cache(maxsize=4)(Labels)

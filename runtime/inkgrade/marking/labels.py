"""Question numbers as students write them, and how well a line's first words fit each of the key's."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Numbered:
    """A plain number that opens a line, with the first stop or bracket after it."""

    number: int
    style: str


def uncircled(text: str) -> str:
    return re.sub("[①-⑳㉑-㉟]", lambda sign: f"({unicodedata.numeric(sign[0]):g})", text)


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


class Labels:
    """Weighs words against a list of canonical labels."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = np.array(labels)
        self._spelt = [label.replace(".", "") for label in labels]
        self._sectioned = any(re.match(r"a\.\d", label) for label in labels)
        self._dotted = np.array([bool(re.search(r"\d\.\d", label)) for label in labels])
        self._lettered = np.array([bool(re.search(r"[^\d.]", label)) for label in labels])

    def chances(self, words: Sequence[Word]) -> np.ndarray:
        """For each label, about the probability that these words are it and no more."""
        text = normalize(uncircled(" ".join(word.text for word in words)))
        prefix, suffix = _PREFIX.match(text), _SUFFIX.search(text)
        if not prefix and not self._sectioned:
            prefix = _MISREAD_PREFIX.match(text)
        start, end = prefix.end() if prefix else 0, suffix.start() if suffix else len(text)
        core = text[start:end].strip(_PUNCTUATION + " ")
        spelt = re.sub(f"[{re.escape(_PUNCTUATION)} ]", "", core)
        if len(spelt) > max(map(len, self._spelt)) + 2:
            return np.zeros(len(self._spelt))
        sure = min(word.confidence for word in words)
        exact = self._labels == canonical_label(core)
        frames = Frames.of(words, ignore=_PUNCTUATION, fold_case=True)
        if frames is None:
            chances = exact * sure
        else:
            zero = "0" if re.match(r"0\d", spelt) else ""
            digits = TO_TELUGU_DIGITS if re.search("[౦-౯]", "".join(word.text for word in words)) else {}
            forms = [text[:start] + (zero + label).translate(digits) + text[end:] for label in self._spelt]
            chances = np.maximum(np.exp(_TEMPER * frames.log_likelihoods(forms)), exact * sure / 4)
        if any(character.isdigit() for character in spelt):
            near = cdist([spelt], self._spelt, scorer=Levenshtein.distance)[0] <= 1
            doubt = 1.0 if frames else 1 + 100 * (1 - sure)
            chances = chances + doubt * np.where(near, _ONE_OFF, _ANY_OTHER)
        if len(words) == 1:
            label_like = any(map(str.isdigit, spelt)) or text.endswith((".", ")"))
            chances = chances + _GARBLED * (1 - sure) ** 2 * (1.0 if label_like else 0.1)
        return np.asarray(chances * self._punctuation_fit(text[:end], core))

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

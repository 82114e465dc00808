"""Asks the recognizer's probabilities how well other texts than the transcript fit the same writing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from inkgrade import _native
from inkgrade.reading.results import Evidence, Word
from inkgrade.reading.script import to_tokens

# A generous bound, with the paper before a word counted as one more character.
_FRAMES_PER_CHARACTER = 16
_TEXTS_KEPT = 4096


def log_likelihoods(
    words: Sequence[Word], candidates: Sequence[str], *, ignore: str = "", fold_case: bool = False
) -> np.ndarray | None:
    """The natural log of the probability that the words, taken together, spell each candidate.

    Spaces count for nothing, in the writing or in a candidate, and nor do the characters in `ignore`. No
    language model takes part. A candidate that the recognizer cannot spell gets minus infinity. The result
    is None where there are no probabilities: no words, typed words, or an attention decoder's.
    """
    frames = Frames.of(words, ignore=ignore, fold_case=fold_case)
    return None if frames is None else frames.log_likelihoods(candidates)


class Frames:
    """The probabilities of a run of words, unpacked once for several questions."""

    def __init__(self, packed: bytes, spelling: Spelling) -> None:
        self.spelling = spelling
        self.probabilities = _native.expand_frames(packed, spelling.fold)

    @classmethod
    def of(cls, words: Sequence[Word], *, ignore: str = "", fold_case: bool = False) -> Frames | None:
        kept = [word.evidence for word in words if word.evidence]
        if not kept or len(kept) < len(words):
            return None
        return cls(b"".join(each.frames for each in kept), spelling_of(kept[0].alphabet, ignore, fold_case))

    def log_likelihoods(self, candidates: Sequence[str]) -> np.ndarray:
        spelt = list(map(self.spelling.classes, candidates))
        known = [classes for classes in spelt if classes is not None]
        if len(known) == len(spelt):
            return self.of_classes(known)
        scores = np.full(len(spelt), -np.inf)
        scores[[classes is not None for classes in spelt]] = self.of_classes(known)
        return scores

    def of_classes(self, texts: Sequence[Sequence[int]]) -> np.ndarray:
        """The log-likelihoods of texts that are already spelt."""
        return _native.text_likelihoods(self.probabilities, self.spelling.blank, texts)


class Spelling:
    """An alphabet in which some classes count as others: a space as the blank, `A` as `a`."""

    def __init__(self, alphabet: tuple[str, ...], ignore: str, fold_case: bool) -> None:
        places = {token: index for index, token in enumerate(alphabet)}
        self.blank = places[""]
        self._classes = {
            token: places.get(token.lower(), index) if fold_case else index for token, index in places.items()
        } | dict.fromkeys(" " + ignore, self.blank)
        self.fold = [self._classes[token] for token in alphabet]
        self._by_shape = any(len(token) > 1 for token in alphabet)
        self.classes = lru_cache(_TEXTS_KEPT)(self._spell)

    def _spell(self, text: str) -> tuple[int, ...] | None:
        tokens = to_tokens(text) if self._by_shape and not text.isascii() else list(text)
        try:
            return tuple([index for token in tokens if (index := self._classes[token]) != self.blank])
        except KeyError:
            return None


spelling_of = lru_cache(maxsize=32)(Spelling)


def split_word(word: Word, at: int) -> tuple[Word, Word]:
    """Cuts a word before its character `at`, with its probabilities, as where `3.B` lacks a space."""
    head, tail = word.text[:at], word.text[at:]
    middle = word.left + (word.right - word.left) * at // len(word.text)
    first, second = replace(word, text=head, right=middle), replace(word, text=tail, left=middle)
    if word.evidence is None:
        return first, second
    alphabet, packed = word.evidence.alphabet, word.evidence.frames
    entries = np.frombuffer(packed, np.uint16).reshape(-1, 2)
    starts = (entries.strides[0] * np.flatnonzero(entries[:, 1] >> 15)).tolist()
    spelling = spelling_of(alphabet, "", False)

    def fit(cut: int) -> float:
        halves = ((packed[:cut], head), (packed[cut:], tail))
        return sum(float(Frames(frames, spelling).log_likelihoods([text])[0]) for frames, text in halves)

    cut = max(starts[1 : _FRAMES_PER_CHARACTER * (at + 1)], key=fit, default=0)
    return (
        replace(first, evidence=Evidence(alphabet, packed[:cut])),
        replace(second, evidence=Evidence(alphabet, packed[cut:])),
    )

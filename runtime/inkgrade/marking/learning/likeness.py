"""How alike the answers to one question are, in what sets them apart from the rest of the class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_HASH_BITS = 13
_BUCKETS = 1 << _HASH_BITS
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)
_MEANING, _SHARPNESS = 0.7, 3


def trigrams(text: str) -> np.ndarray:
    """The hashed character trigrams, which survive misreadings and inflection. Never empty."""
    codes = np.frombuffer(f" {text or ' '} ".encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    mixed = codes[:-2] * _MIXERS[0] + codes[1:-1] * _MIXERS[1] + codes[2:] * _MIXERS[2]
    hashes = np.sort((mixed >> np.uint64(64 - _HASH_BITS)).astype(np.uint16))
    return hashes[np.append(True, hashes[1:] != hashes[:-1])]  # several times as fast as np.unique


class Likeness:
    """From 0 to 1. It joins the encoder's view, where there is one, with the cosine of sparse trigram
    vectors in which what few students wrote weighs most.
    """

    def __init__(self, answers: Sequence[np.ndarray], meanings: np.ndarray | None = None) -> None:
        self._answers = answers
        self._meanings = (
            None if meanings is None else meanings / np.linalg.norm(meanings, axis=1, keepdims=True)
        )
        self._all = np.concatenate(answers)
        sizes = np.array([len(answer) for answer in answers])
        self._starts = np.cumsum(sizes) - sizes
        rarity = np.log((len(answers) + 1) / (np.bincount(self._all, minlength=_BUCKETS) + 0.5))
        self._weights = np.sqrt(rarity)
        self._scales = self._sums(rarity) ** -0.5
        self._columns: dict[int, np.ndarray] = {}

    def to(self, chosen: Sequence[int]) -> np.ndarray:
        """Every answer against the chosen ones. Those chosen last time cost nothing."""
        self._columns = {i: self._columns[i] if i in self._columns else self._column(i) for i in chosen}
        return np.array([self._columns[i] for i in chosen]).reshape(len(chosen), len(self._answers)).T

    def among(self, chosen: Sequence[int]) -> np.ndarray:
        vectors = np.array([self._vector(index) for index in chosen], np.float32)
        return self._with_meaning(vectors @ vectors.T, list(chosen), list(chosen))

    def _vector(self, index: int) -> np.ndarray:
        vector, own = np.zeros(_BUCKETS), self._answers[index]
        vector[own] = self._weights[own] * self._scales[index]
        return vector

    def _column(self, index: int) -> np.ndarray:
        wording = self._sums(self._vector(index) * self._weights) * self._scales
        return self._with_meaning(wording, slice(None), index).astype(np.float32)

    def _with_meaning(
        self, wording: np.ndarray, rows: slice | list[int], others: int | list[int]
    ) -> np.ndarray:
        if self._meanings is None:
            return wording
        cosines = self._meanings[rows] @ self._meanings[others].T
        return (1 - _MEANING) * wording + _MEANING * np.exp(_SHARPNESS * (cosines - 1))

    def _sums(self, by_bucket: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_bucket.take(self._all), self._starts)

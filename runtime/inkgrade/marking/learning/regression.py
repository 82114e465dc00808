"""A Gaussian process for the gap between the teacher's share of the marks and the scorer's.

The gap is a trend that the whole exam shares, a trend of the question's own, and a part that like answers
share. Each question is fitted alone and leaves a small summary, from which the shared trend follows exactly.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from inkgrade.marking.learning.likeness import Likeness

# Prior variances, in shares of a question's marks, for the slopes on the terms of `trend_terms`.
_EXAM_TREND = np.array([0.02, 0.2, 0.01, 0.3, 0.1])
_QUESTION_TREND = np.array([0.018, 0.02, 0.003, 0.05, 0.0])
_TERMS = len(_EXAM_TREND)
_LIKE_ANSWERS = 0.08
_NOISE = 0.03
# Past this many marked answers, the others are seen through their likeness to these (the FITC approximation).
_MOST_LANDMARKS = 160
_ROWS_AT_ONCE = 4096


def trend_terms(scored: np.ndarray, lengths: np.ndarray, cosines: np.ndarray, attempted: float) -> np.ndarray:
    """An offset, the scorer's share, length, likeness to the key, and how many students left the question."""
    size, ones = np.log(lengths + 10.0), np.ones(len(scored))
    return np.column_stack(
        [ones, scored - 0.5, size - size.mean(), cosines - cosines.mean(), ones * (1 - attempted)]
    )


@dataclass(frozen=True)
class Trend:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def shared_by(cls, fits: Iterable[Fit]) -> Trend:
        summary = sum((fit.summary for fit in fits), np.zeros((_TERMS, _TERMS + 1)))
        covariance = np.linalg.inv(summary[:, 1:] + np.diag(1 / _EXAM_TREND))
        return cls(covariance @ summary[:, 0], covariance)


class Fit:
    """One question's distinct answers, of which `marked` earned `shares` from the teacher.

    `unseen` are the shares of answers whose text is not known: they show only the teacher's strictness.
    """

    def __init__(
        self,
        likeness: Likeness,
        scored: np.ndarray,
        terms: np.ndarray,
        marked: Sequence[int],
        shares: np.ndarray,
        unseen: Sequence[float] = (),
    ) -> None:
        self._likeness, self._scored, self._marked = likeness, scored, list(marked)
        self._terms = terms
        landmarks = self._marked[:_MOST_LANDMARKS]
        self._alike = likeness.to(landmarks)
        among = self._alike[landmarks] + 1e-4 * np.eye(len(landmarks))
        self._whiten = np.linalg.inv(np.linalg.cholesky(among)).T * _LIKE_ANSWERS**0.5

        features, unexplained = self._features(self._marked)
        noise = unexplained + _NOISE
        targets = np.column_stack([shares - scored[self._marked], self._terms[self._marked]])
        if unseen:
            typical = self._terms.mean(axis=0)
            features = np.vstack([features, np.pad(typical * _QUESTION_TREND**0.5, (0, len(among)))])
            noise = np.append(noise, (_LIKE_ANSWERS + _NOISE) / len(unseen))
            targets = np.vstack([targets, [np.mean(unseen) - scored.mean(), *typical]])
        weighted = features / noise[:, None]
        precision = weighted.T @ features + np.eye(features.shape[1])
        self._root = np.linalg.inv(np.linalg.cholesky(precision)).T
        weights = self._root @ (self._root.T @ (weighted.T @ targets))
        residuals = targets - features @ weights
        self.summary = targets[:, 1:].T @ (residuals / noise[:, None])

        self._smoothed, self._variance = np.empty((len(scored), _TERMS + 1)), np.empty(len(scored))
        for start in range(0, len(scored), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            block, rest = self._features(rows)
            self._smoothed[rows] = block @ weights
            self._variance[rows] = np.square(block @ self._root).sum(axis=1) + rest + _NOISE
        # A marked answer is predicted as if its own mark were hidden, which shows how far to trust the rest.
        known = slice(len(self._marked))
        kept = 1 - np.square(features[known] @ self._root).sum(axis=1) / noise[known]
        self._smoothed[self._marked] = targets[known] - residuals[known] / kept[:, None]
        self._variance[self._marked] = noise[known] / kept

    def predict(self, trend: Trend) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each answer's share."""
        left = self._terms - self._smoothed[:, 1:]
        mean = self._scored + self._smoothed[:, 0] + left @ trend.mean
        return mean, self._variance + ((left @ trend.covariance) * left).sum(axis=1)

    def lessons(self, unmarked: Sequence[int], copies: np.ndarray) -> np.ndarray:
        """How much variance a mark on each answer removes from them all, once those worth more are marked."""
        features, _ = self._features(list(unmarked))
        seen, open_ = features[:, _TERMS:], features @ self._root
        covariance = _LIKE_ANSWERS * self._likeness.among(unmarked) - seen @ seen.T + open_ @ open_.T
        covariance += _NOISE * np.eye(len(unmarked))
        gains, waiting, last = np.zeros(len(unmarked)), np.ones(len(unmarked), bool), np.inf
        for _ in unmarked:
            gain = (copies @ np.square(covariance)) / np.maximum(covariance.diagonal(), _NOISE)
            best = int(np.argmax(np.where(waiting, gain, -1)))
            gains[best] = last = min(gain[best], last * 0.999)
            waiting[best] = False
            covariance -= np.outer(covariance[best], covariance[best] / covariance[best, best])
        return gains

    def _features(self, rows: slice | list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The answers in the weights' space, and the variance that the landmarks cannot account for."""
        seen = self._alike[rows] @ self._whiten
        rest = np.maximum(_LIKE_ANSWERS - np.square(seen).sum(axis=1), 0)
        return np.hstack([self._terms[rows] * _QUESTION_TREND**0.5, seen]), rest

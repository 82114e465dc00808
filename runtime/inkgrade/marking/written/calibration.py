"""The bundle's fitted part of marking: from evidence to marks, and the head that validates a reading."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from inkgrade.bundle import Model
from inkgrade.errors import BundleError

CHANCES = ("zero is fair", "full marks are fair", "the points' mark is fair")
# Only a mark that is nearly sure pulls the suggestion to itself.
_PULL = 6
# Marks rise steeply with these measures of likeness at first, and slowly beyond the bend.
_LIKENESSES = (
    *("cosine", "overlap", "relatedness", "cosine beyond the prompt"),
    *("nearness of the key", "nearness of the asked", "nearest of the asked"),
)
_BEND = 0.5
# Larger terms need smaller weights, so the ridge holds them back less.
_GAIN = 3


@dataclass(frozen=True)
class Calibration:
    """A network with one hidden layer for `CHANCES`, a regression for the share, and the validating head."""

    names: np.ndarray
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray
    share_weights: np.ndarray
    share_bias: np.ndarray
    validating_weights: np.ndarray
    validating_bias: np.ndarray

    @classmethod
    def of(cls, encoder: Model) -> Calibration | None:
        if "calibration" not in encoder.files:
            return None
        with np.load(io.BytesIO(encoder.read("calibration"))) as arrays:
            return cls(**arrays)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **{field.name: getattr(self, field.name) for field in fields(self)})
        return buffer.getvalue()

    def predict(self, evidence: Sequence[Mapping[str, float]]) -> np.ndarray:
        """For each comparison, the share of the marks to suggest and then its `CHANCES`."""
        names = self.names.tolist()
        if not evidence[0].keys() >= set(names):
            raise BundleError(
                "The bundle was calibrated for another release. Run `inkgrade train scorer` again."
            )
        rows = as_rows(evidence, names)
        hidden = np.tanh(rows @ self.hidden_weights + self.hidden_bias)
        chances = 1 / (1 + np.exp(-(hidden @ self.output_weights + self.output_bias)))
        # An older calibration has weights for the first terms alone, which are the evidence itself.
        terms = share_terms(rows, names)[:, : len(self.share_weights)]
        share = (terms @ self.share_weights + self.share_bias).clip(0, 1)
        share *= 1 - chances[:, 0] ** (_PULL / 2)
        share += (1 - share) * chances[:, 1] ** _PULL
        return np.column_stack([share, chances])

    def soundness(self, embeddings: np.ndarray) -> np.ndarray:
        """For each text, the probability that it is sound text and not a garbled reading."""
        logits = embeddings @ self.validating_weights + self.validating_bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds[:, 0] / odds.sum(axis=1)


def as_rows(evidence: Sequence[Mapping[str, float]], names: Sequence[str]) -> np.ndarray:
    return np.array([[each[name] for name in names] for each in evidence], np.float64)


def share_terms(rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """What the share is linear in. Each term comes again for a wrong answer, whose likeness misleads."""
    likenesses = rows[:, [name in _LIKENESSES for name in names]]
    terms = np.hstack([rows, _GAIN * likenesses, _GAIN * np.minimum(likenesses, _BEND)])
    return np.hstack([terms, terms * rows[:, [names.index("any wrong")]]])

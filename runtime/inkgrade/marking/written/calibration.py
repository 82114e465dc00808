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


@dataclass(frozen=True)
class Calibration:
    """A network with one hidden layer for `CHANCES`, a line for the share, and a softmax on the encoder."""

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
        if list(evidence[0]) != self.names.tolist():
            raise BundleError(
                "The bundle was calibrated for another release. Run `inkgrade train scorer` again."
            )
        rows = as_rows(evidence)
        hidden = np.tanh(rows @ self.hidden_weights + self.hidden_bias)
        chances = 1 / (1 + np.exp(-(hidden @ self.output_weights + self.output_bias)))
        share = (rows @ self.share_weights + self.share_bias).clip(0, 1)
        share *= 1 - chances[:, 0] ** (_PULL / 2)
        share += (1 - share) * chances[:, 1] ** _PULL
        return np.column_stack([share, chances])

    def soundness(self, embeddings: np.ndarray) -> np.ndarray:
        """For each text, the probability that it is sound text and not a garbled reading."""
        logits = embeddings @ self.validating_weights + self.validating_bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds[:, 0] / odds.sum(axis=1)


def as_rows(evidence: Sequence[Mapping[str, float]]) -> np.ndarray:
    return np.array([list(each.values()) for each in evidence], np.float64)

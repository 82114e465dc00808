"""The probability that each piece of a script belongs to each question, given all the pieces at once.

A hidden Markov chain walks down the script. Its state is the open question, and whether a numbered list is
open inside it. That a question is seldom begun twice is no part of a chain, so belief propagation adds it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from inkgrade import _native

# The weight of beginning a question for the first time, and for each time after that.
_FIRST, _AGAIN = 2.0, 0.01
_TINY = 1e-9


@dataclass(frozen=True)
class Weights:
    """Rows are pieces and columns are questions. The last column is the writing before any answer."""

    begins: np.ndarray
    begins_part: np.ndarray  # by a label such as `(b)`, which needs a part of the same question before it
    continues: np.ndarray
    opens_list: np.ndarray
    extends_list: np.ndarray
    follows: np.ndarray  # [a, b]: that b is begun while a is open
    follows_part: np.ndarray


@dataclass(frozen=True)
class Beliefs:
    """`open` is that the piece belongs to the question, and `begun` that it is the answer's first."""

    open: np.ndarray
    begun: np.ndarray
    pressure: np.ndarray  # what the other pieces' claims on each question leave of this one's


def infer(weights: Weights, rounds: int, pressure: np.ndarray | None = None) -> Beliefs:
    pressure = np.ones_like(weights.begins) if pressure is None else pressure
    for _ in range(rounds):
        _, begun = _forward_backward(weights, pressure)
        begun = np.minimum(begun, 1 - _TINY)
        claims = np.log1p(_AGAIN * begun / (1 - begun) / pressure)
        others = np.exp(np.minimum(claims.sum(axis=0) - claims, 50))
        # Half a step, since two pieces that claim one question would otherwise both give way.
        pressure = np.sqrt(pressure * _FIRST * others / (1 + _FIRST / _AGAIN * (others - 1)))
    return Beliefs(*_forward_backward(weights, pressure), pressure)


def _forward_backward(weights: Weights, pressure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    begins = weights.begins * pressure, weights.begins_part * pressure
    steps = *begins, weights.continues, weights.opens_list, weights.extends_list
    return _native.forward_backward(steps, (weights.follows, weights.follows_part))

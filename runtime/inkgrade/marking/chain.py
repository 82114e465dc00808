"""The probability that each piece of a script belongs to each question, given all the pieces at once.

A hidden Markov chain walks down the script. Its state is the open question, and whether a numbered list is
open inside it. That a question is seldom begun twice is no part of a chain, so belief propagation adds it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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
    count, states = pressure.shape
    begins, parts = weights.begins * pressure, weights.begins_part * pressure
    stays, opens = weights.continues, weights.opens_list
    stays_listed = stays + weights.extends_list
    has_parts = parts.any(axis=1).tolist()
    begun, plain, listed = np.zeros((3, count, states))
    scales = np.empty(count)
    last_plain, last_listed = np.eye(1, states, states - 1)[0], np.zeros(states)
    for at in range(count):
        either = last_plain + last_listed
        entering = either @ weights.follows * begins[at]
        if has_parts[at]:
            entering += either @ weights.follows_part * parts[at]
        last_plain, last_listed = (
            entering + last_plain * stays[at],
            either * opens[at] + last_listed * stays_listed[at],
        )
        scale = scales[at] = 1 / (last_plain.sum() + last_listed.sum())
        begun[at] = entering * scale
        plain[at] = last_plain = last_plain * scale
        listed[at] = last_listed = last_listed * scale

    after_plain, after_listed = np.ones((2, count, states))
    for at in range(count - 1, 0, -1):
        leaving = weights.follows @ (begins[at] * after_plain[at]) + opens[at] * after_listed[at]
        if has_parts[at]:
            leaving += weights.follows_part @ (parts[at] * after_plain[at])
        after_plain[at - 1] = (leaving + stays[at] * after_plain[at]) * scales[at]
        after_listed[at - 1] = (leaving + stays_listed[at] * after_listed[at]) * scales[at]
    return plain * after_plain + listed * after_listed, begun * after_plain

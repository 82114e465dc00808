"""Fits a line's confidence to the share of its characters that are read right."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit, logit, xlogy

from inkgrade.reading.decoding import Decoder
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.script import to_text, to_tokens
from inkgrade_export.recognizer.measuring import log_probs_of
from inkgrade_export.recognizer.network import Network
from inkgrade_export.recognizer.sources import Sample


def outcomes(
    network: Network, rules: RecognizerRules, language_model: bytes, samples: Iterable[Sample]
) -> np.ndarray:
    """A row for each line that yields text: its raw confidence, and the share of it that is right."""
    decoder = Decoder(replace(rules, confidence_curve=(1.0, 0.0)), language_model)
    rows = []
    for ink, text in samples:
        symbols = decoder.decode(log_probs_of(network, ink))
        if written := [symbol for symbol in symbols if symbol.token != " "]:
            read = to_text([symbol.token for symbol in symbols]).strip()
            right = Levenshtein.normalized_similarity(read, to_text(to_tokens(text)))
            rows.append((decoder.confidence(written), right))
    return np.array(rows).reshape(-1, 2)


def fit_curve(rows: np.ndarray) -> tuple[float, float]:
    """Slope and intercept in log-odds. With few lines they stay near to no change."""
    odds, right = logit(rows[:, 0]), rows[:, 1]

    def cost(curve: np.ndarray) -> float:
        expected = expit(curve[0] * odds + curve[1])
        surprise = -(xlogy(right, expected) + xlogy(1 - right, 1 - expected)).sum()
        return surprise + 0.05 * ((curve - (1, 0)) ** 2).sum()

    slope, intercept = minimize(cost, (1.0, 0.0), method="Nelder-Mead").x.round(3).tolist()
    return slope, intercept

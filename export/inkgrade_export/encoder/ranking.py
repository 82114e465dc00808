"""Rank correlation, without PyTorch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def spearman(ours: Sequence[float], theirs: Sequence[float]) -> float:
    return float(np.corrcoef(_ranks(ours), _ranks(theirs))[0, 1])


def _ranks(values: Sequence[float]) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]

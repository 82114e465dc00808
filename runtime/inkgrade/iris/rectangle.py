"""Hussein and Jasim's segmentation: a rectangle round the iris, from one global threshold."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from inkgrade.pages.page import Grey

_MEDIAN, _DILATION = 5, 7
# A row or column crosses the iris if it has this share of the black in the blackest one.
_CROSSING = 0.25


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def entropy_threshold(grey: Grey) -> int:
    """Kapur's: the entropies of the levels up to it and of those above it have the largest sum."""
    shares = np.bincount(grey.ravel(), minlength=256) / grey.size
    terms = shares * np.log(np.maximum(shares, 1e-12))
    below, below_terms = np.cumsum(shares), np.cumsum(terms)
    splits = np.flatnonzero((below > 1e-9) & (below < 1 - 1e-9))
    if not splits.size:
        return 0
    dark, dark_terms = below[splits], below_terms[splits]
    entropy = np.log(dark * (1 - dark)) - dark_terms / dark - (terms.sum() - dark_terms) / (1 - dark)
    return int(splits[entropy.argmax()])


def iris_rectangle(grey: Grey) -> Box:
    smooth = np.asarray(cv2.medianBlur(grey, _MEDIAN), np.uint8)
    white = (smooth > entropy_threshold(smooth)).astype(np.uint8)
    # Growing the white wipes out lashes.
    black = cv2.dilate(white, np.ones((_DILATION, _DILATION), np.uint8)) == 0
    left, right = _blackest_run(black.sum(axis=0))
    top, bottom = _blackest_run(black[:, left:right].sum(axis=1))
    return Box(left, top, right, bottom)


def _blackest_run(counts: np.ndarray) -> tuple[int, int]:
    """With the pixels that dilation took from each end."""
    edges = np.flatnonzero(np.diff(counts >= _CROSSING * counts.max(), prepend=False, append=False))
    start, end = max(edges.reshape(-1, 2), key=lambda run: counts[run[0] : run[1]].sum())
    return max(0, int(start) - _DILATION // 2), min(len(counts), int(end) + _DILATION // 2)

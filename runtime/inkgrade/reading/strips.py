"""Lines of a page, each cut out as a level strip of ink."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from inkgrade import _native


@dataclass(frozen=True)
class Strip:
    """`ink` is 0 for paper and 255 for the pen. The rest is in the pixels of the image that was cut."""

    ink: np.ndarray
    columns: np.ndarray  # the x that each column came from; wide gaps are closed up
    words: np.ndarray  # left, top, right, bottom
    polygon: np.ndarray
    crossed_out: bool = False


def find_strips(grey: np.ndarray, height: int, *, tight: bool = False, one_line: bool = False) -> list[Strip]:
    """The lines in reading order. Raises ValueError for an image that is all noise."""
    if one_line:
        return [Strip(*parts) for parts in _native.segment_line(grey, height, tight)]
    return find_strips_and_skew(grey, height, tight=tight)[0]


def find_strips_and_skew(grey: np.ndarray, height: int, *, tight: bool = False) -> tuple[list[Strip], float]:
    """A page's lines, and the degrees by which it must be turned anticlockwise to lie level."""
    lines, slope = _native.segment_page(grey, height, tight)
    return [Strip(*parts) for parts in lines], math.degrees(math.atan(slope))


def split_to_fit(ink: np.ndarray, max_width: int) -> list[tuple[int, int]]:
    """Column ranges no wider than `max_width`, cut where there is least ink around."""
    ranges = []
    start, width = 0, ink.shape[1]
    while width - start > max_width:
        search = start + max_width // 2
        profile = ink[:, search : start + max_width].sum(axis=0)
        window = np.hanning(max(3, min(len(profile), ink.shape[0] // 2)))
        cut = search + int(np.convolve(profile, window, "valid").argmin()) + len(window) // 2
        ranges.append((start, cut))
        start = cut
    return [*ranges, (start, width)]

"""Reads a page whichever way up it was scanned, at little or no cost when it is upright already."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkgrade.pages.page import Page, Size
from inkgrade.reading.decoding import Symbol
from inkgrade.reading.recognizer import Recognizer
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.script import STRUCK
from inkgrade.reading.strips import Strip, find_strips, find_strips_and_skew
from inkgrade.reading.turning import turn_image, turn_points, upright_size

# Degrees. Below this the strips follow the slope, and resampling the page would only blur it.
_LEAST_SKEW = 3.0
# Legibility is the recognizer's mean probability for the characters that it read.
_PLAINLY_UPRIGHT = 0.78
_LIKELY_UPRIGHT, _CLEAR_LEAD = 0.66, 0.12
_LEAD_TO_TURN = 0.06
# A few characters prove little, so each mean starts from this many of middling probability.
_PRIOR_COUNT, _PRIOR = 6, 0.5
# In strip heights: how much of one line is tried, and how much of the page.
_SAMPLE_WIDTH, _SAMPLE_TOTAL = 7, 24

Readings = list[list[Symbol]]


@dataclass(frozen=True)
class View:
    """The lines of a page after it was turned `degrees` anticlockwise, on a canvas of `size`."""

    page: Page
    strips: list[Strip]
    degrees: float
    size: Size

    def to_input(self, points: ArrayLike) -> NDArray[np.float64]:
        size = _size_of(self.page.grey)
        return self.page.to_input(turn_points(points, -self.degrees, self.size, size).clip(0, size))

    def to_upright(self, points: ArrayLike) -> NDArray[np.float64]:
        """To the input's pixels, with the input turned upright."""
        size = self.page.width, self.page.height
        return turn_points(self.to_input(points), self.degrees, size, upright_size(size, self.degrees))


def read_line(page: Page, recognizer: Recognizer) -> tuple[View, Readings]:
    """For an image of one word or line, which is too little to tell which way up it is."""
    rules = recognizer.rules
    strips = find_strips(page.grey, rules.height, tight=rules.tight, one_line=True)
    return View(page, strips, 0.0, _size_of(page.grey)), _read(strips, recognizer)


def read_upright(page: Page, recognizer: Recognizer) -> tuple[View, Readings]:
    """Raises ValueError for a page that is all noise."""
    view = level_view(page, 0, recognizer.rules)
    readings = _read(view.strips, recognizer)
    legibility = _legibility(readings)
    if not view.strips or legibility >= _PLAINLY_UPRIGHT:
        return view, readings
    # Flipping a few strips needs no new search for lines, and settles most untidy upright pages.
    if legibility >= _LIKELY_UPRIGHT:
        sample = _sample(view.strips)
        as_read = [
            [symbol for symbol in readings[at] if symbol.position < ink.shape[1]]
            for at, ink in sample.items()
        ]
        flipped = recognizer.recognize([np.ascontiguousarray(ink[::-1, ::-1]) for ink in sample.values()])
        if _legibility(as_read) > _legibility(flipped) + _CLEAR_LEAD:
            return view, readings

    best, to_beat = view, legibility + _LEAD_TO_TURN
    for degrees in (90, 180, 270):
        try:
            turned = level_view(page, degrees, recognizer.rules)
        except ValueError:
            continue
        score = _legibility(recognizer.recognize(list(_sample(turned.strips).values())))
        if turned.strips and score > to_beat:
            best, to_beat = turned, score
    if best is not view:
        better = _read(best.strips, recognizer)
        if _legibility(better) > legibility + _LEAD_TO_TURN:
            return best, better
    return view, readings


def level_view(page: Page, degrees: float, rules: RecognizerRules) -> View:
    """Turned by `degrees`, and then straightened if it lies askew."""
    grey = turn_image(page.grey, degrees)
    strips, skew = find_strips_and_skew(grey, rules.height, tight=rules.tight)
    if abs(skew) >= _LEAST_SKEW:
        grey, degrees = turn_image(grey, skew), degrees + skew
        strips = find_strips(grey, rules.height, tight=rules.tight)
    return View(page, strips, degrees, _size_of(grey))


def _read(strips: Sequence[Strip], recognizer: Recognizer) -> Readings:
    return recognizer.recognize([strip.ink for strip in strips])


def _sample(strips: Sequence[Strip]) -> dict[int, np.ndarray]:
    """The starts of the longest lines, by their places among the strips."""
    sample: dict[int, np.ndarray] = {}
    total = 0
    for at in sorted(range(len(strips)), key=lambda at: -strips[at].ink.shape[1]):
        height = len(strips[at].ink)
        sample[at] = strips[at].ink[:, : _SAMPLE_WIDTH * height]
        total += sample[at].shape[1]
        if total >= _SAMPLE_TOTAL * height:
            break
    return sample


def _legibility(readings: Iterable[Sequence[Symbol]]) -> float:
    read = [symbol.probability for line in readings for symbol in line if symbol.token not in (" ", STRUCK)]
    return (sum(read) + _PRIOR_COUNT * _PRIOR) / (len(read) + _PRIOR_COUNT)


def _size_of(grey: np.ndarray) -> Size:
    return grey.shape[1], grey.shape[0]

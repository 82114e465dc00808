"""Parts a booklet page's writing from its print, and says which box each line is in."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkgrade.pages.page import Page
from inkgrade.reading.booklet import form
from inkgrade.reading.booklet.form import Box, Rectangle
from inkgrade.reading.booklet.locating import Located, transform
from inkgrade.reading.orientation import View
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.strips import Strip, find_strips

_SCALE = 7  # pixels a millimetre
# Millimetres: how far print may lie from its place, and how far a letter's tail may hang out of its box.
_SLACK, _REACH = 1.2, 3.0
# Shares of the paper's brightness. Faint pencil must never pass for an empty box.
_FAINT, _PLAIN = 0.85, 0.7
# Millimetres: anything shorter is dust or the dot of a resting pen.
_LEAST_IN_BOX, _LEAST_OUTSIDE = 1.6, 3.0


@dataclass(frozen=True)
class BoxedView(View):
    """`boxes` has each strip's box. `unread` is the ink in no strip: its outline and its box, if any."""

    to_pixels: np.ndarray
    boxes: list[int]
    unread: list[tuple[np.ndarray, int | None]]

    def to_input(self, points: ArrayLike) -> NDArray[np.float64]:
        pixels = transform(np.asarray(points, np.float64) / _SCALE, self.to_pixels)
        return self.page.to_input(pixels.clip(0, self.page.grey.shape[::-1]))


def boxed_view(page: Page, located: Located, rules: RecognizerRules) -> BoxedView:
    flat = _evenly_lit(located.straightened(page.grey, _SCALE))
    boxes = located.sheet.boxes
    strips: list[Strip] = []
    owners: list[int] = []
    unread: list[tuple[np.ndarray, int | None]] = [(outline, None) for outline in _strays(flat, boxes)]
    for at, box in enumerate(boxes):
        window = _window(box.rectangle, _REACH, above=_SLACK / 2)
        origin = np.array([window[1].start, window[0].start])
        clean, inside = _without_lines(flat, box), _window(box.rectangle, -_SLACK)
        dark = np.zeros(flat.shape, bool)
        dark[inside] = cv2.GaussianBlur(clean[inside], (0, 0), 0.7) < 255 * _FAINT
        ink = _blots(dark[window], _LEAST_IN_BOX)
        found = _strips(clean[window], ink, rules) if len(ink) else []
        strips += [
            replace(each, columns=each.columns + origin[0], polygon=each.polygon + origin) for each in found
        ]
        owners += [at] * len(found)
        missed = [blot for blot in ink if not any(_touches(blot, each.polygon) for each in found)]
        if missed:
            unread.append((_outline(np.array(missed)) + origin, at))
        elif not _has_border(flat, box):  # It is cut off, folded under or not where it should be.
            unread.append((_outline(np.array([box.rectangle]) * _SCALE), at))
    middle = np.array([(0, form.HEIGHT / 2), (form.WIDTH, form.HEIGHT / 2)])
    across, down = np.diff(transform(middle, located.to_pixels), axis=0)[0]
    degrees = round(math.degrees(math.atan2(down, across)), 1) % 360
    return BoxedView(page, strips, degrees, (flat.shape[1], flat.shape[0]), located.to_pixels, owners, unread)


def _strips(grey: np.ndarray, ink: np.ndarray, rules: RecognizerRules) -> list[Strip]:
    """A lone letter or word is too little for the line finder to take its measure from."""
    margin = round(_REACH * _SCALE)
    grey = grey.copy()
    grey[:, : max(0, ink[:, 0].min() - margin)] = grey[:, ink[:, 2].max() + margin :] = 255
    one_line = ink[:, 3].max() - ink[:, 1].min() < 1.6 * (ink[:, 3] - ink[:, 1]).max()
    strips = [] if one_line else find_strips(grey, rules.height, tight=rules.tight)
    return strips or find_strips(grey, rules.height, tight=rules.tight, one_line=True)


def _evenly_lit(grey: np.ndarray) -> np.ndarray:
    small = cv2.resize(grey, (form.WIDTH, form.HEIGHT), interpolation=cv2.INTER_AREA)
    paper = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    return cv2.divide(grey, cv2.resize(paper, grey.shape[::-1]), scale=255)


def _window(rectangle: Rectangle, margin: float, above: float | None = None) -> tuple[slice, slice]:
    left, top, right, bottom = rectangle
    edges = top - (margin if above is None else above), bottom + margin, left - margin, right + margin
    first, last, start, stop = (max(0, round(edge * _SCALE)) for edge in edges)
    return slice(first, last), slice(start, stop)


def _lines(box: Box) -> list[Rectangle]:
    """Its four sides, and then its guides."""
    left, top, right, bottom = box.rectangle
    upright: list[Rectangle] = [(x, top, x, bottom) for x in (left, right)]
    return upright + [(left, y, right, y) for y in (top, bottom, *box.guides)]


def _without_lines(flat: np.ndarray, box: Box) -> np.ndarray:
    """Rubs out the printed lines, but not the strokes that cross them."""
    clean = flat.copy()
    for line in _lines(box):
        band = clean[_window(line, _SLACK)]
        band = band.T if line[0] == line[2] else band
        band[:] = _lifted(np.ascontiguousarray(band))
    return clean


def _lifted(band: np.ndarray) -> np.ndarray:
    """Where a long level line runs, each pixel takes after what lies just above and below the line."""
    thick = cv2.erode(band, np.ones((3, 1), np.uint8))
    line = cv2.morphologyEx(thick, cv2.MORPH_CLOSE, np.ones((1, 9 * _SCALE), np.uint8))
    around = cv2.morphologyEx(band, cv2.MORPH_CLOSE, np.ones((_SCALE, 1), np.uint8))
    band = np.where((line < 240) & (band + 60.0 > line), around, band)
    # A black-and-white scan breaks a line into dashes, which are flatter than a full stop.
    _, labels, stats, _ = cv2.connectedComponentsWithStats((band < 255 * _FAINT).astype(np.uint8))
    _, top, width, height, _ = np.asarray(stats).T
    crumbs = (top > 0) & (top + height < len(band)) & ((height <= 5) | (width > 2 * height))
    return np.where(
        cv2.dilate(crumbs[labels].astype(np.uint8), np.ones((3, 3), np.uint8)), np.uint8(255), band
    )


def _has_border(flat: np.ndarray, box: Box) -> bool:
    darkest = [flat[_window(side, _SLACK)].min(axis=int(side[0] == side[2])) for side in _lines(box)[:4]]
    return all(np.mean(side < 255 * _FAINT) > 0.8 for side in darkest)


def _strays(flat: np.ndarray, boxes: tuple[Box, ...]) -> list[np.ndarray]:
    """The outlines of what is written neither in a box nor in the header."""
    ink = np.zeros(flat.shape, bool)
    body = _window((0, form.TOP, form.WIDTH, form.HEIGHT), -4, above=0)
    ink[body] = flat[body] < 255 * _PLAIN
    for x, y in form.MARKS:
        ink[_window((x, y, x, y), form.MARK_SIDE)] = False
    for box in boxes:
        ink[_window(box.rectangle, _SLACK)] = False
        for heading in box.heading:
            ink[_window(heading, _SLACK)] = False
    strays = []
    for blot in _blots(ink, _LEAST_OUTSIDE):
        left, top, right, bottom = blot / _SCALE
        near = left > form.LEFT - _REACH - 1 and right < form.RIGHT + _REACH + 1
        tail = near and any(
            top - box.top > -_REACH - 1 and bottom - box.top < box.height + _REACH + 1 for box in boxes
        )
        # Punched holes, staples and the paper's own edge lie along the margin.
        edge = right < form.LEFT - 1 and (left < 5 or ink[blot[1] : blot[3], blot[0] : blot[2]].mean() > 0.7)
        if not tail and not edge:
            strays.append(blot)
    return [_outline(np.array(strays))] if strays else []


def _blots(ink: np.ndarray, least: float) -> np.ndarray:
    """The left, top, right and bottom of each piece of ink that is at least so many millimetres long."""
    joined = cv2.morphologyEx(ink.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    stats = np.asarray(cv2.connectedComponentsWithStats(joined)[2])[1:, :4]
    stats = stats[stats[:, 2:].max(axis=1, initial=0) >= least * _SCALE]
    return np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:]])


def _touches(blot: np.ndarray, polygon: np.ndarray) -> bool:
    reach = 2 * _SCALE
    return bool(
        (blot[:2] < polygon.max(axis=0) + reach).all() and (blot[2:] > polygon.min(axis=0) - reach).all()
    )


def _outline(blots: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = blots[:, :2].min(axis=0), blots[:, 2:].max(axis=0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])

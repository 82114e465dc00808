"""From a picture to boxes of text, given a network that maps where text is. Training measures with it too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from inkgrade.scene.quadrilaterals import Quads, grown, shared_area, thickness

SIDE_STEP, LONGEST_SIDE = 32, 1600
# The network marks a line's core, which is this share of the line's height in from each side.
SHRINK = 0.25

_ENLARGEMENT, _ENLARGED_UP_TO = 1.5, 960
_THINNEST = 5  # pixels of the network's input, as are the smallest level and large text
_LEVEL_STEP, _SMALLEST_LEVEL, _LARGE_TEXT = 3, 96, 14
_MOST_BOXES = 1000
_RAGGED, _CORE_STEP = 0.75, 0.12

# From uint8 of 1 x 1 x H x W to the probability of a core, 1 x 1 x H/2 x W/2.
Network = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class TextBox:
    """`corners` is 4 x (x, y), clockwise from the top left. `score` is from 0 to 1."""

    corners: Quads
    score: float


@dataclass(frozen=True)
class Rules:
    """A core is where the probability passes `core`, and its mean there must reach `least_score`."""

    core: float = 0.4
    least_score: float = 0.65
    most_boxes: int = _MOST_BOXES


def working_scale(longest: int) -> float:
    """Small pictures are enlarged, since their text is only a few pixels high, and huge ones reduced."""
    return max(min(_ENLARGEMENT, _ENLARGED_UP_TO / longest), min(1, LONGEST_SIDE / longest))


def find_text(grey: np.ndarray, network: Network, rules: Rules) -> list[TextBox]:
    """From the top down. Text too large for the network is found in smaller copies of the picture."""
    longest = max(grey.shape)
    scale = working_scale(longest)
    boxes = _boxes_at(grey, scale, network, rules)
    while (scale := scale / _LEVEL_STEP) * longest >= _SMALLEST_LEVEL:
        for box in _boxes_at(grey, scale, network, rules):
            if thickness(box.corners) * scale >= _LARGE_TEXT:
                boxes = _with_larger(boxes, box)
    best = sorted(boxes, key=lambda box: -box.score)[: rules.most_boxes]
    return sorted(best, key=lambda box: tuple(box.corners.mean(axis=0)[::-1]))


def _boxes_at(grey: np.ndarray, scale: float, network: Network, rules: Rules) -> list[TextBox]:
    size = np.array(grey.shape[::-1], np.float32)
    width, height = (max(1, round(side * scale / SIDE_STEP)) * SIDE_STEP for side in size.tolist())
    image = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    # Enlarging the map places the edges of a thin core between its pixels.
    probability = cv2.resize(network(image[None, None])[0, 0], (width, height))
    to_input = size / np.array([width, height], np.float32)
    return [
        TextBox(np.clip(corners * to_input, 0, size), score)
        for corners, score in _lines(probability, rules.core)
        if score >= rules.least_score
    ]


def _lines(probability: np.ndarray, core: float) -> Iterator[tuple[Quads, float]]:
    cores = (probability > core).view(np.uint8)
    contours, _ = cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for contour in sorted(contours, key=cv2.contourArea, reverse=True)[:_MOST_BOXES]:
        left, top, columns, rows = cv2.boundingRect(contour)
        window = np.s_[top : top + rows, left : left + columns]
        inside = np.zeros((rows, columns), np.uint8)
        cv2.fillPoly(inside, [contour], (1,), offset=(-left, -top))
        inside &= cores[window]
        corners, fill = _line_round(contour, cv2.countNonZero(inside))
        if thickness(corners) < _THINNEST:
            continue
        # Close lines run together into a ragged shape, and come apart where the network is surer.
        if fill < _RAGGED and core + _CORE_STEP < 1:
            parts = list(_lines(probability[window] * inside, core + _CORE_STEP))
            # Pieces of one faint line would be no longer, all together, than the line.
            if sum(_length(part) for part, _ in parts) > _length(corners):
                yield from ((part + np.array([left, top], np.float32), score) for part, score in parts)
                continue
        yield corners, min(cv2.mean(probability[window], inside)[0], 1.0)


def _line_round(contour: np.ndarray, area: int) -> tuple[Quads, float]:
    """The box of the line that has this core, and how much of its own rectangle the core fills."""
    (x, y), (width, height), angle = cv2.minAreaRect(contour)
    turns = round(angle / 90)
    width, height = (height + 1, width + 1) if turns % 2 else (width + 1, height + 1)
    fill = area / (width * height)
    thick = min(width, height) * (1 + fill) / 2  # its bulges overstate the height of its text
    sides = (width, thick) if width >= height else (thick, height)
    corners = np.roll(cv2.boxPoints(((x + 0.5, y + 0.5), sides, angle - 90 * turns)), -1, axis=0)
    return grown(corners.astype(np.float32), thick * SHRINK / (1 - 2 * SHRINK)), fill


def _length(corners: Quads) -> float:
    return cv2.contourArea(corners) / thickness(corners)


def _with_larger(boxes: list[TextBox], large: TextBox) -> list[TextBox]:
    """A large box replaces the scraps found inside it, but not whole lines that fill it."""
    shared = [shared_area(box.corners, large.corners) for box in boxes]
    explained = sum(area * box.score for area, box in zip(shared, boxes, strict=True))
    if explained > 0.6 * large.score * cv2.contourArea(large.corners):
        return boxes
    pairs = zip(shared, boxes, strict=True)
    return [*(box for area, box in pairs if area < 0.5 * cv2.contourArea(box.corners)), large]

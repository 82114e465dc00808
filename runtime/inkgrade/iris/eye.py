"""A picture of an eye to its iris, cropped and unwrapped into a strip."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from inkgrade.errors import ScanError
from inkgrade.iris.circles import WORKING_SIDE, Circle, find_iris, find_pupil, sample
from inkgrade.iris.rectangle import Box, iris_rectangle
from inkgrade.pages.page import Grey

# A strip's rows run from the pupil outward, and its columns clockwise from the right.
ROWS, COLUMNS = 48, 256
HIDDEN = 0  # the level of what is not iris: lid, lash, glint or beyond the picture
_ANGLES = np.linspace(0, 2 * np.pi, COLUMNS, endpoint=False)
_LEAST_SIDE, _MOST_OBLONG = 120, 3
_LEAST_VISIBLE = 0.35
_LEAST_LID_EDGE = 9  # grey levels


@dataclass(frozen=True, eq=False)
class Eye:
    """`box` is the crop, in the pixels of the image given."""

    box: Box
    strip: Grey


def find_eye(image: Grey) -> Eye:
    if min(image.shape) < _LEAST_SIDE or max(image.shape) > _MOST_OBLONG * min(image.shape):
        raise ScanError(f"it is too small or narrow; an eye needs {_LEAST_SIDE} pixels or more each way")
    scale = WORKING_SIDE / min(image.shape)
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    grey = np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=way), np.uint8)
    pupil = find_pupil(grey, iris_rectangle(grey))
    iris = find_iris(grey, pupil) if pupil else None
    if pupil is None or iris is None:
        raise ScanError("no iris was found; take one open eye, close up, with an infrared camera")
    visible = _between_lids(grey, pupil, iris)
    strip = _unwrap(grey, visible, pupil, iris)
    if np.mean(strip != HIDDEN) < _LEAST_VISIBLE:
        raise ScanError("too little of the iris shows; open the eye wide and take it again")
    left, top, across, down = cv2.boundingRect(visible)
    return Eye(Box(*(round(edge / scale) for edge in (left, top, left + across, top + down))), strip)


def _between_lids(grey: Grey, pupil: Circle, iris: Circle) -> np.ndarray:
    """A mask of the iris's disc, less what lies beyond each lid."""
    smooth = cv2.GaussianBlur(cv2.medianBlur(grey, 5).astype(np.float32), (0, 0), 1.5)
    y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
    across = (x - iris.x) / iris.radius
    visible = across**2 + ((y - iris.y) / iris.radius) ** 2 <= 1
    for outward in (-1, 1):
        if lid := _find_lid(smooth, pupil, iris, outward):
            reach, tilt, bend = lid
            visible &= outward * (y - iris.y) / iris.radius < reach + tilt * across - bend * across**2
    return visible.astype(np.uint8)


def _find_lid(smooth: np.ndarray, pupil: Circle, iris: Circle, outward: int) -> tuple[float, ...] | None:
    """The parabola with the strongest edge along it: its reach, tilt and bend, in radii of the iris."""
    reaches = np.arange(pupil.radius + 8, iris.radius + 4, 2) / iris.radius
    tilts, bends = (grid.ravel() for grid in np.meshgrid(np.linspace(-0.3, 0.3, 7), (0.05, 0.15, 0.27, 0.4)))
    across = np.linspace(-0.75, 0.75, 24)
    heights = reaches[:, None, None] + tilts[:, None] * across - bends[:, None] * across**2
    points = complex(iris.x, iris.y) + iris.radius * (across + 1j * outward * heights)
    levels = sample(smooth, points.reshape(len(reaches), -1)).reshape(heights.shape)
    rises = np.clip(levels[2:] - levels[:-2], -25, 25).mean(axis=-1)
    # The fall into the lashes is where the iris ends. The rise out of them is stronger, but too far.
    edges = np.maximum(rises, -2 * rises)
    if not edges.size or edges.max() < _LEAST_LID_EDGE:
        return None
    reach, shape = np.unravel_index(edges.argmax(), edges.shape)
    return float(reaches[reach + 1]), float(tilts[shape]), float(bends[shape])


def _unwrap(grey: Grey, visible: np.ndarray, pupil: Circle, iris: Circle) -> Grey:
    """Daugman's rubber sheet, on which a pattern keeps its place as the pupil widens."""
    outward = np.linspace(0.04, 0.9, ROWS)[:, None]
    points = (1 - outward) * pupil.points(_ANGLES) + outward * iris.points(_ANGLES)
    strip = sample(cv2.GaussianBlur(grey, (0, 0), 0.7), points)
    shown = sample(np.pad(visible[1:-1, 1:-1], 1), points) > 0
    if shown.any():
        low, middle, high = np.quantile(strip[shown], (0.25, 0.5, 0.75))
        spread = max(high - low, 0.15 * middle)
        odd = (strip < max(middle - 2.5 * spread, 0.4 * middle)) | (strip > middle + 3.5 * spread)
        shown &= cv2.dilate(odd.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0
    return np.where(shown, np.maximum(strip, HIDDEN + 1), HIDDEN).astype(np.uint8)

"""Maps points between a page as it was scanned and the same page turned upright."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkgrade.pages.page import Size


def upright_size(size: Size, degrees: float) -> Size:
    """A sideways page swaps its sides. Straightening changes neither."""
    return (size[1], size[0]) if round(degrees / 90) % 2 else size


def turn_points(points: ArrayLike, degrees: float, size: Size, new_size: Size) -> NDArray[np.float64]:
    """Turns (x, y) rows anticlockwise about the middle of `size`, which becomes the middle of `new_size`."""
    if not degrees and size == new_size:
        return np.asarray(points, np.float64)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    centred = np.asarray(points, np.float64) - np.divide(size, 2)
    return centred @ np.array([[cos, -sin], [sin, cos]]) + np.divide(new_size, 2)


def turn_image(grey: np.ndarray, degrees: float) -> np.ndarray:
    """Anticlockwise, on a canvas that cuts off no corner. The added wedges are black, like an open lid."""
    if degrees % 90 == 0:
        return np.ascontiguousarray(np.rot90(grey, round(degrees / 90)))
    import cv2

    size = grey.shape[1], grey.shape[0]
    width, height = np.ceil(
        np.ptp(turn_points([(0, 0), (size[0], 0), (0, size[1]), size], degrees, size, size), axis=0)
    )
    new_size = int(width), int(height)
    # OpenCV counts from the middle of a pixel, and `turn_points` from its corner.
    origin, *axes = turn_points([(0.5, 0.5), (1.5, 0.5), (0.5, 1.5)], degrees, size, new_size) - 0.5
    return cv2.warpAffine(grey, np.column_stack([*(axes - origin), origin]), new_size, flags=cv2.INTER_CUBIC)

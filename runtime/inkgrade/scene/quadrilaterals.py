"""Geometry of text boxes. A set of them is an array of N x 4 corners x (x, y), clockwise from top left."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Quads = NDArray[np.float32]


def as_quads(corners: ArrayLike) -> Quads:
    return np.asarray(corners, np.float32).reshape(-1, 4, 2)


def rectangle(left: float, top: float, right: float, bottom: float) -> Quads:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def upright(quads: Quads) -> Quads:
    """The smallest level rectangle round each."""
    return as_quads([rectangle(*quad.min(axis=0), *quad.max(axis=0)) for quad in quads])


def thickness(quad: Quads) -> float:
    """The height of a line of text, whichever way it runs."""
    sides = np.linalg.norm(quad - quad[[1, 2, 3, 0]], axis=1)
    return cv2.contourArea(quad) / max(float(sides[0] + sides[2]) / 2, float(sides[1] + sides[3]) / 2, 1e-6)


def grown(quad: Quads, distance: float) -> Quads:
    """Each side moved outwards by `distance`, or inwards if that is negative."""
    edges = quad[[1, 2, 3, 0]] - quad
    leaving = edges / np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-6)
    arriving = leaving[[3, 0, 1, 2]]
    sines = np.abs(arriving[:, :1] * leaving[:, 1:] - arriving[:, 1:] * leaving[:, :1])
    return (quad + (arriving - leaving) * distance / np.maximum(sines, 0.3)).astype(np.float32)


def shared_area(first: Quads, second: Quads) -> float:
    return max(cv2.intersectConvexConvex(first, second)[0], 0.0)


def overlap(first: Quads, second: Quads) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1e-6)

"""Puts strokes on paper, and the paper through a scanner."""

from __future__ import annotations

import cv2
import numpy as np

from inkgrade_export.synthesis.strokes import Strokes

MARGIN = 12
_SUBPIXEL_BITS = 4


def draw(strokes: Strokes, pen: float) -> np.ndarray:
    """Ink from 0 to 1, from a pen that is about `pen` pixels wide."""
    points = strokes[:, :2] - strokes[:, :2].min(axis=0) + MARGIN
    width, height = (points.max(axis=0) + MARGIN).astype(int)
    paths = np.split((points * (1 << _SUBPIXEL_BITS)).astype(np.int32), np.flatnonzero(strokes[:, 2])[1:])
    ink = np.zeros((height, width), np.uint8)
    cv2.polylines(ink, paths, False, (255,), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return np.minimum(cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 0.3 * pen) * (pen / 330), 1)


def patches(shape: tuple[int, ...], cell: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit size."""
    coarse = rng.standard_normal((int(shape[0] / cell) + 2, int(shape[1] / cell) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def scan(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A grey scan, with uneven pressure and whatever else a page holds around a line."""
    height, width = ink.shape
    ink = ink * np.clip(1 + patches(ink.shape, 9, rng) * np.float32(rng.uniform(0, 0.25)), 0.35, 1.1)
    if rng.random() < 0.1:  # the neighbouring lines' tails
        shift = (height - 2 * MARGIN + rng.uniform(-6, 6)) * rng.choice([-1, 1])
        move = np.array([[1, 0, rng.uniform(-0.7, 0.7) * width], [0, 1, shift]])
        ink = np.maximum(ink, cv2.warpAffine(ink, move, (width, height)))
    if rng.random() < 0.15:  # ruling or an underline, which line finding does not always erase
        y = int(height - MARGIN + rng.uniform(-22, 6))
        left, right = rng.uniform(-0.3 * width, 1.3 * width, 2).astype(int).tolist()
        cv2.line(ink, (left, y), (right, y + int(rng.integers(-2, 3))), (rng.uniform(0.3, 0.8),), 1)
    if rng.random() < 0.05:  # the edge of a box or a crop, through the lowest tails
        ink = ink[: height - MARGIN - int(rng.uniform(0, 0.12) * (height - 2 * MARGIN))]
    if rng.random() < 0.03:  # the sides of a box
        ink = np.pad(ink, ((MARGIN, MARGIN), rng.integers(5, 50, 2).tolist()))
        ink[:, rng.choice([3, -4], 2)] = rng.uniform(0.4, 1)
    if rng.random() < 0.08:  # dust
        at = int(rng.integers(ink.shape[1])), int(rng.integers(len(ink)))
        cv2.circle(ink, at, int(rng.integers(2)), (rng.uniform(0.4, 1),), -1)
    if rng.random() < 0.05:  # show-through
        ink = np.maximum(ink, cv2.blur(ink[::-1, ::-1], (3, 3)) * np.float32(rng.uniform(0.1, 0.3)))
    grey = np.clip(245 - ink * np.float32(rng.uniform(130, 230)), 0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        scale = rng.uniform(0.5, 0.8)
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.15:
        jpeg = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))))[1]
        grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return grey

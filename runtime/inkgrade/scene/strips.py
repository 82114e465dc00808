"""Turns a piece of a frame into the strip that the camera-text model reads. Training does the same."""

from __future__ import annotations

import cv2
import numpy as np

UNKNOWN = "\ufffd"  # read for a Chinese character that the model was not taught
_SQUEEZE = 0.8  # a character still has three or four frames, and a line takes a fifth less time
_LEAST_RANGE = 24  # grey levels; a blank wall's noise must not be stretched into shapes


def to_strip(grey: np.ndarray, height: int, stretch: float = 1.0) -> np.ndarray:
    """`height` rows, with its darkest pixel black and its lightest white."""
    rows, columns = grey.shape
    width = max(height // 4, round(columns * height / rows * stretch * _SQUEEZE))
    strip = cv2.resize(
        grey, (width, height), interpolation=cv2.INTER_AREA if rows > height else cv2.INTER_CUBIC
    )
    darkest, lightest, _, _ = cv2.minMaxLoc(strip)
    gain = 255 / max(lightest - darkest, _LEAST_RANGE)
    return cv2.convertScaleAbs(strip, alpha=gain, beta=-darkest * gain)

"""Puts the detector's boxes in reading order, and cuts each out of its frame as a level image."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from inkgrade.scene.quadrilaterals import Quads, rectangle, thickness

_MARGINS = 0.25, 0.12  # at the ends, and above and below, in heights of the text


def in_reading_order(quads: Sequence[Quads]) -> list[Quads]:
    """Rows from the top down, each from the left, so that a date stays beside its time."""
    rows: list[list[Quads]] = []
    for quad in sorted(quads, key=lambda quad: quad[:, 1].mean()):
        first = rows[-1][0] if rows else quad
        if rows and quad[:, 1].mean() - first[:, 1].mean() < min(thickness(quad), thickness(first)) / 2:
            rows[-1].append(quad)
        else:
            rows.append([quad])
    return [quad for row in rows for quad in sorted(row, key=lambda quad: quad[:, 0].min())]


def cut_out(grey: np.ndarray, quad: Quads) -> np.ndarray:
    """At the frame's own scale, with a margin."""
    width, height = (max(2.0, float(np.linalg.norm(quad[corner] - quad[0]))) for corner in (1, 3))
    thin = min(width, height)
    across, down = (margin * thin for margin in (_MARGINS if width >= height else _MARGINS[::-1]))
    # The corners are on the edges of pixels, and OpenCV counts from their centres.
    target = rectangle(across, down, across + width, down + height) - 0.5
    transform = cv2.getPerspectiveTransform(quad - 0.5, target)
    size = round(width + 2 * across), round(height + 2 * down)
    return cv2.warpPerspective(grey, transform, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

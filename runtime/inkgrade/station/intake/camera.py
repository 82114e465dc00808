"""Finds the page in a document camera's frame, and takes the perspective out of it."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from inkgrade.pages.page import Grey

_SEARCH_SIDE = 640
_LEAST_AREA = 0.15
# Grey levels by which paper outshines the desk along every side. A printed box has paper on both.
_LEAST_CONTRAST = 12


def flatten(frame: Grey) -> np.ndarray | None:
    """The page alone, seen from straight above. None unless all four of its edges are in view."""
    if (corners := find_page(frame)) is None:
        return None
    top, right, bottom, left = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
    width, height = round(max(top, bottom)), round(max(left, right))
    target = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    matrix = cv2.getPerspectiveTransform(corners, target)
    return cv2.warpPerspective(frame, matrix, (width, height), flags=cv2.INTER_CUBIC)


def find_page(frame: Grey) -> np.ndarray | None:
    """Its corners, clockwise from the top left."""
    scale = _SEARCH_SIDE / max(frame.shape)
    if min(frame.shape) * scale < 50:
        return None
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # Closing lifts the writing off the page.
    small = cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), 5)
    pages = [corners for corners in _quadrilaterals(small) if _outshines(small, corners)]
    if not pages:
        return None
    corners = max(pages, key=cv2.contourArea)
    across, down = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(down, across))]
    return ((np.roll(corners, -corners.sum(axis=1).argmin(), axis=0) + 0.5) / scale).astype(np.float32)


def _quadrilaterals(small: np.ndarray) -> Iterator[np.ndarray]:
    """By brightness, and by edges for a pale desk or uneven light."""
    bright = cv2.threshold(small, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
    edges = cv2.morphologyEx(cv2.Canny(small, 15, 45), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    for mask in (bright, edges):
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            hull = cv2.convexHull(contour)
            if (area := cv2.contourArea(hull)) > _LEAST_AREA * small.size:
                corners = cv2.approxPolyDP(hull, 0.02 * cv2.arcLength(hull, True), True)
                if len(corners) == 4 and cv2.contourArea(corners) > 0.97 * area:
                    yield corners[:, 0].astype(np.float32)


def _outshines(small: np.ndarray, corners: np.ndarray) -> bool:
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        along = np.linspace(start, end, 24)[2:-2]
        inward = corners.mean(axis=0) - (start + end) / 2
        inward *= 5 / np.linalg.norm(inward)
        inside, outside = (
            np.rint(along + step).astype(int).clip(0, np.array(small.shape[::-1]) - 1)
            for step in (inward, -inward)
        )
        contrast = small[inside[:, 1], inside[:, 0]].astype(int) - small[outside[:, 1], outside[:, 0]]
        if np.median(contrast) < _LEAST_CONTRAST:
            return False
    return True

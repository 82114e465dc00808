"""Stored pages as a person wants to see them: upright, and cut to an answer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkgrade.pages.page import Grey, Page, Size
from inkgrade.reading.results import PageReading
from inkgrade.reading.turning import turn_points, upright_size
from inkgrade.station.store import Store, readings, scans
from inkgrade.station.store.pages import StoredPage

# Left, top, right and bottom, on the upright page.
Box = tuple[float, float, float, float]
_WHITE = 255


@dataclass(frozen=True)
class UprightPage:
    """A page that has not been read yet is shown as it was scanned."""

    page: Page
    reading: PageReading | None

    @classmethod
    def load(cls, store: Store, stored: StoredPage) -> UprightPage:
        """Raises ScanError."""
        return cls(scans.image(store, stored.scan, stored.number), readings.latest(store, stored))

    @property
    def size(self) -> Size:
        return upright_size((self.page.width, self.page.height), self._turn)

    def points(self, polygon: ArrayLike) -> NDArray[np.float64]:
        """From the input's pixels to the upright page's."""
        return turn_points(polygon, self._turn, (self.page.width, self.page.height), self.size)

    def box(self, polygons: Iterable[ArrayLike], margin: float = 0.0) -> Box:
        """`margin` is a share of the page's width."""
        points, pad = np.vstack([self.points(each) for each in polygons]), margin * self.size[0]
        (left, top), (right, bottom) = points.min(axis=0) - pad, points.max(axis=0) + pad
        return max(0, left), max(0, top), min(self.size[0], right), min(self.size[1], bottom)

    def cut(self, box: Box | None = None, widest: int = 1400) -> Grey:
        left, top, right, bottom = box or (0, 0, *self.size)
        page = self.page
        scale = page.grey.shape[1] / page.width
        size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
        corners = np.array([(0, 0), (1, 0), (0, 1)]) / scale + (left, top)
        origin, *axes = scale * turn_points(corners, -self._turn, self.size, (page.width, page.height))
        matrix, flags = np.column_stack([*(axes - origin), origin]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(page.grey, matrix, size, flags=flags, borderValue=(_WHITE,))
        if size[0] > widest:
            smaller = widest, max(1, round(size[1] * widest / size[0]))
            picture = cv2.resize(picture, smaller, interpolation=cv2.INTER_AREA)
        return np.asarray(picture, np.uint8)

    @property
    def _turn(self) -> float:
        return self.reading.turn if self.reading else 0.0


def stacked(pictures: list[Grey]) -> Grey:
    width = max(each.shape[1] for each in pictures)
    padded = [np.pad(each, ((0, 0), (0, width - each.shape[1])), constant_values=_WHITE) for each in pictures]
    return np.vstack(padded)


def as_jpeg(picture: Grey) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

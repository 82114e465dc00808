"""Finds a booklet page in a scan or photograph, at any angle, by its corner marks and its QR code."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from inkgrade.pages.page import Grey
from inkgrade.reading.booklet import form
from inkgrade.reading.booklet.form import Sheet

# The side of the thumbnail that every page is looked at in: a pixel is then about a millimetre.
_THUMBNAIL = 330
_MOST_MARKS = 9
# A share of the paper's brightness, which allows for a faded photocopy.
_DARK = 0.75
# Millimetres by which the code may lie off the place that the corner marks give it.
_CODE_SLACK = 2.5


@dataclass(frozen=True)
class Located:
    """`to_pixels` is the homography from the page's millimetres to the image."""

    sheet: Sheet
    to_pixels: np.ndarray

    def straightened(self, grey: Grey, scale: float) -> np.ndarray:
        """The upright page at `scale` pixels a millimetre."""
        import cv2

        size = round(form.WIDTH * scale), round(form.HEIGHT * scale)
        matrix = self.to_pixels @ np.diag([1 / scale, 1 / scale, 1])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(grey, matrix, size, flags=flags, borderValue=(255,))


class DamagedError(Exception):
    """The page is a booklet's, but which one it is or where its boxes lie cannot be told."""


def locate(grey: Grey) -> Located | None:
    """None for ordinary paper, which is told from a thumbnail with no library loaded. Raises DamagedError."""
    if _solid_spots(grey) < 2:
        return None
    marks = _square_marks(grey)
    sheets = _codes(grey) if len(marks) else []
    if not sheets:
        if any(_frames_a_page(np.array(four)) for four in combinations(marks, 4)):
            raise DamagedError
        return None
    sheet, corners = sheets[0]
    if len(sheets) > 1 or (matrix := _fit(marks[:, :2], corners)) is None:
        raise DamagedError
    return Located(sheet, matrix)


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    mapped = np.column_stack([points, np.ones(len(points))]) @ matrix.T
    return mapped[:, :2] / mapped[:, 2:]


def _solid_spots(grey: Grey) -> int:
    """Roughly how many patches of solid ink stand on paper. A pen's stroke is too thin to be one."""
    step = max(1, round(max(grey.shape) / _THUMBNAIL))
    small = np.ascontiguousarray(grey[::step, ::step])
    if min(small.shape) < 40:
        return 0
    greys = np.sort(small[::4, ::4], axis=None, kind="stable")
    dark = small < int(np.ceil(_DARK * greys[len(greys) * 9 // 10]))
    rows, columns = dark.shape

    def shifted(down: int, across: int) -> np.ndarray:
        return dark[7 + down : rows - 7 + down, 7 + across : columns - 7 + across]

    solid = np.logical_and.reduce([shifted(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)])
    solid &= ~(shifted(-7, 0) | shifted(7, 0) | shifted(0, -7) | shifted(0, 7))
    return len({(row // 40, column // 40) for row, column in np.argwhere(solid).tolist()})


def _square_marks(grey: Grey) -> np.ndarray:
    """The x, y and side of the largest solid squares."""
    import cv2

    step = max(1, max(grey.shape) // 800)
    small = np.ascontiguousarray(grey[::step, ::step])
    pen = max(3, max(small.shape) // 200 | 1)
    paper = cv2.dilate(small, np.ones((8 * pen + 1, 8 * pen + 1), np.uint8))
    dark = cv2.morphologyEx(
        (small < _DARK * paper).astype(np.uint8), cv2.MORPH_OPEN, np.ones((pen, pen), np.uint8)
    )
    marks = []
    for contour in cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), sides, _ = cv2.minAreaRect(contour)
        square = min(sides) > max(0.65 * max(sides), 1.5 * pen) and max(sides) < 8 * pen
        if square and dark[round(y), round(x)] and cv2.contourArea(contour) > 0.8 * sides[0] * sides[1]:
            marks.append((x * step, y * step, (np.mean(sides) + 1) * step))
    return np.array(sorted(marks, key=lambda mark: -mark[2])[:_MOST_MARKS]).reshape(-1, 3)


def _codes(grey: Grey) -> list[tuple[Sheet, np.ndarray]]:
    """Our codes, each with its corners clockwise from its own top left."""
    import cv2
    import zxingcpp

    # A coarse or soft scan often yields once it is enlarged and sharpened.
    for scale in (1, 2) if max(grey.shape) < 2000 else (1,):
        image: np.ndarray = np.ascontiguousarray(grey)
        if scale > 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
            image = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 2), -1, 0)
        found = []
        for code in zxingcpp.read_barcodes(
            image, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode), try_invert=False
        ):
            if sheet := Sheet.parse(code.bytes.decode(errors="replace")):
                at = code.position
                corners = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
                found.append((sheet, np.array([(corner.x, corner.y) for corner in corners]) / scale))
        if found:
            return found
    return []


def _fit(marks: np.ndarray, code: np.ndarray) -> np.ndarray | None:
    """The code says roughly where each mark is, and the marks then fix the page. One may be torn off."""
    import cv2

    left, top, right, bottom = form.CODE
    printed = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)
    corners = np.array(form.MARKS, np.float32)
    rough = np.linalg.lstsq(np.column_stack([code, np.ones(4)]), printed, rcond=None)[0]
    places = np.column_stack([marks, np.ones(len(marks))]) @ rough
    off_code = (np.abs(places - printed.mean(axis=0)) > (right - left) / 2).any(axis=1)
    marks, places = marks[off_code].astype(np.float32), places[off_code]
    distances = np.linalg.norm(places[:, None] - corners, axis=2)
    for count in (4, 3):
        fits = []
        for chosen in map(list, combinations(range(len(marks)), count)):
            which = distances[chosen].argmin(axis=1)
            if len(set(which)) < count:
                continue
            if count == 4:
                matrix = cv2.getPerspectiveTransform(corners[which], marks[chosen])
            else:
                matrix = np.vstack([cv2.getAffineTransform(corners[which], marks[chosen]), [0, 0, 1]])
            if abs(np.linalg.det(matrix)) > 1e-6:
                fits.append((np.abs(transform(code, np.linalg.inv(matrix)) - printed).max(), matrix))
        if fits and (best := min(fits, key=lambda fit: fit[0]))[0] < _CODE_SLACK:
            return best[1]
    return None


def _frames_a_page(marks: np.ndarray) -> bool:
    """Whether four marks have the size and the spacing of ours."""
    ours = np.array(form.MARKS)
    spans, expected = (
        np.sort([np.linalg.norm(one - other) for one, other in combinations(points, 2)])
        for points in (marks[:, :2], ours)
    )
    scale = np.mean(spans / expected)
    sized = np.abs(marks[:, 2] / scale / form.MARK_SIDE - 1).max() < 0.25
    return bool(sized and np.abs(spans / expected / scale - 1).max() < 0.08)

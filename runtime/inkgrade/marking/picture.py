"""Draws a page with the lines that were found and each question's mark."""

from __future__ import annotations

import cv2
import numpy as np

from inkgrade.marking.assigning import assign
from inkgrade.marking.key import Key
from inkgrade.marking.results import Mark, MarkedScript
from inkgrade.pages import Page
from inkgrade.reading import PageReading

Colour = tuple[int, int, int]

# Blue, green, red, as OpenCV orders them.
_FULL, _SHORT, _REVIEW, _PLAIN = (60, 140, 30), (40, 40, 200), (0, 130, 220), (150, 150, 150)
_WIDTH, _MARGIN, _ROW = 1240, 360, 44


def draw_marked_page(page: Page, reading: PageReading, script: MarkedScript, key: Key) -> np.ndarray:
    """A BGR picture. Marks go in an added margin, so that they never cover the writing."""
    scale = _WIDTH / page.width
    height = max(1, round(page.height * scale))
    scan = cv2.resize(page.grey, (_WIDTH, height), interpolation=cv2.INTER_AREA)
    picture = np.full((height, _WIDTH + _MARGIN, 3), 255, np.uint8)
    picture[:, :_WIDTH] = scan[..., None]
    for line in reading.lines:
        _outline(picture, np.array(line.polygon) * scale, _PLAIN)
    answers = assign([reading], key)
    unplaced = []
    baselines: list[int] = []
    for mark in script.marks:
        polygons = [np.array(region.polygon) * scale for region in answers[mark.question].regions]
        if not polygons:
            unplaced.append(mark)
            continue
        for polygon in polygons:
            _outline(picture, polygon, _colour(mark))
        baseline = int(polygons[0][:, 1].mean()) + 10
        while any(abs(baseline - other) < _ROW * 0.7 for other in baselines):  # Two answers on one line.
            baseline += 4
        baselines.append(baseline)
        _write(picture, _caption(mark), baseline, _colour(mark))

    pending = f" so far, {script.pending} to review" if script.pending else ""
    notes = [(f"{_caption(mark)} (not found on this page)", _colour(mark)) for mark in unplaced]
    notes.append((f"Total {script.total:g} / {script.out_of:g}{pending}", (0, 0, 0)))
    foot = np.full((_ROW * len(notes) + _ROW // 2, picture.shape[1], 3), 255, np.uint8)
    for row, (text, colour) in enumerate(notes, 1):
        _write(foot, text, row * _ROW, colour, left=20)
    return np.vstack([picture, foot])


def _outline(picture: np.ndarray, polygon: np.ndarray, colour: Colour) -> None:
    cv2.polylines(picture, [np.rint(polygon).astype(np.int32)], True, colour, 2, cv2.LINE_AA)


def _caption(mark: Mark) -> str:
    outcome = "review" if mark.mark is None else f"{mark.mark:g} / {mark.max_marks:g}"
    return f"Q{mark.question}: {outcome}"


def _colour(mark: Mark) -> Colour:
    if mark.mark is None:
        return _REVIEW
    return _FULL if mark.mark == mark.max_marks else _SHORT


def _write(picture: np.ndarray, text: str, baseline: int, colour: Colour, left: int = _WIDTH + 20) -> None:
    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, 1.0, colour, 2, cv2.LINE_AA)

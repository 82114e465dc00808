"""A teacher's transcripts as training data: images, and a list with `relative/path.png text` on each line."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import cv2
import numpy as np

from inkgrade.errors import ScanError
from inkgrade.pages.page import Grey
from inkgrade.station.reports.upright import Box, UprightPage
from inkgrade.station.store import Store, marks, pages

_MARGIN, _LABEL_WORDS = 0.004, 2


def training_files(store: Store, exam: int) -> Iterator[tuple[str, bytes]]:
    """A transcript has no line breaks, so an answer's lines are set end to end in one image."""
    load = functools.lru_cache(2)(lambda page: UprightPage.load(store, pages.get(store, page)))
    listed: list[str] = []
    for script, regions, text, read in store.all(
        "SELECT script, c.regions, c.text, a.text FROM corrections c JOIN answers a USING (script, question)"
        " JOIN scripts ON id = script WHERE exam = ? AND typed AND c.text != '' ORDER BY script, question",
        exam,
    ):
        lines = []
        try:
            for index, outline in enumerate(marks.load_outlines(regions)):
                page = load(outline.page)
                box = page.box([outline.polygon], _MARGIN)
                if index == 0:
                    box, glued = _past_label(page, box, read)
                    text = glued + text
                lines.append(page.cut(box, widest=4000))
        except ScanError:
            continue
        if lines:
            name = f"images/{script}-{len(listed) + 1}.png"
            listed.append(f"{name} {text}\n")
            yield name, cv2.imencode(".png", _end_to_end(lines))[1].tobytes()
    yield "labels.txt", "".join(listed).encode()


def _past_label(page: UprightPage, box: Box, read: str) -> tuple[Box, str]:
    """The question's number is in an answer's outline but not in its text. It is cut off or, if it touches
    the first word, returned to be added to the text.
    """
    left, top, right, bottom = box
    first = next(iter(read.split()), "")
    for line in page.reading.lines if page.reading and first else ():
        if top <= page.points(line.polygon)[:, 1].mean() <= bottom:
            words = [each for each in line.words if left <= (each.left + each.right) / 2 <= right]
            for index, word in enumerate(words[: _LABEL_WORDS + 1]):
                if word.text.endswith(first):
                    start = (words[index - 1].right + word.left) / 2 if index else left
                    return (start, top, right, bottom), word.text.removesuffix(first)
    return box, ""


def _end_to_end(lines: list[Grey]) -> Grey:
    height = max(each.shape[0] for each in lines)
    padded = []
    for line in lines:
        spare, gap = height - line.shape[0], (height // 4,) * 2
        padded.append(np.pad(line, ((spare // 2, spare - spare // 2), gap), constant_values=np.median(line)))
    return np.hstack(padded)

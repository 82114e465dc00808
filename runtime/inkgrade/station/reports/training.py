"""A teacher's transcripts as training data: images, and a list with `relative/path.png text` on each line."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

import cv2
import numpy as np

from inkgrade.errors import ScanError
from inkgrade.pages.page import Grey
from inkgrade.station.reports.upright import Box, UprightPage
from inkgrade.station.store import Store, marks, pages

_MARGIN = 0.004
_LABEL = re.compile(r"\(?(?:[Qq]|ప్ర)?\.?\d{1,3}(?:[a-z]?[.,:)\]]+(?!\d)|$)")


def training_files(store: Store, exam: int) -> Iterator[tuple[str, bytes]]:
    """A transcript has no line breaks, so an answer's lines are set end to end in one image."""
    load = functools.lru_cache(2)(lambda page: UprightPage.load(store, pages.get(store, page)))
    listed: list[str] = []
    for outlines, text in marks.transcripts(store, exam):
        lines = []
        try:
            for index, outline in enumerate(outlines):
                page = load(outline.page)
                box = page.box([outline.polygon], _MARGIN)
                if index == 0:
                    box, glued = _past_label(page, box, text)
                    text = text and glued + text
                lines.append(page.cut(box, widest=4000))
        except ScanError:
            continue
        if lines and text:
            name = f"images/{len(listed) + 1}.png"
            listed.append(f"{name} {text}\n")
            yield name, cv2.imencode(".png", _end_to_end(lines))[1].tobytes()
    yield "labels.txt", "".join(listed).encode()


def _past_label(page: UprightPage, box: Box, text: str) -> tuple[Box, str]:
    """The question's number is in an answer's outline but not in its `text`. It is cut off or, if it touches
    the first word, returned to be added to the text.
    """
    left, top, right, bottom = box
    words = [
        word
        for line in (page.reading.lines if page.reading else ())
        if top <= page.points(line.polygon)[:, 1].mean() <= bottom
        for word in line.words
        if left <= (word.left + word.right) / 2 <= right
    ]
    if not words or not (label := _LABEL.match(words[0].text)):
        return box, ""
    if label[0].isdigit() and text[:1].isdigit():  # With no stop after it, it may be the answer.
        return box, ""
    if label[0] != words[0].text or len(words) == 1:
        return box, label[0]
    return ((words[0].right + words[1].left) / 2, top, right, bottom), ""


def _end_to_end(lines: list[Grey]) -> Grey:
    height = max(each.shape[0] for each in lines)
    padded = []
    for line in lines:
        spare, gap = height - line.shape[0], (height // 4,) * 2
        padded.append(np.pad(line, ((spare // 2, spare - spare // 2), gap), constant_values=np.median(line)))
    return np.hstack(padded)

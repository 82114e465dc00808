"""The printed page, in millimetres from its top left, and the QR code that describes it.

The code holds every box's place, so that a page is read without its key and stays valid for a corrected one.
Booklets are on paper in people's cupboards: a change to anything here needs a new `_FORMAT`.
"""

from __future__ import annotations

import re
import string
from dataclasses import dataclass
from urllib.parse import unquote

Rectangle = tuple[float, float, float, float]  # left, top, right, bottom

WIDTH, HEIGHT = 210, 297
MARK_SIDE = 6
MARKS = ((12, 12), (198, 12), (198, 285), (12, 285))
CODE: Rectangle = (160, 9, 190, 39)
LEFT, RIGHT, TOP, BOTTOM = 18, 192, 44, 276
# Boxes lie on a grid of STEP, and a line of writing is three steps high.
STEP, WRITING_LINE, HEADING_LINE, HEADING_GAP = 4, 12, 6, 1
# What a page has for its code when its corner marks were found but the code could not be used.
DAMAGED = "?"
_FORMAT = "INK1"
_DIGITS = string.digits + string.ascii_letters
_CODE = re.compile(
    rf"{_FORMAT}\|(\w*)\|([^|]*)\|(\d{{1,3}})/(\d{{1,3}})\|([pa])((?:\|[^|]+[0-9a-zA-Z]{{5}})+)"
)


@dataclass(frozen=True)
class Box:
    """Its heading stands above it, on `heading_lines` of which the last is `heading_width` long.

    `trait` is four bits that tell this question from another paper's of the same number; 0 says nothing.
    """

    label: str
    top: int
    height: int
    heading_lines: int
    heading_width: int
    trait: int

    @property
    def rectangle(self) -> Rectangle:
        return LEFT, self.top, RIGHT, self.top + self.height

    @property
    def guides(self) -> range:
        return range(self.top + WRITING_LINE, self.top + self.height - STEP, WRITING_LINE)

    @property
    def heading(self) -> tuple[Rectangle, ...]:
        last = self.top - HEADING_GAP - HEADING_LINE
        above = (LEFT, last - (self.heading_lines - 1) * HEADING_LINE, RIGHT, last)
        return (LEFT, last, LEFT + self.heading_width, self.top), *([above] * (self.heading_lines > 1))


@dataclass(frozen=True)
class Sheet:
    """One page of a booklet. `copy` is empty on a master that is meant for photocopying.

    `by_prompts` says that the boxes' traits were drawn from the questions' prompts.
    """

    copy: str
    roll: str
    page: int
    pages: int
    by_prompts: bool
    boxes: tuple[Box, ...]

    @property
    def code(self) -> str:
        boxes = [
            _escaped(box.label) + "".join(_DIGITS[number] for number in _numbers(box)) for box in self.boxes
        ]
        head = [_FORMAT, self.copy, _escaped(self.roll), f"{self.page}/{self.pages}", "ap"[self.by_prompts]]
        return "|".join(head + boxes)

    @classmethod
    def parse(cls, code: str) -> Sheet | None:
        """None for anything but one of our codes."""
        if not (match := _CODE.fullmatch(code)):
            return None
        boxes = []
        for field in match[6].split("|")[1:]:
            top, height, lines, width, trait = map(_DIGITS.index, field[-5:])
            boxes.append(
                Box(unquote(field[:-5]), TOP + top * STEP, height * STEP, lines, width * STEP, trait)
            )
        page, pages = int(match[3]), int(match[4])
        if not 1 <= page <= pages or any(not 0 < box.height <= BOTTOM - box.top for box in boxes):
            return None
        return cls(match[1], unquote(match[2]), page, pages, match[5] == "p", tuple(boxes))


def _numbers(box: Box) -> tuple[int, ...]:
    return (
        (box.top - TOP) // STEP,
        box.height // STEP,
        box.heading_lines,
        box.heading_width // STEP,
        box.trait,
    )


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("|", "%7C")

"""Shares a key's questions out over the pages of a booklet."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from reportlab.lib.units import mm

from inkgrade.errors import UsageError
from inkgrade.marking.booklets import trait
from inkgrade.marking.key import Key, Question
from inkgrade.reading.booklet import form
from inkgrade.reading.booklet.form import Box
from inkgrade.station.reports.pdf import text_width, wrap

HEADING_SIZE = 11
_WIDTH = (form.RIGHT - form.LEFT) * mm
_MOST_HEADING_LINES, _MOST_PAGES = 30, 999
# More than this of the code for boxes, and its squares get too fine for a 150 dpi scan.
_CODE_BYTES, _BYTES_A_BOX = 90, 6
_LETTERS_A_LINE = 32


@dataclass(frozen=True)
class Placed:
    box: Box
    heading: tuple[str, ...]


def has_prompts(key: Key) -> bool:
    return 2 * sum(bool(question.prompt) for question in key.questions) > len(key.questions)


def lay_out(key: Key, room: float = 1.0) -> list[list[Placed]]:
    """Each page's boxes. `room` scales the space for written answers."""
    pages: list[list[Placed]] = []
    free, spent, section, by_prompts = form.BOTTOM, 0, None, has_prompts(key)
    for question in key.questions:
        heading = _heading(question, opens_section=question.section != section)
        above = _on_grid(len(heading) * form.HEADING_LINE + form.HEADING_GAP)
        most = (form.BOTTOM - form.TOP - above) // form.WRITING_LINE
        height = min(_height(question, room), most * form.WRITING_LINE)
        cost = len(question.name.encode()) + _BYTES_A_BOX
        if cost > _CODE_BYTES:
            raise UsageError(
                f"The question '{question.name}' needs a short number; put its words under 'prompt'"
            )
        if free + above + height > form.BOTTOM or spent + cost > _CODE_BYTES:
            pages.append([])
            free, spent = form.TOP, 0
        width = _on_grid(min(_WIDTH, text_width(heading[-1], HEADING_SIZE)) / mm)
        box = Box(question.name, free + above, height, len(heading), width, trait(question, by_prompts))
        pages[-1].append(Placed(box, heading))
        free, spent, section = box.top + height + form.STEP, spent + cost, question.section
    if len(pages) > _MOST_PAGES:
        raise UsageError(f"The booklet would have {len(pages):,} pages; the limit is {_MOST_PAGES}")
    return pages


def _heading(question: Question, opens_section: bool) -> tuple[str, ...]:
    number = question.name if question.name.endswith((".", ")")) else f"{question.name}."
    text = f"{number} {question.prompt} [{question.marks:g}]"
    if opens_section and (section := question.section):
        choice = f": answer any {section.best} / ఏవైనా {section.best} రాయండి" if section.best else ""
        text = f"Section / విభాగం {section.name}{choice}\n{text}"
    # A blank to fill in would draw the answer away from its box, and may be too long to wrap.
    text = re.sub(r"_{7,}", "______", text)
    lines = [line for paragraph in text.splitlines() for line in wrap(paragraph, _WIDTH, HEADING_SIZE)]
    if len(lines) > _MOST_HEADING_LINES:
        raise UsageError(
            f"Prompt {question.name} takes {len(lines)} lines; the limit is {_MOST_HEADING_LINES}"
        )
    return tuple(lines)


def _height(question: Question, room: float) -> int:
    if question.type in ("choice", "number"):  # No guide, which could hide a decimal point.
        return form.WRITING_LINE + form.STEP * (question.type == "number")
    longest = max(map(len, question.answers), default=0)
    least = 6 if question.type == "manual" else 2
    lines = max(least, 2 * question.marks, 1 + longest // _LETTERS_A_LINE)
    return math.ceil(room * lines) * form.WRITING_LINE


def _on_grid(length: float) -> int:
    return math.ceil(length / form.STEP) * form.STEP

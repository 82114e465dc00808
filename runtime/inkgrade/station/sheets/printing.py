"""Draws booklets into a PDF. Nothing here sees an answer."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import zxingcpp
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from inkgrade.errors import UsageError
from inkgrade.marking.key import Key
from inkgrade.reading.booklet import form
from inkgrade.reading.booklet.form import Rectangle, Sheet
from inkgrade.station.reports.pdf import draw_text, new_pdf, text_width
from inkgrade.station.sheets.layout import HEADING_SIZE, Placed, has_prompts, lay_out
from inkgrade.station.store.scripts import Student

MOST_PAGES = 20_000
# No 0, O, 1 or I, since people read a booklet's number off the page.
_LETTERS = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"
_ADVICE = "Write only inside the boxes. గడులలో మాత్రమే రాయండి."
_HEADER_RIGHT = form.CODE[0] - 5


def write_booklets(
    file: BinaryIO,
    key: Key,
    title: str = "",
    *,
    students: Sequence[Student] = (),
    copies: int = 0,
    names: bool = True,
    duplex: bool = False,
    room: float = 1.0,
) -> int:
    """One booklet for each student and `copies` numbered ones, or else one master. Returns a booklet's pages.

    With `duplex`, a booklet of odd length ends in an empty page, so that no two students share a sheet.
    """
    if not 0.25 <= room <= 10:
        raise UsageError(f"The room for answers must be from 0.25 to 10 times the usual, but is {room:g}")
    pages = lay_out(key, room)
    if copies < 0 or (len(students) + copies) * len(pages) > MOST_PAGES:
        raise UsageError(f"Print from 0 to {MOST_PAGES // len(pages):,} of these booklets at a time")
    canvas = new_pdf(file, title or "Answer booklet", (form.WIDTH * mm, form.HEIGHT * mm))
    for number, page in enumerate(pages, 1):
        canvas.beginForm(f"page{number}")
        _draw_body(canvas, page, title, f"{number} / {len(pages)}")
        canvas.endForm()
    owners, by_prompts = [*students, *[Student("")] * copies], has_prompts(key)
    for student in owners or [Student("")]:
        copy = "".join(secrets.choice(_LETTERS) for _ in range(8)) if owners else ""
        for number, page in enumerate(pages, 1):
            canvas.doForm(f"page{number}")
            boxes = tuple(placed.box for placed in page)
            _draw_code(canvas, Sheet(copy, student.roll, number, len(pages), by_prompts, boxes).code)
            _text(canvas, 132, 39, copy, 9, _HEADER_RIGHT)
            if names:
                _text(canvas, 42, 28, student.name, 11, 100)
                _text(canvas, 129, 28, student.roll, 11, _HEADER_RIGHT)
            canvas.showPage()
        if duplex and len(pages) % 2:
            canvas.showPage()
    canvas.save()
    return len(pages)


def _draw_body(canvas: Canvas, page: Sequence[Placed], title: str, number: str) -> None:
    half = form.MARK_SIDE / 2
    for x, y in form.MARKS:
        canvas.rect(*_points((x - half, y - half, x + half, y + half)), stroke=0, fill=1)
    _text(canvas, 21, 14.5, title, 14, 136, bold=True)
    _text(canvas, 140, 14.5, number, 11, _HEADER_RIGHT)
    canvas.setLineWidth(0.5)
    for label, left, line, right in (
        ("Name / పేరు", form.LEFT, 40, 100),
        ("Roll no. / సంఖ్య", 102, 127, _HEADER_RIGHT),
    ):
        _text(canvas, left, 28, label, 9.5, line)
        canvas.line(line * mm, _up(30), right * mm, _up(30))
    _text(canvas, form.LEFT, 39, _ADVICE, 9.5, 130)
    for placed in page:
        box = placed.box
        for above, text in enumerate(reversed(placed.heading)):
            baseline = box.top - form.HEADING_GAP - 2 - above * form.HEADING_LINE
            _text(canvas, form.LEFT, baseline, text, HEADING_SIZE, form.RIGHT)
        canvas.setStrokeGray(0.75)
        canvas.setLineWidth(0.4)
        for y in box.guides:
            canvas.line(form.LEFT * mm, _up(y), form.RIGHT * mm, _up(y))
        canvas.setStrokeGray(0)
        canvas.setLineWidth(0.7)
        canvas.rect(*_points(box.rectangle))


def _draw_code(canvas: Canvas, code: str) -> None:
    barcode = zxingcpp.create_barcode(code.encode(), zxingcpp.BarcodeFormat.QRCode, ec_level="M")
    dark = np.array(barcode.to_image(add_quiet_zones=False)) == 0
    left, top, right, _ = form.CODE
    module = (right - left) * mm / len(dark)
    edges = np.argwhere(np.diff(dark, axis=1, prepend=False, append=False)).reshape(-1, 4)
    runs = [f"{start} {row} {end - start} 1 re" for row, start, _, end in edges.tolist()]
    canvas.saveState()
    canvas.transform(module, 0, 0, -module, left * mm, _up(top))
    canvas.addLiteral(" ".join([*runs, "f"]))
    canvas.restoreState()


def _text(
    canvas: Canvas, x: float, y: float, text: str, size: float, right: float, bold: bool = False
) -> None:
    """Made smaller if it would pass `right`."""
    if width := text_width(text, size, bold=bold):
        draw_text(canvas, x * mm, _up(y), text, size * min(1, (right - x) * mm / width), bold=bold)


def _points(rectangle: Rectangle) -> Rectangle:
    left, top, right, bottom = rectangle
    return left * mm, _up(bottom), (right - left) * mm, (bottom - top) * mm


def _up(y: float) -> float:
    return (form.HEIGHT - y) * mm

"""Writes PDFs in which Telugu is properly shaped. Lengths are points, from the page's bottom left.

HarfBuzz shapes each word and its outlines are drawn. The plain text lies under them, unseen, so that it can
be searched and copied.
"""

from __future__ import annotations

import functools
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import uharfbuzz as hb
from fontTools.pens.basePen import BasePen
from reportlab.lib.pagesizes import A4
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

FONTS = Path(__file__).with_name("fonts")
# Telugu hangs further below its line than Latin does.
LEADING = 1.55
_REGULAR, _BOLD = "NotoSansTelugu-Regular", "NotoSansTelugu-SemiBold"
# Every PDF reader has it, and with it the Greek and mathematical signs that our font lacks.
_FALLBACK = "Helvetica"
_FILLED, _UNSEEN = 0, 3


def new_pdf(file: BinaryIO, title: str, size: tuple[float, float] = A4) -> Canvas:
    """A ReportLab canvas. The same drawing gives the same bytes."""
    if _REGULAR not in pdfmetrics.getRegisteredFontNames():
        pdfmetrics.registerFont(TTFont(_REGULAR, FONTS / f"{_REGULAR}.ttf"))
    canvas = Canvas(file, pagesize=size, invariant=True, pageCompression=True)
    canvas.setTitle(title)
    canvas.setCreator("Inkgrade")
    return canvas


def draw_text(canvas: Canvas, x: float, y: float, text: str, size: float, *, bold: bool = False) -> None:
    """One line with its baseline at `y`, in the canvas's fill colour."""
    text = " ".join(text.split())
    if not (width := text_width(text, size, bold=bold)):
        return
    canvas.saveState()
    unseen = canvas.beginText(x, y)
    unseen.setFont(_REGULAR, size)
    unseen.setTextRenderMode(_UNSEEN)
    unseen.setHorizScale(100 * width / (pdfmetrics.stringWidth(text, _REGULAR, size) or width))
    unseen.textOut(text)
    canvas.drawText(unseen)
    canvas.restoreState()
    for run, (outline, advance) in _shaped(text, bold):
        canvas.saveState()
        if outline is None:
            canvas.setFont(_FALLBACK, size)
            canvas.drawString(x, y, run, mode=_FILLED)
        elif outline:
            scale = size / _font(bold).face.upem
            canvas.transform(scale, 0, 0, scale, x, y)
            canvas.addLiteral(f"{outline} f")
        canvas.restoreState()
        x += advance * size


def text_width(text: str, size: float, *, bold: bool = False) -> float:
    return size * sum(advance for _, (_, advance) in _shaped(" ".join(text.split()), bold))


def wrap(text: str, width: float, size: float, *, bold: bool = False) -> list[str]:
    """Breaks at spaces only, so that no akshara is cut."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size, bold=bold) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _shaped(text: str, bold: bool) -> list[tuple[str, tuple[str | None, float]]]:
    """In runs of one script, since HarfBuzz takes a run's script from its first letter."""
    runs = [(kind, "".join(characters)) for kind, characters in groupby(text, _kind)]
    return [
        (run, (None, pdfmetrics.stringWidth(run, _FALLBACK, 1)) if kind == "missing" else _shape(run, bold))
        for kind, run in runs
    ]


def _kind(character: str) -> str:
    if "\u0c00" <= character <= "\u0c7f" or character in "\u200c\u200d":
        return "telugu"
    if character == " ":
        return "space"
    return "other" if _font(False).get_nominal_glyph(ord(character)) else "missing"


@functools.lru_cache(2048)
def _shape(run: str, bold: bool) -> tuple[str, float]:
    """The run's outline as PDF path operators in font units, and its advance in ems."""
    font, buffer, pen = _font(bold), hb.Buffer(), _PathPen()
    buffer.add_str(run)
    buffer.guess_segment_properties()
    hb.shape(font, buffer)
    advance = 0
    for glyph, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        pen.origin = advance + position.x_offset, position.y_offset
        font.draw_glyph_with_pen(glyph.codepoint, pen)
        advance += position.x_advance
    return " ".join(pen.operators), advance / font.face.upem


@functools.cache
def _font(bold: bool) -> Any:
    return hb.Font(hb.Face((FONTS / f"{_BOLD if bold else _REGULAR}.ttf").read_bytes()))


class _PathPen(BasePen):
    def __init__(self) -> None:
        super().__init__()
        self.origin = 0, 0
        self.operators: list[str] = []

    def _moveTo(self, point: tuple[float, float]) -> None:
        self._add("m", point)

    def _lineTo(self, point: tuple[float, float]) -> None:
        self._add("l", point)

    def _curveToOne(self, *points: tuple[float, float]) -> None:
        self._add("c", *points)

    def _closePath(self) -> None:
        self._add("h")

    def _add(self, operator: str, *points: tuple[float, float]) -> None:
        self.operators += [f"{x + self.origin[0]:.0f} {y + self.origin[1]:.0f}" for x, y in points]
        self.operators.append(operator)

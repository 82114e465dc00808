"""Draws each setting's time as a bar of its stages. Pillow does it, so a base install has the plot too."""

from __future__ import annotations

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from inkgrade.bench.results import TOTAL, Result

# Told apart with any colour vision.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
_MARGIN, _ROW, _BAR, _BARS_WIDTH, _FIGURES_WIDTH = 24, 40, 11, 640, 240


def draw_bars(title: str, bars: Sequence[tuple[str, Result]]) -> bytes:
    """A PNG file."""
    font = ImageFont.load_default(16)
    stages = list(dict.fromkeys(stage for _, result in bars for stage in _parts(result)))
    colours = {stage: _COLOURS[index % len(_COLOURS)] for index, stage in enumerate(stages)}
    longest = max(max(result.percentiles()[2], sum(_parts(result).values())) for _, result in bars)
    scale = _BARS_WIDTH / (longest or 1)
    left = 2 * _MARGIN + round(max(font.getlength(label) for label, _ in bars))
    image = Image.new("RGB", (left + _BARS_WIDTH + _FIGURES_WIDTH, _ROW * (len(bars) + 3)), "white")
    draw = ImageDraw.Draw(image)

    def write(x: float, y: float, text: str) -> None:
        draw.text((x, y), text, "black", font, anchor="lm")

    write(_MARGIN, _MARGIN, title)
    for row, (label, result) in enumerate(bars):
        x, y = float(left), _MARGIN + _ROW * (row + 1)
        write(_MARGIN, y, label)
        for stage, ms in _parts(result).items():
            draw.rectangle((x, y - _BAR, x + ms * scale, y + _BAR), colours[stage])
            x += ms * scale
        figures = result.percentiles()
        marks = [left + ms * scale for ms in figures]
        draw.line((marks[0], y, marks[2], y), "black", 2)
        for mark in marks:
            draw.line((mark, y - _BAR // 2, mark, y + _BAR // 2), "black", 2)
        write(left + _BARS_WIDTH + _MARGIN, y, " / ".join(f"{ms:.4g}" for ms in figures) + " ms")
    x, y = _MARGIN, image.height - _ROW
    for stage, colour in colours.items():
        draw.rectangle((x, y - _BAR // 2, x + _BAR, y + _BAR // 2), colour)
        write(x + 2 * _BAR, y, stage)
        x += 2 * _BAR + font.getlength(stage) + _MARGIN
    write(x, y, "Bars: medians. Ticks and figures: p50 / p95 / p99.")
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _parts(result: Result) -> dict[str, float]:
    """The medians of the stages that make up the total, which are those listed before it."""
    stages = list(result.stages_ms)
    return {stage: max(0, result.percentiles(stage)[0]) for stage in stages[: stages.index(TOTAL)] or [TOTAL]}

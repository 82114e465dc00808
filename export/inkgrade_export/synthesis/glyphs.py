"""Letter forms as pen strokes, from fonts and from real ink."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from inkgrade.errors import UsageError
from inkgrade.reading import script
from inkgrade_export.recognizer.alphabet import LATIN, TELUGU_DIGITS
from inkgrade_export.synthesis.strokes import BODY, Strokes, moved, trace

Style = Mapping[str, list[Strokes]]  # the forms that one font, or one set of real ink, has for each shape

_TALL = 1.6  # bodies
_ORIGIN = (40, 100)
_SYLLABLES = [base + sign for base in script.CONSONANTS for sign in ("", *script.VOWEL_SIGNS, script.VIRAMA)]


def require_shaping() -> None:
    """Without it Pillow still draws Telugu, with every sign and subscript out of place."""
    if not features.check("raqm"):
        raise UsageError("Pillow cannot shape Telugu here. Install FriBiDi (Debian: libfribidi0).")


def find_fonts(folders: Sequence[Path]) -> tuple[list[ImageFont.FreeTypeFont], list[ImageFont.FreeTypeFont]]:
    """The Telugu fonts and the Latin ones. A font that has Telugu is used for Telugu alone."""
    require_shaping()
    paths = [path for folder in folders for path in sorted(folder.rglob("*"))]
    telugu, latin = [], []
    for path in paths:
        if path.suffix.lower() not in (".ttf", ".otf", ".woff"):
            continue
        if font := _sized(path, "ఠ", 1.3):
            telugu.append(font)
        elif font := _sized(path, "x", 1.0):
            latin.append(font)
    if not telugu or not latin:
        raise UsageError("Training needs at least one Telugu font and one Latin font. See --fonts.")
    return telugu, latin


def latin_style(font: ImageFont.FreeTypeFont) -> Style:
    """Tall shapes are brought to one height, so that forms from different fonts go together."""
    style = _style(font, LATIN + "×÷°•")
    for text, [form] in style.items():
        top = -form[:, 1].min()
        if top > _TALL * BODY or (top > 0 and (text.isupper() or text.isdigit())):
            form[:, :2] *= _TALL * BODY / top
    return style


def telugu_style(font: ImageFont.FreeTypeFont) -> Style:
    style = _style(font, [*_SYLLABLES, *script.VOWELS, *TELUGU_DIGITS])
    # A shape that cannot stand alone is what it adds to a letter.
    carrier = _render(font, "న")
    around = cv2.dilate(carrier.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(bool)
    for mark in (*script.SUBSCRIPTS, *script.FINALS):
        ink = _render(font, "న" + mark)
        if (ink & carrier).sum() > 0.9 * carrier.sum() and (ink & ~around).sum() > 20:
            style[mark] = [_on_baseline(ink & ~around)]
    return style


def real_style(shapes: Iterable[tuple[np.ndarray, str]], fonts: Sequence[Style]) -> Style:
    """Forms from real ink (0 paper, 255 pen). A crop has no baseline, so it goes where the fonts put it."""
    style: dict[str, list[Strokes]] = {}
    places: dict[str, np.ndarray | None] = {}
    for ink, text in shapes:
        if text not in places:
            known = [font[text][0].T for font in fonts if text in font]
            boxes = [(y.min(), y.max(), np.ptp(x)) for x, y, _ in known]
            places[text] = np.median(boxes, axis=0) if boxes else None
        left, top, width, height = cv2.boundingRect((ink > 60).astype(np.uint8))
        if (place := places[text]) is None or height < 8:
            continue
        scale = (place[1] - place[0] + 2) / height
        if not 0.55 < (width * scale + 4) / (place[2] + 6) < 1.7:
            continue  # It was cut with a part missing, or with a neighbour.
        crop = np.pad(ink[top : top + height, left : left + width], 1)
        mask = cv2.resize(crop, None, fx=max(scale, 1), fy=max(scale, 1)) > 70
        if len(form := trace(mask, min(scale, 1))):
            style.setdefault(text, []).append(moved(form, -form[:, 0].min(), place[1] - form[:, 1].max()))
    return style


def _sized(path: Path, sample: str, bodies: float) -> ImageFont.FreeTypeFont | None:
    """The font at the size where `sample` is that many bodies high, if the font has it."""
    font = ImageFont.truetype(path, 60)
    ink = _render(font, sample)
    if not ink.any() or np.array_equal(ink, _render(font, "\U0010fffd")):
        return None
    return ImageFont.truetype(path, round(60 * bodies * BODY / ink.any(axis=1).sum()))


def _render(font: ImageFont.FreeTypeFont, text: str) -> np.ndarray:
    image = Image.new("L", (220, 170))
    ImageDraw.Draw(image).text(_ORIGIN, text, 255, font, anchor="ls")
    return np.asarray(image) > 80


def _on_baseline(ink: np.ndarray) -> Strokes:
    left, top, width, height = cv2.boundingRect(ink.astype(np.uint8))
    form = trace(ink[top : top + height, left : left + width].copy())
    return moved(form, -form[:, 0].min(), top - _ORIGIN[1])


def _style(font: ImageFont.FreeTypeFont, texts: Sequence[str]) -> dict[str, list[Strokes]]:
    missing = _render(font, "\U0010fffd")
    inks = ((text, _render(font, text)) for text in texts)
    return {text: [_on_baseline(ink)] for text, ink in inks if ink.any() and not np.array_equal(ink, missing)}

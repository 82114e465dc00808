"""Letters of fonts, thinned to the path that a pen would take."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, features
from skimage.morphology import skeletonize

from inkgrade.errors import UsageError
from inkgrade.reading import script
from inkgrade_export.recognizer.alphabet import LATIN, TELUGU_DIGITS

BODY = 28  # the height of a small letter, in the units of a glyph's points
Font = dict[str, np.ndarray]  # points (x, y) from the glyph's left edge and the baseline; y grows down

_ORIGIN = (40, 100)
_SYLLABLES = [base + sign for base in script.CONSONANTS for sign in ("", *script.VOWEL_SIGNS, script.VIRAMA)]


def load_fonts(folders: Sequence[Path]) -> tuple[list[Font], list[Font]]:
    """The Telugu fonts and the Latin ones. A font that has Telugu is used for Telugu alone."""
    if not features.check("raqm"):
        raise UsageError("Pillow cannot shape Telugu here. Install FriBiDi (Debian: libfribidi0).")
    paths = [path for folder in folders for path in sorted(folder.rglob("*"))]
    telugu, latin = [], []
    for path in paths:
        if path.suffix.lower() not in (".ttf", ".otf", ".woff"):
            continue
        if font := _sized(path, "ఠ", 1.3):
            telugu.append(_telugu_glyphs(font))
        elif font := _sized(path, "x", 1.0):
            latin.append(_glyphs(font, LATIN + "×÷°•"))
    if not telugu or not latin:
        raise UsageError("Training needs at least one Telugu font and one Latin font. See --fonts.")
    return telugu, latin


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


def _path(ink: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(ink.astype(np.uint8))
    rows, columns = np.nonzero(skeletonize(ink[top : top + height, left : left + width].copy()))
    return np.column_stack([columns - columns.min(), rows + top - _ORIGIN[1]]).astype(np.int16)


def _glyphs(font: ImageFont.FreeTypeFont, texts: Sequence[str]) -> Font:
    missing = _render(font, "\U0010fffd")
    inks = ((text, _render(font, text)) for text in texts)
    return {text: _path(ink) for text, ink in inks if ink.any() and not np.array_equal(ink, missing)}


def _telugu_glyphs(font: ImageFont.FreeTypeFont) -> Font:
    glyphs = _glyphs(font, [*_SYLLABLES, *script.VOWELS, *TELUGU_DIGITS])
    # A shape that cannot stand alone is what it adds to a letter.
    carrier = _render(font, "న")
    around = cv2.dilate(carrier.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(bool)
    for mark in (*script.SUBSCRIPTS, *script.FINALS):
        ink = _render(font, "న" + mark)
        if (ink & carrier).sum() > 0.9 * carrier.sum() and (ink & ~around).sum() > 20:
            glyphs[mark] = _path(ink & ~around)
    return glyphs

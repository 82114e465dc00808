"""Synthetic print, from clean type to worn letterpress."""

from __future__ import annotations

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrade.reading.script import FINALS, to_text
from inkgrade_export.recognizer.alphabet import SUBSCRIPT_RA, aksharas
from inkgrade_export.synthesis.paper import MARGIN, patches
from inkgrade_export.synthesis.strokes import BODY


def press(
    text: str, telugu: ImageFont.FreeTypeFont, latin: ImageFont.FreeTypeFont, rng: np.random.Generator
) -> np.ndarray:
    """Ink from 0 to 1. The line is set an akshara at a time, as metal type is."""
    sorts: list[str] = []
    for sort in map(to_text, aksharas(text)):
        sorts.append(sorts.pop() + sort if sorts and sort in FINALS else sort)
    image = Image.new("L", ((len(sorts) + 1) * 4 * BODY, 5 * BODY))
    draw, x = ImageDraw.Draw(image), float(BODY)
    tracking, looseness = rng.uniform(-0.5, 3), rng.choice([0.1, 1.5])
    has_brackets = rng.random() < 0.5
    for sort in sorts:
        if has_brackets and SUBSCRIPT_RA in sort:  # Older type sets the subscript ra before its letter.
            draw.arc((x, 1.3 * BODY, x + 0.9 * BODY, 3.5 * BODY), 80, 215, 255, 3)
            sort, x = sort.replace(SUBSCRIPT_RA, ""), x + 0.4 * BODY
        font = latin if sort.isascii() else telugu
        draw.text((int(x), 3 * BODY), sort, 255, font, anchor="ls")
        advance = rng.uniform(0.5, 1.4) * BODY if sort == " " else font.getlength(sort)
        x += advance + tracking + rng.exponential(looseness)
    ink: np.ndarray = np.pad(np.asarray(image.crop(image.getbbox())), MARGIN).astype(np.float32) / 255
    # Worn type and uneven inking break the thin strokes and clog the thick ones.
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.5, 1.5))
    wear = sum(patches(ink.shape, cell, rng) * rng.uniform(0, 0.22) for cell in (2.5, 6, 14))
    full = np.quantile(ink[::2, ::2], 0.99)
    return np.clip((ink * (1 + wear) - rng.uniform(0.25, 0.75) * full) * 5 + 0.5, 0, 1)

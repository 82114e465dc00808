"""Exports the camera-text model as a line recognizer, with int8 ranges from lines like its own."""

from __future__ import annotations

from pathlib import Path
from random import Random
from typing import cast

import numpy as np
from PIL import ImageFont

from inkgrade_export.camera_text.batches import Lines
from inkgrade_export.camera_text.network import load_camera_text
from inkgrade_export.camera_text.typefaces import Typeface, Typefaces
from inkgrade_export.exporting.recognizer import export_recognizer
from inkgrade_export.exporting.writing import Draft


def export_camera_text(checkpoint: Path) -> Draft:
    network, settings, card = load_camera_text(checkpoint)
    return export_recognizer(network, settings, card, _calibration_strips())


def _calibration_strips() -> list[np.ndarray]:
    """In the font that Pillow carries, so that exporting needs none."""
    font = cast(ImageFont.FreeTypeFont, ImageFont.load_default(32))
    smooth, pixels = [Typeface(font, grain) for grain in ("smooth", "pixels")]
    lines, rng = Lines(Typefaces([pixels], [smooth], [], [], [])), Random(0)
    return [lines.draw(rng)[0] for _ in range(120)]

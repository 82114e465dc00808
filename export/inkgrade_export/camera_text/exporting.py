"""Exports the camera-text model as a line recognizer, with int8 ranges from lines like its own."""

from __future__ import annotations

from pathlib import Path
from random import Random

import numpy as np

from inkgrade_export.camera_text.batches import Lines
from inkgrade_export.camera_text.network import load_camera_text
from inkgrade_export.camera_text.typefaces import Typefaces
from inkgrade_export.exporting.recognizer import export_recognizer
from inkgrade_export.exporting.writing import Draft


def export_camera_text(checkpoint: Path) -> Draft:
    network, settings, card = load_camera_text(checkpoint)
    return export_recognizer(network, settings, card, _calibration_strips())


def _calibration_strips() -> list[np.ndarray]:
    lines, rng = Lines(Typefaces.built_in()), Random(0)
    return [lines.draw(rng)[0] for _ in range(120)]

"""Drawn eyes of people who do not exist, for tests, timing and a bundle's samples."""

from __future__ import annotations

import cv2
import numpy as np

from inkgrade.iris.circles import sample
from inkgrade.pages.page import Grey


def synthetic_eye(person: int, shot: int = 0) -> Grey:
    """The person fixes the pattern. The shot moves, tilts, dilates, lights and half closes the eye."""
    own, random = np.random.default_rng(person), np.random.default_rng([person, shot, 1])
    layers = [cv2.GaussianBlur(own.standard_normal((64, 512), np.float32), (0, 0), size) for size in (1.5, 4)]
    pattern = sum(layer / layer.std() for layer in layers)
    radius = own.uniform(82, 98) * random.uniform(0.96, 1.04)
    pupil = radius * random.uniform(0.32, 0.45)
    y, x = np.mgrid[:240, :320]
    place = x - random.uniform(140, 180) + 1j * (y - random.uniform(110, 130))
    out = np.abs(place)
    around = (np.angle(place) + random.uniform(-0.1, 0.1)) % (2 * np.pi) * 511 / (2 * np.pi)
    iris = own.uniform(85, 120) + 11 * sample(
        np.asarray(pattern), around + 63j * (out - pupil) / (radius - pupil)
    )
    upper, lower = radius * random.uniform(0.72, 1.05), radius * random.uniform(0.88, 1.1)
    bend = place.real**2 / (4 * radius)
    above, below = bend - upper - place.imag, place.imag - lower + bend
    glint = np.abs(place - complex(*random.uniform(-10, 10, 2))) < 4
    parts = [glint, (above > 7) | (below > 0), above > 0, out < pupil, out < radius]
    eye = cv2.GaussianBlur(np.select(parts, [255, 175, 35, 8, iris], 200).astype(np.float32), (0, 0), 0.8)
    return np.clip(eye * random.uniform(0.8, 1.15) + random.normal(0, 2, eye.shape), 0, 255).astype(np.uint8)

"""Draws a line of text as a camera would overlay it, or as it would see it on a sign or stamped in metal."""

from __future__ import annotations

import itertools
from random import Random

import cv2
import numpy as np

from inkgrade_export.camera_text.scenery import Scenery
from inkgrade_export.camera_text.typefaces import CAPITAL, Typefaces


def draw_line(text: str, overlay: bool, typefaces: Typefaces, scenery: Scenery, rng: Random) -> np.ndarray:
    """A grey crop with some margin, as a detector or a person would cut it."""
    face = typefaces.pick(text, overlay, rng)
    tracking = rng.choice((0, 0, 0, rng.uniform(-0.05, 0.1), rng.uniform(0, 0.35)))
    mask, starts = face.draw(text, tracking, rng.choice((1, 1, 1, 1.4, 2)), overlay and rng.random() < 0.15)
    thin = cv2.countNonZero(cv2.erode(mask, np.ones((1, 5), np.uint8))) < 0.4 * cv2.countNonZero(mask)
    if thin and text.isascii() and rng.random() < 0.4:
        mask = cv2.dilate(mask, np.ones((rng.randint(1, 2), rng.randint(2, 3)), np.uint8))
    mask, starts = _framed(mask, starts, overlay, rng)
    ink, scene = mask * np.float32(1 / 255), scenery.piece(mask.shape, rng)
    picture = overlaid(ink, scene, starts, rng) if overlay else painted(ink, scene, rng)
    # The least scale at which it can be read. Chinese needs more pixels than Latin, and letters than digits.
    high, wide = ((6.5, 5.2) if overlay and ":" in text else (8, 6.5)) if text.isascii() else (11, 7)
    least = max(high / CAPITAL, wide * len(text) / mask.shape[1])
    return _filmed(picture, min(1.0, least * 2 ** (1.4 * rng.random() ** 1.3)), scenery, rng)


def _framed(mask: np.ndarray, starts: list[int], overlay: bool, rng: Random) -> tuple[np.ndarray, list[int]]:
    """Stretched, slanted and turned, with margins, and at times with the edges of the lines around it."""
    x, y, width, height = cv2.boundingRect(mask)
    width, height = max(width, CAPITAL // 2), max(height, CAPITAL // 2)
    pitch = width / max(1, len(starts)) / CAPITAL
    stretch = float(np.clip(2 ** rng.gauss(0, 0.25), 0.5 / pitch, max(1.0, 1.25 / pitch)))
    wild = not overlay and rng.random() < 0.5
    rise = rng.gauss(0, min(0.07, 5 / width) if wild else min(0.01, 0.8 / width))
    slant = rng.gauss(0, 0.15) if wild else 0.0
    loose = rng.choices((0.15, 0.35, 0.7), (3, 5, 1.2))[0] * height
    top, bottom = (rng.uniform(-0.03 * height, loose) + abs(rise) * width * 0.4 for _ in range(2))
    left, right = (
        rng.uniform(0, rng.choices((0.3, 0.6, 2), (5, 3, 1))[0] * height) + abs(slant) * 8 for _ in range(2)
    )
    size = round(width * stretch + left + right), round(height + top + bottom)
    linear = np.array([[stretch, slant], [rise, 1]])
    shift = (left + width * stretch / 2, top + height / 2) - linear @ (x + width / 2, y + height / 2)
    framed = cv2.warpAffine(mask, np.column_stack([linear, shift]), size)
    if rng.random() < 0.12:
        away = rng.choice((-1, 1)) * height * rng.uniform(1.15, 1.5)
        other = np.column_stack([linear, shift + np.array([rng.uniform(-60, 60), away])])
        framed = np.maximum(framed, cv2.warpAffine(mask, other, size))
    return framed, [max(0, round(left + (start - x) * stretch)) for start in starts]


def overlaid(ink: np.ndarray, scene: np.ndarray, starts: list[int], rng: Random) -> np.ndarray:
    """An on-screen display. `ink` is from 0 to 1, and `starts` are the columns where its characters begin."""
    gain = rng.choice((rng.uniform(0.05, 0.5), rng.uniform(0.5, 1.1), rng.uniform(0.5, 1.1)))
    style = rng.choices(("bare", "outline", "shadow", "box", "contrary"), (34, 22, 7, 17, 20))[0]
    ceiling = rng.uniform(120, 235) if style == "bare" else 255
    scene = scene * (min(gain, 1) * ceiling / 255) + rng.uniform(0, max(0.0, 1 - gain)) * ceiling
    light, dark = rng.uniform(max(215.0, min(ceiling + 30, 255)), 255), rng.uniform(0, 50)
    colour: np.ndarray | float = light
    if style == "outline":
        edge = cv2.dilate(ink, np.ones((rng.randint(3, 6),) * 2, np.uint8))
        scene += (dark - scene) * edge * rng.uniform(0.5, 1)
    elif style == "shadow":
        scene += (dark - scene) * np.roll(ink, (rng.randint(1, 3), rng.randint(1, 3)), (0, 1))
    elif style == "box":
        x, y, width, height = cv2.boundingRect((ink > 0.3).view(np.uint8))
        pad = rng.randint(1, 7)
        box = scene[max(0, y - pad) : y + height + pad, max(0, x - pad) : x + width + pad]
        box += (dark - box) * rng.choice((1, rng.uniform(0.4, 1)))
    elif style == "contrary":
        # Each character is black or white, against whatever is behind it.
        colour = np.empty(ink.shape[1], np.float32)
        behind = scene.mean(axis=0)
        turning = rng.choice((rng.uniform(100, 150), float(np.clip(behind.mean(), 70, 180))))
        for start, end in itertools.pairwise([0, *starts[1:], ink.shape[1]]):
            if len(behind[start:end]):
                colour[start:end] = dark if behind[start:end].mean() > turning else light
    if style in ("outline", "box") and rng.random() < 0.2:
        colour = rng.uniform(130, 220)  # green or yellow, in grey
    picture = scene + (colour - scene) * ink * rng.choice((1, 1, rng.uniform(0.7, 1)))
    return 255 - picture if rng.random() < 0.12 else picture


def painted(ink: np.ndarray, scene: np.ndarray, rng: Random) -> np.ndarray:
    """Print on a surface, or its relief under light from one side."""
    contrast = rng.uniform(40, 170)
    picture = (scene - scene.mean()) * (contrast / 170 * rng.choice((0.08, 0.2, 0.45))) + rng.uniform(
        25, 230 - contrast
    )
    style = rng.choices(("flat", "relief", "outline", "shadow"), (66, 16, 9, 9))[0]
    if style == "relief":
        depth = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.6, 1.2))
        light = np.roll(depth, (rng.choice((-1, 1)), rng.randint(-1, 1)), (0, 1)) - depth
        picture += (light * rng.uniform(0.6, 1.6) + depth * rng.uniform(0.3, 0.9)) * contrast
    else:
        if style == "outline":
            picture += cv2.dilate(ink, np.ones((4, 4), np.uint8)) * (contrast * rng.uniform(-0.7, -0.3))
            contrast *= 1.4
        elif style == "shadow":
            picture -= (
                np.roll(ink, (rng.randint(1, 3), rng.randint(-3, 3)), (0, 1)) * (1 - ink) * (0.6 * contrast)
            )
        picture += ink * contrast
    picture *= np.linspace(rng.uniform(0.7, 1.1), rng.uniform(0.7, 1.1), ink.shape[1], dtype=np.float32)
    return 255 - picture if rng.random() < 0.55 else picture


def _filmed(picture: np.ndarray, scale: float, scenery: Scenery, rng: Random) -> np.ndarray:
    """Blurred, reduced, sharpened, noisy and compressed."""
    picture = cv2.GaussianBlur(
        picture,
        (0, 0),
        rng.uniform(0.3, 0.55) / scale * rng.choice((1, 1, 1, 1.3)),
        sigmaY=rng.uniform(0.28, 0.5) / scale,
    )
    size = max(4, round(picture.shape[1] * scale)), max(4, round(len(picture) * scale))
    picture = cv2.resize(picture, size)
    if rng.random() < 0.3:
        picture = picture + (picture - cv2.blur(picture, (3, 3))) * rng.uniform(0.3, 1.5)
    picture += scenery.noise(picture.shape, rng) * (float(picture.std()) * 0.16 * rng.random() ** 2)
    grey = picture.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.7:
        _, packed = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, rng.randint(30, 90)))
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return grey

"""Varies a scene: its framing, its exposure, and text pasted in from another."""

from __future__ import annotations

from random import Random

import cv2
import numpy as np

from inkgrade.scene.finding import working_scale
from inkgrade.scene.quadrilaterals import Quads, as_quads, grown, overlap, shared_area, thickness
from inkgrade_export.detector.photos import Scene


def cropped(scene: Scene, rows: int, columns: int, rng: Random) -> Scene:
    """At about the scale that the detector will see, and mostly with a labelled line in view."""
    size = np.array([columns, rows])
    scale = working_scale(max(scene.grey.shape)) * 2 ** rng.uniform(-0.45, 0.3)
    stretch, turn = 2 ** rng.gauss(0, 0.1), rng.gauss(0, rng.choice((0.03, 0.12)))
    linear = scale * np.array([[stretch, rng.gauss(0, 0.07)], [turn, 1 / stretch]])
    middle = np.array([rng.uniform(0.2, 0.8) * side for side in scene.grey.shape[::-1]])
    room = size / 4
    if scene.labelled is not None and len(scene.labelled) and rng.random() < 0.85:
        box = rng.choice(list(scene.labelled))
        linear *= min(1, *(size * 1.05 / np.ptp(box @ linear.T, axis=0)))
        middle, room = box.mean(axis=0), np.maximum(size - np.ptp(box @ linear.T, axis=0), 0) / 2
    place = size / 2 + room * (rng.uniform(-1, 1), rng.uniform(-0.8, 0.8))
    return _warped(scene, np.column_stack([linear, place - linear @ middle]), rows, columns)


def with_pasted_text(scene: Scene, donor: Scene, rng: Random) -> Scene:
    """Copy-paste: a few of the donor's lines, turned and resized, where the scene has no text."""
    if donor.labelled is None or scene.labelled is None or not len(donor.text):
        return scene
    grey, text, labelled = scene.grey.copy(), list(scene.text), list(scene.labelled)
    rows, columns = grey.shape
    for _ in range(rng.randint(1, 3)):
        line = rng.choice(list(donor.labelled if len(donor.labelled) and rng.random() < 0.5 else donor.text))
        scale = working_scale(max(donor.grey.shape)) * 2 ** rng.uniform(-0.45, 0.3)
        move = cv2.getRotationMatrix2D(line.mean(axis=0).tolist(), rng.gauss(0, 4), scale)
        for _ in range(4):
            move[:, 2] += (rng.uniform(0.3, 0.7) * columns, rng.uniform(0.05, 0.95) * rows) - _moved(
                line, move
            ).mean(axis=(0, 1))
            (box,) = _moved(line, move)
            patch = grown(box, 0.1 * thickness(box))
            if not any(shared_area(patch, other) for other in text):
                inside = cv2.fillConvexPoly(np.zeros_like(grey), patch.round().astype(np.int32), (1,))
                cv2.copyTo(cv2.warpAffine(donor.grey, move, (columns, rows)), inside, grey)
                text.append(box)
                labelled.extend(_moved(own, move)[0] for own in donor.labelled if overlap(own, line) > 0.4)
                break
    return Scene(grey, as_quads(text), as_quads(labelled))


def exposed(scene: Scene, rng: Random) -> Scene:
    """Another exposure, focus and compression."""
    gain = rng.uniform(0.55, 1.15)
    levels = np.linspace(0, 1, 256) ** (2 ** rng.gauss(0, 0.3)) * gain + rng.uniform(0, 1) * (1 - gain)
    table = (255 * levels.clip(0, 1)).astype(np.uint8)
    grey = cv2.LUT(scene.grey, 255 - table if rng.random() < 0.15 else table)
    synthetic = scene.labelled is None
    if rng.random() < 0.1:
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.4, 0.9))
    if rng.random() < (0.6 if synthetic else 0.1):
        noise = np.random.default_rng(rng.getrandbits(32)).standard_normal(grey.shape, np.float32)
        grey = (grey + noise * rng.uniform(0, 5)).clip(0, 255).astype(np.uint8)
        _, packed = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, rng.randint(25, 90)))
        grey = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return Scene(grey, scene.text, scene.labelled)


def _moved(quads: Quads, move: np.ndarray) -> Quads:
    """OpenCV's matrices map pixels' centres, which are half a pixel in from a box's coordinates."""
    return as_quads((quads - 0.5) @ move[:, :2].T + move[:, 2] + 0.5)


def _warped(scene: Scene, move: np.ndarray, rows: int, columns: int) -> Scene:
    grey = cv2.warpAffine(scene.grey, move, (columns, rows), borderValue=cv2.mean(scene.grey))
    return Scene(
        grey, _moved(scene.text, move), None if scene.labelled is None else _moved(scene.labelled, move)
    )

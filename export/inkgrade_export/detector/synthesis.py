"""Synthetic scenes: a camera's overlay, print on signs and labels, and characters stamped in metal."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

import cv2
import numpy as np
from skimage.morphology import skeletonize

from inkgrade.scene.quadrilaterals import Quads, as_quads, grown, rectangle, shared_area, thickness
from inkgrade_export.camera_text import texts
from inkgrade_export.camera_text.drawing import overlaid, painted
from inkgrade_export.camera_text.scenery import Scenery
from inkgrade_export.camera_text.typefaces import CAPITAL, Typefaces
from inkgrade_export.detector.photos import Scene

_MARGIN = 0.2  # round a line's ink, in its heights
_CAPITAL_OCTAVES = {"overlay": (2.8, 4.7), "print": (2.9, 5.5), "stamped": (4, 6)}  # 7 to 64 pixels


class Synthesiser:
    def __init__(self, typefaces: Typefaces) -> None:
        self._typefaces, self._scenery = typefaces, Scenery()

    def draw(self, rows: int, columns: int, rng: Random) -> Scene:
        kind = rng.choices(("overlay", "print", "stamped", "empty"), (33, 19, 43, 5))[0]
        capital = 2 ** rng.uniform(*_CAPITAL_OCTAVES.get(kind, _CAPITAL_OCTAVES["print"]))
        # Outlines and shadows are made for text of one size, so small text is drawn larger and reduced.
        zoom = float(np.clip(CAPITAL / capital, 0.8, 1.6))
        shape = round(rows * zoom), round(columns * zoom)
        picture = self._scenery.piece(shape, rng)
        ink, lines = self._write(shape, kind, capital * zoom / CAPITAL, rng)
        if kind == "overlay" and len(lines):
            starts = list(range(0, shape[1], max(1, round(0.8 * capital * zoom))))
            picture = overlaid(ink, picture, starts, rng)
        elif len(lines):
            surface = self._stamped(ink, rng) if kind == "stamped" else painted(ink, picture.copy(), rng)
            picture = _on_panels(surface, picture, lines, rng) if rng.random() < 0.5 else surface
        picture = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), zoom * rng.uniform(0.35, 0.8))
        grey = cv2.resize(picture, (columns, rows)).clip(0, 255).astype(np.uint8)
        return Scene(grey, as_quads(lines / zoom), None)

    def _write(self, shape: tuple[int, int], kind: str, size: float, rng: Random) -> tuple[np.ndarray, Quads]:
        """Ink from 0 to 1, in a few blocks of lines that do not touch."""
        ink = np.zeros(shape, np.uint8)
        placed: list[Quads] = []
        frame = rectangle(0, 0, shape[1], shape[0])
        overlay, turn = kind == "overlay", rng.gauss(0, rng.choice((0.02, 0.08, 0.25)))
        for _ in range(0 if kind == "empty" else rng.randint(1, 2 if kind == "stamped" else 4)):
            scale = size * (1 if overlay else 2 ** rng.uniform(-0.2, 0.3))
            linear = scale * np.diag([2 ** rng.gauss(-0.25 * (kind == "stamped"), 0.22), 1])
            if not overlay:
                cos, sin = np.cos(turn), np.sin(turn)
                linear = np.array([[cos, rng.gauss(0, 0.1) - sin], [sin, cos]]) @ linear
            origin = np.array([rng.uniform(-0.1, 0.5) * shape[1], rng.uniform(0, shape[0] - CAPITAL * scale)])
            if overlay and rng.random() < 0.4:
                origin[1] = rng.choice((rng.uniform(0, 6), shape[0] - CAPITAL * scale - rng.uniform(1, 8)))
            for _ in range(rng.choice((1, 1, 1, 2) if kind == "stamped" else (1, 1, 2, 3))):
                mask = self._line(kind, rng)
                height, width = mask.shape
                box = grown(rectangle(0, 0, width, height), _MARGIN * height) @ linear.T + origin
                box = box.astype(np.float32)
                if any(shared_area(_room_needed(box), other) for other in placed):
                    break
                if shared_area(box, frame) > thickness(box) ** 2 * 0.6 and height > CAPITAL / 2:
                    cv2.max(ink, cv2.warpAffine(mask, np.column_stack([linear, origin]), shape[::-1]), ink)
                    placed.append(box)
                origin = origin + linear @ (0, height * rng.uniform(1.36, 2))
        return ink * np.float32(1 / 255), as_quads(placed)

    def _line(self, kind: str, rng: Random) -> np.ndarray:
        makers: dict[str, tuple[Callable[[Random], str], ...]] = {
            "overlay": (texts.stamp, texts.camera_name, texts.any_text),
            "stamped": (texts.code,),
        }
        text = rng.choice(makers.get(kind, (texts.sign, texts.sign, texts.any_text)))(rng)
        if max(text) > "ÿ" and not self._typefaces.chinese:
            text = texts.code(rng)
        tracking = rng.uniform(0, 0.5) if kind == "stamped" else rng.choice((0, 0, rng.uniform(0, 0.3)))
        face = self._typefaces.pick(text, kind == "overlay", rng)
        mask, _ = face.draw(
            text[: rng.randint(3, 12)].upper() if kind == "stamped" else text,
            tracking,
            rng.choice((1, 1, 1.5, 2)),
        )
        left, top, width, height = cv2.boundingRect(mask)
        return mask[top : top + max(height, 1), left : left + max(width, 1)]

    def _stamped(self, ink: np.ndarray, rng: Random) -> np.ndarray:
        """Grooves in rough, flecked or scaly metal, lit from one side. A punch leaves a thin line."""

        def mottle(cell: float) -> np.ndarray:
            cells = tuple(min(int(side / cell) + 2, 512) for side in ink.shape)
            return cv2.resize(self._scenery.noise(cells, rng), ink.shape[::-1], interpolation=cv2.INTER_CUBIC)

        thin = rng.random() < 0.7
        grooves = skeletonize(ink > 0.35).astype(np.float32) if thin else ink
        depth = cv2.GaussianBlur(grooves, (0, 0), rng.uniform(0.4, 0.9) if thin else rng.uniform(0.7, 1.8))
        relief = np.roll(depth, (rng.randint(-1, 1), rng.choice((-1, 1))), (0, 1)) - depth
        shine = rng.uniform(-1, 1) + mottle(30) * rng.uniform(0, 0.7)
        marks = relief * rng.uniform(0.3, 1.5) + depth * shine
        contrast = rng.uniform(50, 150)
        marks *= contrast / max(float(np.abs(marks).max()), 0.1)
        fine, broad = mottle(2 ** rng.uniform(0, 2)), mottle(rng.uniform(20, 70))
        flecks = (mottle(2 ** rng.uniform(0.7, 2.5)) + 0.5 * broad - rng.uniform(1.5, 3.2)).clip(0, 1)
        scale = (broad + 0.6 * mottle(6) + 0.4 * fine).clip(-0.3, 0.3)
        roughness = fine * rng.uniform(0, 0.13) + flecks * rng.uniform(-0.4, 1.2) + scale * rng.random() ** 3
        return rng.uniform(50, 170) + marks + contrast * (roughness + broad * rng.uniform(0, 0.15))


def _room_needed(box: Quads) -> Quads:
    """Lines may share their margins above and below. End to end they need a gap, or they would be one."""
    height, along = thickness(box), (box[1] - box[0]) / np.linalg.norm(box[1] - box[0])
    return grown(box, -0.12 * height) + along * height * np.array([[-1], [1], [1], [-1]], np.float32)


def _on_panels(surface: np.ndarray, scenery: np.ndarray, lines: Quads, rng: Random) -> np.ndarray:
    """The surface shows round its text, and the scenery everywhere else."""
    panels = np.zeros(surface.shape, np.uint8)
    for group in [lines] if rng.random() < 0.6 else lines[:, None]:
        outline = cv2.boxPoints(cv2.minAreaRect(group.reshape(-1, 2))).astype(np.float32)
        corners = grown(outline, thickness(group[0]) * rng.uniform(0.05, 1.2))
        cv2.fillConvexPoly(panels, corners.round().astype(np.int32), (1,))
    return np.where(panels, surface, scenery)

"""A synthetic writer: places glyphs' pen paths with the habits and wobble of one hand."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from inkgrade.reading.script import STRUCK, SUBSCRIPTS
from inkgrade_export.recognizer.alphabet import aksharas
from inkgrade_export.recognizer.glyphs import BODY, Font

_RA = "్ర"
_ARROW = [(0, -0.5), (1.5, -0.5), (1.1, -0.85), (1.5, -0.5), (1.1, -0.15)]


def _stroke(corners: Sequence[Sequence[float]] | np.ndarray) -> np.ndarray:
    """Points along straight moves between corners, which are given in bodies."""
    ends = np.asarray(corners, float) * BODY
    along = np.append(0, np.hypot(*np.diff(ends, axis=0).T).cumsum())
    steps = np.arange(0, along[-1] + 1, 0.8)
    return np.column_stack([np.interp(steps, along, axis) for axis in ends.T])


class Hand:
    def __init__(self, telugu: Sequence[Font], latin: Sequence[Font], rng: np.random.Generator) -> None:
        self._rng = rng
        self._fonts = (telugu, latin)
        self._habit = int(rng.integers(1 << 16))
        self._mixing = rng.choice([0.0, 0.3, 1.0])
        self._wobble = rng.uniform(0.2, 1.3)
        self._gaps = (rng.uniform(0, 0.55) * BODY, rng.uniform(-0.05, 0.3) * BODY)
        self._lifted_ticks = rng.uniform(0, 0.3) * BODY * (rng.random() < 0.4)
        self._reach = rng.uniform(0.8, 1.6, 2)
        self._beside = rng.random() ** 2

    def write(self, text: str) -> np.ndarray:
        """The line as a grey scan. Raises KeyError for a shape that no font has."""
        rng, x = self._rng, 0.0
        words: list[np.ndarray] = []
        space = max(self._gaps) + rng.uniform(0.45, 1.2) * BODY
        for word in text.split():
            points = self._struck_word() if word == STRUCK else self._word(word)
            if word.isalnum() and word.isascii() and len(word) <= 2 and not words and rng.random() < 0.3:
                points = self._circled(points)
            words.append(points + np.array([x - points[:, 0].min(), rng.normal(0, 2 * self._wobble)]))
            x = words[-1][:, 0].max() + space * rng.uniform(0.85, 1.5)
        return self._draw(self._warp(np.concatenate(words)))

    def _word(self, word: str) -> np.ndarray:
        shapes, x = [], 0.0
        for tokens in aksharas(word):
            points = self._akshara(tokens)
            shapes.append(points + np.array([x - points[:, 0].min(), 0]))
            x = shapes[-1][:, 0].max() + self._gaps[tokens[0].isascii()] + self._rng.normal(1.5, 1.5)
        return np.concatenate(shapes)

    def _akshara(self, tokens: list[str]) -> np.ndarray:
        rng = self._rng
        points = self._glyph("".join(token for token in tokens if token not in SUBSCRIPTS))
        if not tokens[0].isascii():
            points[points[:, 1] < -1.05 * BODY, 1] -= self._lifted_ticks
        for token in filter(SUBSCRIPTS.__contains__, tokens):
            left, right = points[:, 0].min(), points[:, 0].max()
            if token == _RA and rng.random() < 0.55:
                top, low, end = rng.uniform(-1.5, -0.4), rng.uniform(0.1, 0.6), rng.uniform(-0.1, 1.1)
                bracket = _stroke([(-0.2, top), (-0.45, -0.3), (-0.4, low - 0.15), (-0.2, low), (end, low)])
                points = np.concatenate([points, bracket + np.array([left, 0])])
                continue
            mark = self._glyph(token) * rng.uniform(0.8, 1.25)
            rises = mark[:, 1].min() < -0.3 * BODY
            if token == _RA:
                shift = [left, 0]
            elif rises:
                shift = [right - rng.uniform(-0.2, 0.6) * np.ptp(mark[:, 0]), rng.uniform(-2, 7)]
            elif rng.random() < self._beside or points[:, 1].max() > 0.4 * BODY:
                shift = [right - rng.uniform(-2, 10), rng.uniform(-10, 2)]
            else:
                shift = [left + rng.uniform(0, 0.6) * (right - left), rng.uniform(0, 5)]
            points = np.concatenate([points, mark + np.array(shift)])
        return points

    def _glyph(self, text: str) -> np.ndarray:
        rng = self._rng
        if text == "→":
            points = _stroke(_ARROW)
        else:
            fonts = self._fonts[text < "\u0c00" or text == "•"]
            first = int(rng.integers(len(fonts))) if rng.random() < self._mixing else self._habit
            turn = (fonts[(first + step) % len(fonts)] for step in range(len(fonts)))
            points = next((font for font in turn if text in font), {})[text].astype(float)
        if len(points) > 60 and rng.random() < 0.25:  # a quick hand leaves loops open
            points = points[np.hypot(*(points - points[rng.integers(len(points))]).T) > rng.uniform(1, 4)]
        change = np.eye(2) + rng.normal(0, 0.09 * self._wobble, (2, 2))
        return points @ change + np.array([0, rng.normal(0, 1.6 * self._wobble)])

    def _struck_word(self) -> np.ndarray:
        rng = self._rng
        points = self._word("".join(rng.choice(list("aeioutnsrhlcdmp"), rng.integers(2, 8))))
        passes = rng.integers(2, 6)
        xs = np.resize([-0.2, points[:, 0].max() / BODY + 0.2], passes)
        return np.concatenate([points, _stroke(np.column_stack([xs, rng.uniform(-0.9, -0.1, passes)]))])

    def _circled(self, points: np.ndarray) -> np.ndarray:
        angles = np.linspace(0, self._rng.uniform(5.6, 6.6), 400) + self._rng.uniform(0, 6)
        radii = np.ptp(points, axis=0) * 0.6 + self._rng.uniform(5, 12, 2)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        return np.concatenate([points, centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])])

    def _warp(self, points: np.ndarray) -> np.ndarray:
        rng, y = self._rng, points[:, 1]
        y += np.minimum(y + BODY, 0) * (self._reach[0] - 1) + np.maximum(y, 0) * (self._reach[1] - 1)
        waves = np.sin(points @ rng.normal(0, 0.11, (2, 8)) + rng.uniform(0, 6.3, 8))
        points = points + waves @ rng.normal(0, 0.85 * self._wobble, (8, 2))
        slant, slope = rng.normal(-0.08, 0.2), rng.normal(0, 0.012)
        return points @ np.array([[rng.uniform(0.7, 1.3), slope], [slant, 1]]) * rng.uniform(0.55, 0.8)

    def _draw(self, points: np.ndarray) -> np.ndarray:
        rng = self._rng
        columns, rows = np.rint(points - points.min(axis=0) + 14).astype(int).T
        ink = np.zeros((rows.max() + 15, columns.max() + 15), np.uint8)
        ink[rows, columns] = 255
        if rng.random() < 0.15:  # ruling or an underline, which line finding does not always erase
            ends = [(int(x), int(rows.max() + rng.uniform(-6, 18))) for x in rng.uniform(0, ink.shape[1], 2)]
            cv2.line(ink, ends[0], (ends[1][0], ends[0][1] + int(rng.integers(-2, 3))), (200,))
        pen = np.ones((rng.choice([2, 2, 3]), rng.choice([2, 2, 3])), np.uint8)
        stroke = cv2.GaussianBlur(cv2.dilate(ink, pen), (0, 0), rng.uniform(0.4, 0.9))
        return (245 - stroke * np.float32(rng.uniform(0.55, 0.95))).astype(np.uint8)

"""A synthetic writer: places letter forms with the habits and wobble of one hand."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from inkgrade.reading.script import STRUCK, SUBSCRIPTS
from inkgrade_export.recognizer.alphabet import SUBSCRIPT_RA, aksharas
from inkgrade_export.synthesis.glyphs import Style
from inkgrade_export.synthesis.strikes import strike
from inkgrade_export.synthesis.strokes import (
    BODY,
    Strokes,
    loosened,
    moved,
    opened,
    reproportioned,
    rounded,
    stroke,
    swollen,
    wave_shifts,
)

_ARROW = {"→": [stroke(np.array([(0, -0.5), (1.5, -0.5), (1.1, -0.85), (1.5, -0.5), (1.1, -0.15)]) * BODY)]}


class Hand:
    """`care` is from 0, for any hand at all, to 1, for a copybook one."""

    def __init__(self, styles: Sequence[Style], rng: np.random.Generator, care: float = 0.0) -> None:
        self._rng = rng
        self._styles = [styles[index] for index in rng.permutation(len(styles)).tolist()]
        self._forms: dict[str, Strokes] = {}
        freedom = 1 - care
        self._mixing = rng.choice([0.0, 0.5, 1.0]) * freedom
        self._wobble = rng.uniform(0.45, 1.35) * freedom
        self._haste = int(rng.choice([0, 0, 0, 0, 1, 1, 2, 4]) * freedom)
        gaps = [0.6 * rng.random() ** 2, rng.uniform(-0.08, 0.3)]  # Telugu, Latin
        self._gaps = np.array(gaps) * BODY * freedom + 5 * care
        self._fullness = rng.uniform(-0.5, 1.1) * freedom
        self._push = rng.uniform(0, 0.5) * freedom
        self._tucking = rng.uniform(-2, 9) * freedom  # how far subscripts ride up into their letters
        self._telugu_width = 1 + rng.uniform(-0.1, 0.35) * freedom
        self._joins = rng.random() < 0.15 * freedom
        self._lifted_ticks = rng.uniform(0, 0.25) * BODY * (rng.random() < 0.3 * freedom)
        self._reach = 1 + rng.uniform([-0.3, -0.3], [0.55, 0.35]) * freedom
        self._beside = rng.random() * freedom
        self._stretch, self._slant = 1 + rng.uniform(-0.2, 0.35) * freedom, rng.normal(-0.04, 0.18 * freedom)

    def write(self, text: str) -> Strokes:
        """Raises KeyError for a shape that no style has."""
        rng, x = self._rng, 0.0
        words: list[Strokes] = []
        # A number and its choice are written one at a time, each with a size and a level of its own.
        apart = self._wobble * all(
            len(word) <= 4 and word.isascii() for word in text.replace(STRUCK, "").split()
        )
        for word in text.split():
            points = self._struck_word(text) if word == STRUCK else self._word(word)
            if len(word) == 1 and rng.random() < 0.08 * apart:
                points = np.concatenate(
                    [points, *(self._retraced(points) for _ in range(rng.integers(1, 4)))]
                )
            if word.isalnum() and word.isascii() and len(word) <= 2 and rng.random() < 0.25 * self._wobble:
                points = self._circled(points) if not words or len(text) < 6 else points
            points[:, :2] *= np.exp(rng.normal(0, 0.15 * apart))
            words.append(moved(points, x - points[:, 0].min(), rng.normal(0, 2 * self._wobble + 7 * apart)))
            x = words[-1][:, 0].max() + max(self._gaps) + rng.uniform(0.5, 1.5 + 2 * apart) * BODY
        line = rounded(np.concatenate(words), self._haste)
        line = swollen(line, self._fullness) if self._fullness > 0 else line
        return self._warp(loosened(line, self._wobble, rng))

    def _word(self, word: str) -> Strokes:
        shapes: list[Strokes] = []
        x = 0.0
        for tokens in aksharas(word):
            points, is_latin = self._akshara(tokens), tokens[0].isascii()
            # The next letter may stand over a subscript's tail.
            body = points[points[:, 1] < 0.1 * BODY] if len(tokens) > 1 else points
            start = x - points[:, 0].min()
            if shapes and self._joins and tokens[0].islower():
                shapes.append(stroke([_rightmost(shapes[-1]), np.array([x + 2, -0.6 * BODY])]))
            shapes.append(moved(points, start, 0))
            right = (body[:, 0].max(initial=0) + points[:, 0].max()) / 2
            gap = self._gaps[int(is_latin)]
            x = start + right + gap + self._rng.normal(2, self._wobble * (1.5 + 0.3 * abs(gap)))
        return np.concatenate(shapes)

    def _akshara(self, tokens: list[str]) -> Strokes:
        rng = self._rng
        points = self._glyph("".join(token for token in tokens if token not in SUBSCRIPTS))
        if not tokens[0].isascii():
            points[:, 1] -= self._lifted_ticks * np.clip(-points[:, 1] / BODY * 4 - 3.8, 0, 1)
        for token in filter(SUBSCRIPTS.__contains__, tokens):
            left, right = points[:, 0].min(), points[:, 0].max()
            if token == SUBSCRIPT_RA and rng.random() < 0.75:
                points = np.concatenate([points, moved(self._bracket(), left - rng.exponential(3), 0)])
                continue
            mark = self._glyph(token)
            mark[:, :2] *= rng.uniform(0.75, 1.3)
            if token == SUBSCRIPT_RA:
                shift = (left, 0.0)
            elif mark[:, 1].min() < -0.3 * BODY:
                shift = (right - rng.uniform(-0.45, 0.6) * np.ptp(mark[:, 0]), rng.uniform(-9, 5))
            elif rng.random() < self._beside or points[:, 1].max() > 0.5 * BODY:
                shift = (right - rng.uniform(-2, 16), rng.uniform(-6, 8) - mark[:, 1].min())
            else:
                shift = (left + rng.uniform(0, 0.6) * (right - left), rng.uniform(0, 8) - mark[:, 1].min())
            points = np.concatenate(
                [points, moved(mark, shift[0] - self._tucking, shift[1] - self._tucking / 2)]
            )
        return points

    def _bracket(self) -> Strokes:
        """Hands put the subscript ra before its letter, where fonts put it below."""
        top, low, end, out = self._rng.uniform([-1.6, -0.2, 0, -0.9], [-0.6, 0.5, 1, -0.3])
        end = out + 0.35 + 1.3 * end**3
        corners = [(out + 0.35, top), (out, top / 2), (out, low - 0.2), (out + 0.2, low), (end, low + 0.05)]
        return rounded(stroke(np.array(corners) * BODY), 6)

    def _glyph(self, text: str) -> Strokes:
        rng = self._rng
        if text not in self._forms or rng.random() < 0.3 * self._mixing:
            first = int(rng.integers(len(self._styles))) if rng.random() < self._mixing else 0
            turn = (*self._styles[first:], *self._styles[:first], _ARROW)
            forms = next((style for style in turn if text in style), {})[text]
            self._forms[text] = forms[rng.integers(len(forms))]
        change = np.eye(3)
        change[:2, :2] += rng.normal(0, 0.075 * self._wobble, (2, 2))
        change[:2, :2] *= 1 + rng.normal(0, 0.06 * self._wobble)
        form = self._forms[text]
        if not text.isascii():
            form = reproportioned(opened(form, self._push), self._wobble, rng) * (self._telugu_width, 1, 1)
        return moved(form @ change, 0, rng.normal(0, 1.4 * self._wobble))

    def _retraced(self, points: Strokes) -> Strokes:
        return moved(reproportioned(points, 1, self._rng), *self._rng.normal(0, 1.2, 2))

    def _struck_word(self, text: str) -> Strokes:
        """Mostly another word of the line, so that nothing but the strike gives it away."""
        rng = self._rng
        others = [word for word in text.split() if len(word) > 1 and not word[0].isdigit()]
        if others and rng.random() < 0.8:
            word = others[rng.integers(len(others))]
        else:
            letters = rng.choice(["aeioutnsrhlcdmp", "కగచతదనపమరలవసఅ", "ABCD"], p=[0.25, 0.2, 0.55])
            word = "".join(rng.choice(list(letters), 1 if letters.isupper() else rng.integers(2, 7)))
        points = self._word(word)
        return np.concatenate([points, strike(points, rng)])

    def _circled(self, points: Strokes) -> Strokes:
        angles = np.linspace(0, self._rng.uniform(5.6, 6.6), 40) + self._rng.uniform(0, 6)
        squareness = self._rng.choice([1, 1, 1, 0.15])  # some hands draw a box
        low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
        radii = (high - low) * 0.6 + self._rng.uniform(3, 12, 2)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        ring = (low + high) / 2 + radii * np.sign(circle) * np.abs(circle) ** squareness
        return np.concatenate([points, stroke(ring)])

    def _warp(self, strokes: Strokes) -> Strokes:
        rng, points, y = self._rng, strokes[:, :2], strokes[:, 1]
        y += np.minimum(y + BODY, 0) * (self._reach[0] - 1) + np.maximum(y, 0) * (self._reach[1] - 1)
        points += wave_shifts(points, rng, count=8, frequency=0.075, size=0.9 * self._wobble)
        points[:] = points @ np.array(
            [[self._stretch, rng.normal(0, 0.012 * self._wobble)], [self._slant, 1]]
        )
        return strokes


def _rightmost(strokes: Strokes) -> np.ndarray:
    return strokes[strokes[:, 0].argmax(), :2]

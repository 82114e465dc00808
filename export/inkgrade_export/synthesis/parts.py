"""Handwritten Telugu forms that fonts lack, put together from the parts in telugu_parts.txt."""

from __future__ import annotations

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from inkgrade.reading.script import CONSONANTS, SUBSCRIPTS, VIRAMA, VOWELS
from inkgrade_export.synthesis.glyphs import Style
from inkgrade_export.synthesis.strokes import BODY, Strokes, moved, stroke

_UNIT = 0.085 * BODY
_NO_TICK = "ఖజటణబల"
_TICK_APART = "ఘపఫషసహ"  # the tick floats over the left of these, and long signs start from their right tip
_ENDS_IN_A_CUP = "ఘమయహ"
_SUBSCRIPT_IS_THE_LETTER = "ఖగఘజటఠడఢణథదధళషహ"


def drawn_style(rng: np.random.Generator, hands: int = 100) -> Style:
    """Each of `hands` picks its own form of every part, and bends it."""
    forms = defaultdict(list)
    for line in Path(__file__).with_name("telugu_parts.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            name, form = line.split(" ", 1)
            forms[name].append(form)
    style: Style = defaultdict(list)
    for _ in range(hands):
        for text, shape in _Parts(forms, rng).shapes().items():
            style[text].append(moved(shape, -shape[:, 0].min(), 0))
    return dict(style)


class _Parts:
    def __init__(self, forms: dict[str, list[str]], rng: np.random.Generator) -> None:
        self._forms, self._rng = forms, rng
        self._drawn: dict[str, tuple[Strokes, np.ndarray]] = {}

    def shapes(self) -> dict[str, Strokes]:
        shapes = {name: self._part(name)[0] for name in (*VOWELS, "ం", *SUBSCRIPTS) if name in self._forms}
        for base in _SUBSCRIPT_IS_THE_LETTER:
            if VIRAMA + base not in shapes or self._rng.random() < 0.5:
                shapes[VIRAMA + base] = moved(self._part(base)[0] * (0.6, 0.55, 1), 0, 7.5 * _UNIT)
        for base in filter(self._forms.__contains__, CONSONANTS):
            for sign in ("", *"ాిీుూృెేైొోౌ", VIRAMA):
                shapes[base + sign] = np.concatenate(self._syllable(base, sign))
        return shapes

    def _syllable(self, base: str, sign: str) -> list[Strokes]:
        body, seat = self._part(base)
        edge = body[:, 0].max()
        tip = np.array([edge - 2 * _UNIT, -8 * _UNIT])

        def on(name: str, at: np.ndarray = seat) -> Strokes:
            size, turn = self._rng.uniform(0.75, 1.4), self._rng.normal(0, 0.15)
            change = np.array([[size, turn, 0], [-turn, size, 0], [0, 0, 1]])
            return moved(self._part(name)[0] @ change, *(at + self._rng.normal(0, 0.4 * _UNIT, 2)))

        def beside(name: str, further: float = 0) -> Strokes:
            return moved(self._part(name)[0], edge + further * _UNIT, 0)

        def arm(start: np.ndarray, further: float = 0) -> Strokes:
            curl = moved(self._part("ా")[0], edge + further * _UNIT, start[1])
            return np.concatenate([stroke([start, curl[0, :2]]), curl * (1, 1, 0)])

        plain = [body] if base in _NO_TICK else [body, on("tick")]
        if base == "య" and sign in ("ి", "ీ"):
            return [body] if sign == "ి" else [body, arm(tip)]
        if base in "మయ" and sign in ("ొ", "ో") and self._rng.random() < 0.8:
            return [body, on("ె"), beside("ు") if sign == "ొ" else arm(tip)]
        if base in "పఫవ" and sign in ("ు", "ూ"):
            return [*plain, beside("under"), *([arm(tip + np.array([5 * _UNIT, 0]), 4)] * (sign == "ూ"))]
        if sign in ("", "ు", "ూ", "ృ"):
            return [*plain, beside(sign)] if sign else plain
        if sign == "ా" and base in _ENDS_IN_A_CUP:
            return [*plain, arm(tip)]
        if sign in "ాొోౌ" and base in _TICK_APART:
            # Without its tick, or a bar that runs on to the left, పా would be వా.
            left = on("tick") if self._rng.random() < 0.5 else stroke([seat - 2.5 * _UNIT, seat, tip])
            return [body, left, arm(tip) if sign == "ా" else on(sign, tip)]
        if sign == "ా":
            return [body, arm(seat)]
        if sign == "ై":
            return [body, on("ె"), beside("ౖ")]
        return [body, on(sign, seat - _UNIT * (base in _TICK_APART))]

    def _part(self, name: str) -> tuple[Strokes, np.ndarray]:
        """Its strokes, and the seat for a sign."""
        if name not in self._drawn:
            form, _, seat = self._rng.choice(self._forms[name]).partition(" @")
            paths = [path.split() for path in form.split(";")]
            strokes = [
                self._part(path[0][1:])[0] if path[0][0] == "=" else self._spline(path) for path in paths
            ]
            self._drawn[name] = np.concatenate(strokes), _point(seat or "0,0")
        return self._drawn[name]

    def _spline(self, path: list[str]) -> Strokes:
        points = np.array([_point(word) for word in path])
        points[1:] += self._rng.normal(0, 0.38 * _UNIT, points[1:].shape)
        turns = [0, *(at for at, word in enumerate(path) if word.endswith("!")), len(path) - 1]
        curves = []
        for first, last in itertools.pairwise(turns):
            knots = points[first : last + 1]
            along = np.append(0, np.sqrt(np.hypot(*np.diff(knots, axis=0).T)).cumsum())
            curves.append(CubicSpline(along, knots)(np.linspace(0, along[-1], 6 * len(knots))))
        return stroke(np.concatenate(curves))


def _point(word: str) -> np.ndarray:
    return np.array(word.rstrip("!").split(","), float) * (_UNIT, -_UNIT)

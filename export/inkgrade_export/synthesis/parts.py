"""Handwritten Telugu forms that fonts lack, put together from the parts in telugu_parts.txt."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag

from inkgrade.reading.script import CONSONANTS, SUBSCRIPTS, VIRAMA, VOWELS
from inkgrade_export.synthesis.strokes import BODY, Strokes, moved, stroke

_UNIT = 0.085 * BODY
_NO_TICK = "ఖజటణబల"
_TICK_APART = "ఘపఫషసహ"  # the tick floats over the left of these, and long signs start from their right tip
_ENDS_IN_A_CUP = "ఘమయహ"
_SUBSCRIPT_IS_THE_LETTER = "ఖగఘజటఠడఢణథదధళషహ"
# One hand's long sign is another's short one. Told so, the network leaves room for the language model.
_TWINS = dict(zip("ిీెేొో", "ీిేెోొ", strict=True))
_SIGNS = ("", *"ాిీుూృెేైొోౌ", VIRAMA)


class DrawnStyle(Mapping[str, list[Strokes]]):
    """One new writer, who keeps to one form of each part but never draws it the same twice.

    A network learns any stored set of forms by heart, so these are made as they are asked for.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._habits: dict[str, tuple[_Form, int]] = {}
        self._bending = rng.uniform(0.3, 0.7) * _UNIT
        self._looping = rng.normal(0, 0.55) * _UNIT
        self._flattening = rng.uniform(-0.2, 0.3)
        self._cusp_rise = max(0, rng.uniform(-1.5, 3.5)) * _UNIT
        self._cup_size = rng.uniform(0.9, 1.35)
        self._sign_size = rng.uniform(0.75, 1.55)

    def __iter__(self) -> Iterator[str]:
        return iter(_shapes())

    def __len__(self) -> int:
        return len(_shapes())

    def __contains__(self, text: object) -> bool:
        return text in _shapes()

    def __getitem__(self, text: str) -> list[Strokes]:
        base, sign = _shapes()[text]
        if base in CONSONANTS:
            shape = np.concatenate(self._syllable(base, sign))
        elif base[-1] in _SUBSCRIPT_IS_THE_LETTER and (base not in _forms() or self._rng.random() < 0.3):
            shape = moved(self._part(base[-1])[0] * (0.6, 0.55, 1), 0, 7.5 * _UNIT)
        else:
            shape = self._part(base)[0]
        return [moved(shape, -shape[:, 0].min(), 0)]

    def _syllable(self, base: str, sign: str) -> list[Strokes]:
        rng = self._rng
        if rng.random() < 0.02:
            sign = _TWINS.get(sign, sign)
        # Some letters run into ి in one stroke.
        if sign in ("ి", "ీ") and base + "ి" in _forms() and rng.random() < 0.45:
            body, seat = self._part(base + "ి")
            return [body] if sign == "ి" else [body, moved(self._part("long")[0], *seat)]
        body, seat = self._part(base)
        edge = body[:, 0].max()
        tip = np.array([edge - 2 * _UNIT, -8 * _UNIT])

        def on(name: str, at: np.ndarray = seat) -> Strokes:
            (wide, tall), turn = self._sign_size * rng.uniform(0.8, 1.2, 2), rng.normal(0, 0.17)
            change = np.array([[wide, turn, 0], [-turn, tall, 0], [0, 0, 1]])
            return moved(self._part(name)[0] @ change, *(at + rng.normal(0, 0.4 * _UNIT, 2)))

        def beside(name: str, further: float = 0) -> Strokes:
            size = self._cup_size if name == "ు" else 1
            return moved(self._part(name)[0] * (size, size, 1), edge + further * _UNIT, 0)

        def arm(start: np.ndarray, further: float = 0) -> Strokes:
            curl = moved(self._part("ా")[0], edge + (further + rng.uniform(-1.5, 2.5)) * _UNIT, start[1])
            return np.concatenate([stroke([start, curl[0, :2]]), curl * (1, 1, 0)])

        plain = [body] if base in _NO_TICK else [body, on("tick")]
        if base == "య" and sign in ("ి", "ీ"):
            return [body] if sign == "ి" else [body, arm(tip)]
        if base in "మయ" and sign in ("ొ", "ో") and rng.random() < 0.8:
            return [body, on("ె"), beside("ు") if sign == "ొ" else arm(tip)]
        if base in "పఫవ" and sign in ("ు", "ూ"):
            return [*plain, beside("under"), *([arm(tip + np.array([5 * _UNIT, 0]), 4)] * (sign == "ూ"))]
        if sign in ("", "ు", "ూ", "ృ"):
            return [*plain, beside(sign, rng.uniform(-0.8, 1.2))] if sign else plain
        if sign == "ా" and base in _ENDS_IN_A_CUP:
            return [*plain, arm(tip)]
        if sign in "ాొోౌ" and base in _TICK_APART:
            # Without its tick, or a bar that runs on to the left, పా would be వా.
            left = on("tick") if rng.random() < 0.3 else moved(self._part("crossing")[0], *tip)
            return [body, left, arm(tip) if sign == "ా" else on(sign, tip)]
        if sign == "ా":
            return [body, arm(seat)]
        if sign == "ై":
            return [body, on("ె"), beside("ౖ", rng.uniform(-1, 3))]
        return [body, on(sign, seat - _UNIT * (base in _TICK_APART))]

    def _part(self, name: str) -> tuple[Strokes, np.ndarray]:
        """Its strokes, and the seat for a sign."""
        if name not in self._habits or self._rng.random() < 0.15:
            forms = _forms()[name]
            self._habits[name] = forms[self._rng.integers(len(forms))], int(self._rng.integers(1 << 32))
        form, habit = self._habits[name]
        strokes = [
            self._part(path)[0] if isinstance(path, str) else self._along(path, habit) for path in form.paths
        ]
        return np.concatenate(strokes), form.seat

    def _along(self, path: _Path, habit: int) -> Strokes:
        """The first knot stays, because another part may end there."""
        knots = path.knots.copy()
        lasting = np.random.default_rng(habit).normal(0, self._bending, knots.shape)
        knots[1:] += (lasting + self._rng.normal(0, self._bending / 2, knots.shape))[1:]
        for turn in path.turns:  # A hand rounds a sharp turn off, or makes a loop of it.
            before, after = knots[turn - 1], knots[turn + 2]
            corner = knots[turn] + self._flattening * ((before + after) / 2 - knots[turn])
            if corner[1] < min(before[1], after[1]) and min(before[1], after[1]) > -1.5 * _UNIT:
                corner[1] -= self._cusp_rise  # between two bowls on the baseline
            onward = (after - before) / (np.hypot(*(after - before)) + 1e-6) * self._looping
            knots[turn : turn + 2] = corner + onward, corner - onward
        return stroke(path.blend @ knots)


@dataclass(frozen=True)
class _Path:
    knots: np.ndarray  # a sharp turn stands twice, as an end and as a start
    turns: list[int]  # the first of each such pair
    blend: np.ndarray  # from knots to points along the spline


@dataclass(frozen=True)
class _Form:
    paths: list[_Path | str]  # a name stands for any form of that part
    seat: np.ndarray


@cache
def _forms() -> dict[str, list[_Form]]:
    forms = defaultdict(list)
    for line in Path(__file__).with_name("telugu_parts.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            name, rest = line.split(" ", 1)
            form, _, seat = rest.partition(" @")
            paths = [path.split() for path in form.split(";")]
            forms[name].append(
                _Form(
                    [path[0][1:] if path[0][0] == "=" else _path(path) for path in paths],
                    _point(seat or "0,0"),
                )
            )
    return dict(forms)


@cache
def _shapes() -> dict[str, tuple[str, str]]:
    """Each text that can be drawn, as a part and a sign."""
    alone = [name for name in (*VOWELS, "ం", *SUBSCRIPTS) if name in _forms()]
    alone += [VIRAMA + base for base in _SUBSCRIPT_IS_THE_LETTER]
    syllables = {base + sign: (base, sign) for base in CONSONANTS if base in _forms() for sign in _SIGNS}
    return {name: (name, "") for name in alone} | syllables


def _path(words: list[str]) -> _Path:
    ends = [0, *(at for at, word in enumerate(words[:-1]) if word.endswith("!")), len(words) - 1]
    runs = [np.array(list(map(_point, words[first : last + 1]))) for first, last in itertools.pairwise(ends)]
    blends = []
    for knots in runs:
        along = np.append(0, np.sqrt(np.hypot(*np.diff(knots, axis=0).T)).cumsum())
        blends.append(CubicSpline(along, np.eye(len(knots)))(np.linspace(0, along[-1], 6 * len(knots))))
    turns = np.cumsum(list(map(len, runs)))[:-1] - 1
    return _Path(np.concatenate(runs), turns.tolist(), block_diag(*blends))


def _point(word: str) -> np.ndarray:
    return np.array(word.rstrip("!").split(","), float) * (_UNIT, -_UNIT)

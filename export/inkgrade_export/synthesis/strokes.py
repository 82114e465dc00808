"""Pen strokes: traced from ink, and loosened the way that a quick hand loosens them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from skimage.morphology import skeletonize

BODY = 28  # the height of a small letter, in the units of strokes
# Rows of x, y and 1 where the pen comes down. y grows down from the baseline.
Strokes = np.ndarray

_SPACING, _PUSH_REACH = 2.5, 4.5
_AROUND = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))
_DOT = np.array([(-1.2, 0), (0, 1.2), (1.2, 0), (0, -1.2)])
_Pixel = tuple[int, int]


def stroke(corners: ArrayLike) -> Strokes:
    """Evenly spaced points along straight moves between corners."""
    ends = np.asarray(corners, float)
    along = np.append(0, np.hypot(*np.diff(ends, axis=0).T).cumsum())
    steps = np.linspace(0, along[-1], max(2, round(along[-1] / _SPACING) + 1))
    return np.column_stack([*(np.interp(steps, along, axis) for axis in ends.T), np.arange(len(steps)) == 0])


def moved(strokes: Strokes, x: float, y: float) -> Strokes:
    return strokes + np.array([x, y, 0])


def trace(ink: np.ndarray, scale: float = 1.0) -> Strokes:
    """The paths that a pen would take through a mask of ink, from the mask's top left corner."""
    rows, columns = np.nonzero(skeletonize(ink))
    pixels = set(zip(columns.tolist(), rows.tolist(), strict=True))
    unvisited, paths = set(pixels), []
    for start in sorted(pixels, key=lambda pixel: (len(_neighbours(pixel, pixels)), pixel)):
        if start not in unvisited:
            continue
        unvisited.remove(start)
        path = _walk(_walk([start], unvisited)[::-1], unvisited)
        joints = [
            [at for at in _neighbours(end, pixels) if at not in path[1:-1]] for end in (path[0], path[-1])
        ]
        is_spur = len(path) * scale < 4 and any(at not in path for joint in joints for at in joint)
        if len(path) < 3 and not is_spur:  # a dot, which a pen has to move a little to make
            paths.append(np.column_stack([np.array(start) * scale + _DOT, [1, 0, 0, 0]]))
        elif not is_spur:
            paths.append(stroke(np.array([*joints[0][:1], *path, *joints[1][:1]]) * scale))
    return rounded(np.concatenate(paths), 1) if paths else np.zeros((0, 3))


def rounded(strokes: Strokes, passes: int) -> Strokes:
    """Corners and small loops shrink with each pass, and the ends of strokes stay."""
    strokes = strokes.copy()
    points, lifts = strokes[:, :2], strokes[:, 2]
    inside = ((lifts[1:-1] + lifts[2:]) == 0)[:, None] / 4
    for _ in range(passes):
        points[1:-1] += inside * (points[:-2] + points[2:] - 2 * points[1:-1])
    return strokes


def swollen(strokes: Strokes, fullness: float) -> Strokes:
    """A fluent hand swings wide: corners become bowls and loops open, where `rounded` would shrink them."""
    smooth = rounded(strokes, 2)
    return smooth + fullness * (smooth - rounded(smooth, 14))


def opened(strokes: Strokes, push: float) -> Strokes:
    """Ink pushes away the ink near it, since a pen cannot make a loop or a gap as small as type can."""
    strokes = strokes.copy()
    points = strokes[:, :2]
    sources = points[::2]
    nearness = np.exp(cdist(points, sources, "sqeuclidean") / (-2 * _PUSH_REACH**2))
    points += push * (nearness.sum(axis=1, keepdims=True) * points - nearness @ sources)
    return strokes


def wave_shifts(
    points: np.ndarray, rng: np.random.Generator, *, count: int, frequency: float, size: float
) -> np.ndarray:
    """A smooth move for each point: the sum of that many random plane waves."""
    waves = np.sin(points @ rng.normal(0, frequency, (2, count)) + rng.uniform(0, 6.3, count))
    return waves @ rng.normal(0, size, (count, 2))


def reproportioned(strokes: Strokes, wobble: float, rng: np.random.Generator) -> Strokes:
    """Some parts of a letter grow and others shrink, by waves too gentle to fold it over."""
    strokes = strokes.copy()
    shift = wave_shifts(strokes[:, :2], rng, count=4, frequency=0.11, size=0.95 * wobble)
    strokes[:, :2] += shift - shift.mean(axis=0)
    return strokes


def loosened(strokes: Strokes, wobble: float, rng: np.random.Generator) -> Strokes:
    """Each stroke lands a little off, and stops short or runs on."""
    strokes = strokes.copy()
    points, firsts = strokes[:, :2], np.flatnonzero(strokes[:, 2])
    lasts = np.append(firsts[1:], len(points)) - 1
    points += np.repeat(rng.normal(0, 0.7 * wobble, (len(firsts), 2)), lasts - firsts + 1, axis=0)
    for ends, inward in ((firsts, 1), (lasts, -1)):
        heading = points[ends] - points[ends + inward]
        # A flick upwards, such as the head tick, runs on furthest.
        is_flick = (heading[:, 1] < 0) & (points[ends, 1] < -0.9 * BODY)
        points[ends] += heading * (rng.exponential(wobble * (0.7 + 1.3 * is_flick)) - 0.7)[:, None]
    return strokes


def _neighbours(pixel: _Pixel, among: set[_Pixel]) -> list[_Pixel]:
    return [at for x, y in _AROUND if (at := (pixel[0] + x, pixel[1] + y)) in among]


def _walk(path: list[_Pixel], unvisited: set[_Pixel]) -> list[_Pixel]:
    """Goes on as straight as it can, as a pen does where strokes cross."""
    while steps := _neighbours(path[-1], unvisited):
        (x, y), (from_x, from_y) = path[-1], path[max(-6, -len(path))]
        gains = [
            ((to_x - x) * (x - from_x) + (to_y - y) * (y - from_y)) / (abs(to_x - x) + abs(to_y - y))
            for to_x, to_y in steps
        ]
        path.append(steps[gains.index(max(gains))])
        unvisited.remove(path[-1])
    return path

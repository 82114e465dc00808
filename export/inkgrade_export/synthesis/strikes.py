"""The ways that a writer crosses a word out."""

from __future__ import annotations

import numpy as np

from inkgrade_export.synthesis.strokes import BODY, Strokes, rounded, stroke


def strike(word: Strokes, rng: np.random.Generator) -> Strokes:
    (left, top), (right, bottom) = word[:, :2].min(axis=0) - 4, word[:, :2].max(axis=0) + 4
    is_letter, chance = right - left < 2 * BODY, rng.random()
    if is_letter and chance < 0.55:  # a cross, or a few slashes
        rising, falling = np.array([[(left, bottom), (right, top)], [(left, top), (right, bottom)]])
        paths = [rising, falling] if chance < 0.3 else [rising] * int(rng.integers(2, 5))
        return np.concatenate([stroke(path + rng.normal(0, 4.5, (2, 2))) for path in paths])
    if not is_letter and chance < 0.5:  # one stroke, which may run on into the next word
        xs = np.linspace(left - rng.exponential(6), right + rng.exponential(6), 4)
        ys = rng.uniform(-0.65, -0.3) * BODY + rng.normal(0, 2.2, 4)
        return rounded(stroke(np.column_stack([xs, ys])), 4)
    if chance > 0.85:  # a scribble, up and down
        xs = np.linspace(left, right, max(6, int((right - left) / rng.uniform(3, 9))))
        corners = np.column_stack([xs, np.resize([-1.1 * BODY, 0], len(xs))])
        return rounded(stroke(corners + rng.normal(0, 4, corners.shape)), 2)
    passes = rng.integers(2, 7)
    return stroke(np.column_stack([np.resize([left, right], passes), rng.uniform(-0.9, -0.1, passes) * BODY]))

"""A decoded page, and the rule that sets its working size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Grey = NDArray[np.uint8]
Size = tuple[int, int]
# Gives the working image and the input's size. It needs no open file, and any thread may call it.
Decode = Callable[[], tuple[Grey, Size]]

LONGEST_WORKING_SIDE = 2800
# An image of a single line is long and low, and halving it would thin its strokes away.
SHORTEST_REDUCED_SIDE = 500


@dataclass(frozen=True, eq=False)
class Page:
    """`grey` is the working image. `width` and `height` are the input's, turned as a viewer shows it."""

    source: str
    number: int
    grey: Grey
    width: int
    height: int

    def to_input(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map (x, y) rows from the pixels of `grey` to the input's, edges to edges."""
        rows, columns = self.grey.shape
        return np.asarray(points, dtype=np.float64) * np.array([self.width / columns, self.height / rows])


def reduction(size: Size) -> int:
    """How many times smaller the working image is: a power of two, which JPEG decodes to directly."""
    factor = 1
    while max(size) > factor * LONGEST_WORKING_SIDE and min(size) >= 2 * factor * SHORTEST_REDUCED_SIDE:
        factor *= 2
    return factor

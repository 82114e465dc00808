"""How a class did, in all and on each question."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_MOST_BARS = 11


@dataclass(frozen=True)
class Spread:
    """Of the decided marks only. A bar counts those from its own mark up to the next bar's."""

    out_of: float
    bars: tuple[tuple[float, int], ...]
    mean: float | None
    median: float | None
    pending: int

    @classmethod
    def of(cls, given: Sequence[float | None], out_of: float) -> Spread:
        decided = [mark for mark in given if mark is not None]
        step = max(1, math.ceil(2 * out_of / (_MOST_BARS - 1))) / 2
        counts = [0] * (int(out_of // step) + 1)
        for mark in decided:
            counts[min(int(mark // step), len(counts) - 1)] += 1
        return cls(
            out_of,
            tuple((index * step, count) for index, count in enumerate(counts)),
            statistics.fmean(decided) if decided else None,
            statistics.median(decided) if decided else None,
            len(given) - len(decided),
        )

"""From the spread of the teacher's likely marks to one mark, and the chance that the teacher would agree."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist


def tolerance(most: float) -> float:
    """How far apart two marks may be and still agree: none under 2 marks, then half a mark, or a tenth."""
    return 0.0 if most < 2 else max(0.5, math.floor(most / 5) / 2)


@dataclass(frozen=True)
class Estimate:
    """In marks. The part of the spread beyond 0 or `most` belongs to that end."""

    mean: float
    spread: float
    most: float

    @property
    def suggested(self) -> float:
        return min(max(self.mean, 0.0), self.most)

    def nearest(self, step: float) -> float:
        return min(math.floor(self.suggested / step + 0.5) * step, self.most)

    def agreement(self, mark: float) -> float:
        slack, below = tolerance(self.most), NormalDist(self.mean, self.spread).cdf
        top = 1.0 if mark + slack >= self.most else below(mark + slack + 0.25)
        return top - (0.0 if mark - slack <= 0 else below(mark - slack - 0.25))

"""Precision, recall and F1 of boxes, and the choice of the rules that give the best F1."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inkgrade.scene.finding import Network, Rules, TextBox, find_text
from inkgrade.scene.quadrilaterals import Quads, as_quads, overlap, upright
from inkgrade_export.detector.photos import Photo

_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Tally:
    matched: int
    found: int
    true: int

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.found + self.true, 1)

    def __str__(self) -> str:
        precision, recall = self.matched / max(self.found, 1), self.matched / max(self.true, 1)
        return f"F1 {self.f1:.3f} (precision {precision:.3f}, recall {recall:.3f}, {self.true} boxes)"


def tally(found: Iterable[Quads], true: Iterable[Quads]) -> Tally:
    """One to one at IoU 0.5. Where a picture's labels are all level, so are the found boxes made."""
    counts = np.zeros(3, int)
    for boxes, labels in zip(found, true, strict=True):
        if np.array_equal(labels, upright(labels)):
            boxes = upright(boxes)
        pairs = itertools.product(enumerate(boxes), enumerate(labels))
        matches: dict[int, int] = {}
        for fit, box, label in sorted(((overlap(a, b), i, j) for (i, a), (j, b) in pairs), reverse=True):
            if fit >= _LEAST_OVERLAP and box not in matches and label not in matches.values():
                matches[box] = label
        counts += (len(matches), len(boxes), len(labels))
    return Tally(*counts.tolist())


def corners_of(boxes: Iterable[TextBox]) -> Quads:
    return as_quads([box.corners for box in boxes])


def choose_rules(network: Network, photos: Sequence[Photo]) -> tuple[Rules, Tally]:
    """The least score with the best F1 on these photos."""
    lenient = Rules(least_score=0)
    found = [find_text(photo.grey, network, lenient) for photo in photos]
    tallies = {
        least / 100: tally(
            (corners_of(box for box in boxes if box.score >= least / 100) for boxes in found),
            (photo.boxes for photo in photos),
        )
        for least in range(40, 95, 5)
    }
    best = max(tallies, key=lambda least: tallies[least].f1)
    return replace(lenient, least_score=best), tallies[best]

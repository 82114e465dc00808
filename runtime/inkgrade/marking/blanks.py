"""Whether a question with no answer was really left out. A wrong blank is a silent zero."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from inkgrade.marking.key import canonical_label
from inkgrade.marking.pieces import Piece
from inkgrade.marking.placing import Placing
from inkgrade.marking.results import text_of
from inkgrade.marking.runs import Run
from inkgrade.marking.slots import Slot
from inkgrade.reading.results import PageReading

_SURE_OF_BLANK = 0.9
# On a script whose middling line is read worse than this, a number is too easily missed.
_LEGIBLE = 0.72
# A line that ends before this share of the page had room for more.
_SHORT_LINE = 0.65


@dataclass(frozen=True)
class Blanks:
    """`runs` are by slot, and `strays` is the writing that was not assigned."""

    pages: Sequence[PageReading]
    pieces: Sequence[Piece]
    slots: Sequence[Slot]
    placing: Placing
    runs: dict[int, list[Run]]
    strays: Sequence[Piece]

    def judge(self, at: int) -> tuple[float, str]:
        """The probability that the slot's question was not attempted, or zero and the doubt."""
        slot = self.slots[at]
        rows = [row for run in self.runs.get(at, []) for row in run.rows]
        # Next to a bare number, the pieces that may be its answer; elsewhere, those that may begin one.
        chances = (self.placing.beliefs.open if rows else self.placing.beliefs.begun)[:, at]
        absent = float(np.prod(1 - np.clip(np.delete(chances, rows), 0, 1)))
        stray_words = sum(len(word.text) > 2 for piece in self.strays for word in piece.words)
        if rows and (slot.kind == "choice" or slot.takes_number):
            return 0.0, "only its number was read, and a single letter or digit is easily missed"
        above = [] if rows else self.runs.get(at - 1, [])
        if (
            absent < _SURE_OF_BLANK
            # A stray letter or word may be a short answer, but not a long one.
            or (stray_words > 2 if slot.kind == "long" else self.strays)
            or slot.label in self._buried_numbers
            or any(_has_second_paragraph(run, self.pieces, self.pages) for run in above)
            or statistics.median(piece.confidence for piece in self.pieces) < _LEGIBLE
        ):
            return 0.0, "no answer found, but it may be in writing that was not matched to it"
        for index, runs in self.runs.items():
            stem = self.slots[index]
            its_stem = stem.section == slot.section and slot.label.startswith(f"{stem.label}.")
            if its_stem and any(run.text for run in runs):
                return 0.0, f"no answer found, but question {stem.label} has writing outside its parts"
        return absent, ""

    @cached_property
    def _buried_numbers(self) -> set[str]:
        """A question's number in the middle of another answer, and of no list, may head its own."""
        texts = [run.text for runs in self.runs.values() for run in runs]
        numbers = [re.findall(r"(?:^|\s)\(?(\d{1,3})[.)]\s*\S", text) for text in texts]
        return {canonical_label(number) for found in numbers if "1" not in found for number in found}


def _has_second_paragraph(run: Run, pieces: Sequence[Piece], pages: Sequence[PageReading]) -> bool:
    """Plain writing after a line that stopped short may answer the next question, without its number."""
    lines = [pieces[row] for row, words in zip(run.rows, run.words, strict=True) if text_of(words)]
    return any(
        above.right < _SHORT_LINE * pages[above.page].width
        and not above.text.endswith((":", ":-", "?"))
        and below.text[0].isalpha()
        for above, below in pairwise(lines)
    )

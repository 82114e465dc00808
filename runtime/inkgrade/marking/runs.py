"""The likeliest division of a script into answers, and the writing that it leaves over."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz, process

from inkgrade.marking.options import as_options, family_of, worded_option
from inkgrade.marking.pieces import Piece
from inkgrade.marking.placing import Placing, after_label, section_named
from inkgrade.marking.results import text_of
from inkgrade.marking.slots import Slot
from inkgrade.marking.text import normalize
from inkgrade.reading.results import Word

# Words that head a script or a part of it.
_HEADING_WORDS = [
    *("name", "roll", "class", "subject", "date", "school", "exam", "marks", "total", "section", "solution"),
    *("answers", "questions", "page", "పేరు", "తరగతి", "తేదీ", "పాఠశాల", "విషయం", "జవాబులు", "సమాధానాలు"),
]


@dataclass
class Run:
    """Consecutive pieces under one slot. `words` has each piece's, without the label."""

    slot: int
    rows: list[int] = field(default_factory=list)
    words: list[tuple[Word, ...]] = field(default_factory=list)
    shed: list[int] = field(default_factory=list)

    @property
    def text(self) -> str:
        return text_of([word for words in self.words for word in words])


def find_runs(pieces: Sequence[Piece], placing: Placing) -> list[Run]:
    beliefs = placing.beliefs
    before = beliefs.open.shape[1] - 1
    runs = [Run(before)]
    for row, piece in enumerate(pieces):
        slot, current = int(beliefs.open[row].argmax()), runs[-1].slot
        # A piece that surely begins an answer does so even if it is unclear which.
        begins = beliefs.begun[row].sum() > 0.5
        if begins:
            slot = int(beliefs.begun[row].argmax())
        elif slot != before and beliefs.open[row, current] > 0.1:
            slot = current
        words = piece.words
        if begins or slot != current:
            runs.append(Run(slot))
            if slot != before:
                words = after_label(piece, placing.label_words[row, slot])
        runs[-1].rows.append(row)
        runs[-1].words.append(words)
    return runs


def unassigned(
    runs: Sequence[Run], pieces: Sequence[Piece], slots: Sequence[Slot], placing: Placing
) -> list[Piece]:
    """The writing, other than headings, that may be no part of its run. What surely is not leaves the run."""
    rows = [row for run in runs for row in _shed_strays(run, slots, pieces)]
    rows += [
        run.rows[0]
        for run in runs
        if run.text and run.slot < len(slots) and placing.beliefs.open[run.rows[0], run.slot] < 0.5
    ]
    strays = (pieces[row] for row in rows)
    return [
        each for each in strays if each.text and section_named(each, slots) is None and not _is_heading(each)
    ]


def _shed_strays(run: Run, slots: Sequence[Slot], pieces: Sequence[Piece]) -> list[int]:
    """Takes from the run what is no part of its answer, and returns those rows with any that may not be."""
    if run.slot == len(slots):
        return run.rows
    slot = slots[run.slot]
    written = [at for at, words in enumerate(run.words) if text_of(words)]
    later = written[1:]
    shed = [at for at in later if section_named(pieces[run.rows[at]], slots) is not None]
    family = family_of(slot.question.answers) if slot.question and slot.kind == "choice" else None
    if family and written:
        first = text_of(run.words[written[0]])
        if len(first) <= 4 or as_options(first, family) or worded_option(first, family):
            # A lone letter may be a second answer; other writing is no part of a choice.
            shed = [at for at in later if not as_options(text_of(run.words[at]), family)]
    # A number that the key lacks heads an answer to some question, unless it is a list's.
    numbers = [pieces[run.rows[at]].numbered for at in later]
    listed = any(each and each.number == 1 for each in numbers) or run.text.startswith("1")
    first_piece = pieces[run.rows[0]]
    odd = [
        at
        for at, each in zip(later, numbers, strict=True)
        if each
        and each.style
        and not listed
        and pieces[run.rows[at]].left < first_piece.left + first_piece.height / 2
    ]
    suspects = [run.rows[at] for at in (later if slot.kind in ("choice", "short") else shed + odd)]
    run.shed = [run.rows[at] for at in shed]
    run.rows = [row for at, row in enumerate(run.rows) if at not in shed]
    run.words = [words for at, words in enumerate(run.words) if at not in shed]
    return suspects


def _is_heading(piece: Piece) -> bool:
    words = re.findall(r"[^\s\d.,:;()\-]+", normalize(piece.text))
    named = any(
        process.extractOne(word, _HEADING_WORDS, scorer=fuzz.ratio, score_cutoff=80) for word in words
    )
    return (named and len(piece.words) <= 8) or piece.is_roman

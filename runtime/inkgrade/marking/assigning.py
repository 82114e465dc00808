"""Shares a script's writing out among the questions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from rapidfuzz import fuzz, process

from inkgrade.marking.choices import option_chances
from inkgrade.marking.key import Key, Question
from inkgrade.marking.options import as_option, as_options, family_of, worded_option
from inkgrade.marking.pieces import Piece, find_pieces, pages_stated
from inkgrade.marking.placing import Placing, is_continued, place, section_named
from inkgrade.marking.results import Answer
from inkgrade.marking.slots import Slot, slots_of
from inkgrade.marking.text import normalize
from inkgrade.reading.results import PageReading, Word

_SURE_OF_BLANK = 0.8
# On a script whose middling line is read worse than this, a number is too easily missed.
_LEGIBLE = 0.72
# A line that ends before this share of the page had room for more.
_SHORT_LINE = 0.65
# The most that order and words alone can say of an answer's place, on a script with no numbers.
_UNNUMBERED = 0.9
# Words that head a script or a part of it.
_HEADING_WORDS = [
    *("name", "roll", "class", "subject", "date", "school", "exam", "marks", "total", "section", "solution"),
    *("answers", "questions", "page", "పేరు", "తరగతి", "తేదీ", "పాఠశాల", "విషయం", "జవాబులు", "సమాధానాలు"),
]


@dataclass
class _Run:
    """Consecutive pieces under one slot. `words` has each piece's, without the label."""

    slot: int
    rows: list[int] = field(default_factory=list)
    words: list[tuple[Word, ...]] = field(default_factory=list)

    @property
    def text(self) -> str:
        return _text([word for words in self.words for word in words])


def assign(pages: Sequence[PageReading], key: Key, incomplete: bool = False) -> dict[str, Answer]:
    """An answer for every question. One that was not found carries a doubt unless it is surely blank."""
    pieces, slots = find_pieces(pages), slots_of(key)
    if not pieces:
        return {
            question.name: Answer("", 0.0, "no writing was found in the script") for question in key.questions
        }
    placing = place(pieces, slots)
    runs = _runs(pieces, placing)
    strays = [pieces[row] for run in runs for row in _shed_strays(run, slots, pieces)]
    strays = [
        piece
        for piece in strays
        if piece.text and section_named(piece, slots) is None and not _is_heading(piece)
    ]
    # Writing that is as likely to answer some other question has not really been assigned.
    unsure = [
        run
        for run in runs
        if run.text and run.slot < len(slots) and placing.beliefs.open[run.rows[0], run.slot] < 0.5
    ]
    strays += [pieces[run.rows[0]] for run in unsure]
    by_slot: dict[int, list[_Run]] = {}
    for run in runs:
        by_slot.setdefault(run.slot, []).append(run)
    answers = {
        slot.question.name: _answer(slot.question, by_slot[at], pieces, placing)
        for at, slot in enumerate(slots)
        if slot.question and at in by_slot
    }
    legible = np.median([piece.confidence for piece in pieces]) >= _LEGIBLE
    expected = len(key.questions) - _spare_questions(key)
    incomplete = incomplete or pages_stated(pages) > len(pages) or 2 * len(answers) < expected
    for at, slot in enumerate(slots):
        if slot.question is None:
            continue
        found = answers.get(slot.question.name, Answer(""))
        if not found.text and not found.doubt:
            rows = [row for run in by_slot.get(at, []) for row in run.rows]
            # Next to a bare number, the pieces that may be its answer; elsewhere, those that may begin one.
            chances = placing.beliefs.open[:, at] if rows else placing.beliefs.begun[:, at]
            absent = float(np.prod(1 - np.clip(np.delete(chances, rows), 0, 1)))
            skipped = not rows and any(
                _has_second_paragraph(run, pieces, pages) for run in by_slot.get(at - 1, [])
            )
            doubt = _doubt_of_blank(slot, absent if legible and not skipped else 0.0, strays, incomplete)
            if not doubt and (stem := _stem_run(slot, slots, by_slot)):
                doubt = (
                    f"no answer found, but question {slots[stem.slot].label} has writing outside its parts"
                )
            answers[slot.question.name] = replace(found, confidence=0.0 if doubt else absent, doubt=doubt)
    return {question.name: answers[question.name] for question in key.questions}


def _runs(pieces: Sequence[Piece], placing: Placing) -> list[_Run]:
    beliefs = placing.beliefs
    before = beliefs.open.shape[1] - 1
    runs = [_Run(before)]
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
            runs.append(_Run(slot))
            if slot != before and (size := placing.label_words[row, slot]):
                words = piece.parts[size:]
        runs[-1].rows.append(row)
        runs[-1].words.append(words)
    return runs


def _shed_strays(run: _Run, slots: Sequence[Slot], pieces: Sequence[Piece]) -> list[int]:
    """Takes from the run what is no part of its answer, and returns those rows with any that may not be."""
    if run.slot == len(slots):
        return run.rows
    slot = slots[run.slot]
    written = [at for at, words in enumerate(run.words) if _text(words)]
    later = written[1:]
    shed = [at for at in later if section_named(pieces[run.rows[at]], slots) is not None]
    family = family_of(slot.question.answers) if slot.question and slot.kind == "choice" else None
    if family and written:
        first = _text(run.words[written[0]])
        if len(first) <= 4 or as_options(first, family) or worded_option(first, family):
            # A lone letter may be a second answer; other writing is no part of a choice.
            shed = [at for at in later if not as_options(_text(run.words[at]), family)]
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
    run.rows = [row for at, row in enumerate(run.rows) if at not in shed]
    run.words = [words for at, words in enumerate(run.words) if at not in shed]
    return suspects


def _is_heading(piece: Piece) -> bool:
    words = re.findall(r"[^\s\d.,:;()\-]+", normalize(piece.text))
    named = any(
        process.extractOne(word, _HEADING_WORDS, scorer=fuzz.ratio, score_cutoff=80) for word in words
    )
    return (named and len(piece.words) <= 8) or piece.is_roman


def _answer(question: Question, runs: list[_Run], pieces: Sequence[Piece], placing: Placing) -> Answer:
    at, doubt = runs[0].slot, ""
    rows = [row for run in runs for row in run.rows]
    written = list({normalize(run.text): run for run in runs if run.text}.values())
    for run in written[1:]:
        if is_continued(run.words[0]):
            run.words[0] = run.words[0][1:]
        elif question.type == "choice" or not _starts_page(run.rows[0], pieces) or run.text[0].isupper():
            doubt = "this question is answered more than once"
    lines = [(row, words) for run in written or runs for row, words in zip(run.rows, run.words, strict=True)]
    words = tuple(word for _, words in lines for word in words)
    text = _text(words)
    if not text and any(word.struck for word in words):
        doubt = "the answer seems to be struck out"

    opened = placing.beliefs.open[:, at]
    if question.type == "choice":
        placement = min(placing.beliefs.begun[run.rows[0], at] for run in written or runs)
        placement *= 1 - np.delete(placing.beliefs.begun[:, at], rows).max(initial=0)
        text = _option_read(question, words) or text
    else:
        placement = min(opened[row] for row, _ in lines) * (1 - np.delete(opened, rows).max(initial=0))
    sizes = [len(_text(words)) + 1e-6 for _, words in lines]
    confidence = float(np.average([pieces[row].confidence for row, _ in lines], weights=sizes))
    regions = tuple(region for row in rows for region in pieces[row].regions)
    placement = float(np.clip(placement, 0, 1 if placing.numbered else _UNNUMBERED))
    return Answer(text, confidence, doubt, words, regions, placement)


def _starts_page(row: int, pieces: Sequence[Piece]) -> bool:
    """Students repeat the number where an answer runs over the page."""
    return row > 0 and pieces[row - 1].page != pieces[row].page


def _option_read(question: Question, words: Sequence[Word]) -> str:
    """The option for a transcript such as `8` or `(`, if the writing can only be one."""
    family, text = family_of(question.answers), _text(words)
    if family is None or len(text) > 4 or len(as_options(text, family)) > 1:
        return ""
    chances = option_chances(words, family) or {}
    option = max(chances, key=chances.__getitem__, default="")
    as_written = as_option(text, family) == option and not text.startswith(("→", "-"))
    return option.upper() if option and chances[option] > 0.5 and not as_written else ""


def _doubt_of_blank(slot: Slot, absent: float, strays: Sequence[Piece], incomplete: bool) -> str:
    if incomplete:
        return "no answer found, and the script looks incomplete"
    # A stray letter or word may be a short answer, but not a long one.
    hidden = sum(len(piece.words) for piece in strays) > (2 if slot.kind == "long" else 0)
    if hidden or absent < _SURE_OF_BLANK:
        return "no answer found, but it may be in writing that was not matched to it"
    return ""


def _has_second_paragraph(run: _Run, pieces: Sequence[Piece], pages: Sequence[PageReading]) -> bool:
    """Plain writing after a line that stopped short may answer the next question, without its number."""
    lines = [pieces[row] for row, words in zip(run.rows, run.words, strict=True) if _text(words)]
    return any(
        above.right < _SHORT_LINE * pages[above.page].width
        and not above.text.endswith((":", ":-", "?"))
        and below.text[0].isalpha()
        for above, below in pairwise(lines)
    )


def _stem_run(slot: Slot, slots: Sequence[Slot], by_slot: dict[int, list[_Run]]) -> _Run | None:
    """Writing under 3 itself, which may be the answer to 3(a)."""
    for at, stem in enumerate(slots):
        if stem.question is None and stem.section == slot.section and slot.label.startswith(f"{stem.label}."):
            for run in by_slot.get(at, []):
                if run.text:
                    return run
    return None


def _spare_questions(key: Key) -> int:
    """How many questions a complete script may leave out, in sections that count their best few."""
    sections = [question.section for question in key.questions if question.section and question.section.best]
    return len(sections) - sum(section.best for section in set(sections))


def _text(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words if word.text)

"""Shares a script's writing out among the questions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inkgrade.marking.blanks import Blanks
from inkgrade.marking.booklets import boxed_answers
from inkgrade.marking.choices import option_read
from inkgrade.marking.key import Key, Question
from inkgrade.marking.pieces import Piece, find_pieces, pages_stated
from inkgrade.marking.placing import Placing, is_continued, place
from inkgrade.marking.results import Answer, Region, strike_doubt, text_of, weighted_mean
from inkgrade.marking.runs import Run, find_runs, unassigned
from inkgrade.marking.slots import slots_of
from inkgrade.marking.text import normalize
from inkgrade.reading.results import PageReading

# The most that order and words alone can say of an answer's place, on a script with no numbers.
_UNNUMBERED = 0.9


def assign(pages: Sequence[PageReading], key: Key, incomplete: bool = False) -> dict[str, Answer]:
    """An answer for every question. One that was not found carries a doubt unless it is surely blank."""
    if any(page.code for page in pages):
        return boxed_answers(pages, key)
    upright = [page.upright() for page in pages]
    pieces, slots = find_pieces(upright), slots_of(key)
    if not pieces:
        return {each.name: Answer("", 0.0, "no writing was found in the script") for each in key.questions}
    placing = place(pieces, slots)
    runs = find_runs(pieces, placing)
    strays = unassigned(runs, pieces, slots, placing)
    by_slot: dict[int, list[Run]] = {}
    for run in runs:
        if run.slot < len(slots):
            by_slot.setdefault(run.slot, []).append(run)
    blanks = Blanks(upright, pieces, slots, placing, by_slot, strays)
    begun = sum(slots[at].question is not None for at in by_slot)
    expected = len(key.questions) - _spare_questions(key)
    incomplete = incomplete or pages_stated(upright) > len(pages) or 2 * begun < expected

    answers = {}
    for at, slot in enumerate(slots):
        if slot.question is None:
            continue
        answer = _answer(slot.question, by_slot[at], pieces, placing) if at in by_slot else Answer("")
        if not answer.text and not answer.doubt:
            confidence, doubt = (
                (0.0, "no answer found, and the script looks incomplete") if incomplete else blanks.judge(at)
            )
            answer = replace(answer, confidence=confidence, doubt=doubt, placement=1.0)
        regions = (Region(each.page, pages[each.page].from_upright(each.polygon)) for each in answer.regions)
        answers[slot.question.name] = replace(answer, regions=tuple(regions))
    return answers


def _answer(question: Question, runs: list[Run], pieces: Sequence[Piece], placing: Placing) -> Answer:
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
    text = text_of(words)
    doubt = strike_doubt(words, any(pieces[row].crossed_out for row in rows)) or doubt

    opened = placing.beliefs.open[:, at]
    if question.type == "choice":
        placement = min(placing.beliefs.begun[run.rows[0], at] for run in written or runs)
        placement *= 1 - np.delete(placing.beliefs.begun[:, at], rows).max(initial=0)
        text = option_read(question, words) or text
    else:
        elsewhere = np.delete(opened, rows + [row for run in runs for row in run.shed])
        placement = min(opened[row] for row, _ in lines) * (1 - elsewhere.max(initial=0))
    confidence = weighted_mean((pieces[row].confidence, len(text_of(words)) + 1e-6) for row, words in lines)
    regions = tuple(region for row in rows for region in pieces[row].regions)
    placement = float(min(max(placement, 0), 1 if placing.numbered else _UNNUMBERED))
    return Answer(text, confidence, doubt, words, regions, placement)


def _starts_page(row: int, pieces: Sequence[Piece]) -> bool:
    """Students repeat the number where an answer runs over the page."""
    return row > 0 and pieces[row - 1].page != pieces[row].page


def _spare_questions(key: Key) -> int:
    """How many questions a complete script may leave out, in sections that count their best few."""
    sections = [question.section for question in key.questions if question.section and question.section.best]
    return len(sections) - sum(section.best for section in set(sections))

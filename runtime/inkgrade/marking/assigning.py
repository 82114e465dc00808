"""Shares a script's lines out among the questions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from inkgrade.marking.key import Key, Question
from inkgrade.marking.labels import Label, choice_pairs, is_page_number, leading_label
from inkgrade.marking.options import as_option
from inkgrade.marking.results import Answer
from inkgrade.reading.results import Line, PageReading

# A question is called blank only on a script whose every line was read this well.
_CLEAR_LINE = 0.9
# Shares of the page's width.
_INDENT = 0.025
_LABEL_GAP = 0.2


@dataclass(frozen=True)
class _Piece:
    text: str
    confidence: float
    left: float
    struck: bool


@dataclass
class _Draft:
    label: Label
    pieces: list[_Piece] = field(default_factory=list)
    doubt: str = ""


def assign(pages: Sequence[PageReading], key: Key, incomplete: bool = False) -> dict[str, Answer]:
    """An answer for every question. One that was not found carries a doubt unless it is surely blank."""
    pieces = [piece for page in pages for piece in _pieces(page, key)]
    sorter = _Sorter(key)
    for piece in pieces:
        sorter.take(piece)
    answers = {name: _answer(draft) for name, draft in sorter.drafts.items()}
    # An answer whose number was misread or left out hides among the further lines of another.
    hiding = sorter.stray or any(len(d.pieces) > 1 or d.doubt for d in sorter.drafts.values())
    if incomplete or 2 * sum(bool(answer.text) for answer in answers.values()) <= len(key.questions):
        doubt = "no answer found, and the script looks incomplete"
    elif hiding or any(piece.confidence < _CLEAR_LINE for piece in pieces):
        doubt = "no answer found, but it may be in writing that was not matched to it"
    else:
        doubt = ""
    for question in key.questions:
        if question.name not in answers or not answers[question.name].text:
            answers[question.name] = Answer("", 0.0 if doubt else 1.0, doubt)
    return answers


class _Sorter:
    """Walks down the script, keeping the open answer and any numbered list inside it."""

    def __init__(self, key: Key) -> None:
        self.drafts: dict[str, _Draft] = {}
        self.stray = False
        self._key = key
        self._open: _Draft | None = None
        self._item: tuple[Label, float] | None = None

    def take(self, piece: _Piece) -> None:
        pairs = choice_pairs(piece.text, self._key)
        label = leading_label(piece.text, self._key)
        if pairs:
            for pair in pairs:
                self._start(pair, piece)
            self._open = None
        elif label and self._is_list_item(label, piece):
            self._item = label, piece.left
            self._add(piece)
        elif label and label.question and _fits(label, label.question):
            self._start(label, piece)
        else:
            self._add(piece)

    def _start(self, label: Label, piece: _Piece) -> None:
        assert label.question is not None
        draft = self.drafts.setdefault(label.question.name, _Draft(label))
        if draft.pieces:
            draft.doubt = "this question's number appears more than once"
        elif not label.punctuated and label.question.type != "choice":
            draft.doubt = "the question's number is not clearly marked"
        draft.pieces.append(replace(piece, text=label.rest))
        self._open, self._item = draft, None

    def _add(self, piece: _Piece) -> None:
        if self._open is None:
            self.stray = True
        else:
            self._open.pieces.append(piece)

    def _is_list_item(self, label: Label, piece: _Piece) -> bool:
        if self._open is None or label.prefixed or not label.number.isdecimal():
            return False
        indented = piece.left > self._open.pieces[0].left + _INDENT
        other_style = label.style != self._open.label.style
        unclaimed = label.question is not None and label.question.name not in self.drafts
        could_open = unclaimed and label.question is not None and _fits(label, label.question)
        if self._item is None:
            return int(label.number) == 1 and (indented or other_style or not could_open)
        item, left = self._item
        if int(label.number) != int(item.number) + 1:
            return False
        in_line = piece.left > left - _INDENT and label.style == item.style
        return not could_open or (in_line and (indented or other_style))


def _fits(label: Label, question: Question) -> bool:
    """A sentence after `2.` is a list item, not the answer to choice question 2."""
    words = label.rest.split()
    return question.type != "choice" or label.prefixed or len(words) < 2 or bool(as_option(words[0]))


def _answer(draft: _Draft) -> Answer:
    text = " ".join(piece.text for piece in draft.pieces if piece.text)
    doubt = draft.doubt
    if len(text.split()) == 1 and any(piece.struck for piece in draft.pieces):
        doubt = doubt or "something beside the answer is struck out"
    return Answer(text, min(piece.confidence for piece in draft.pieces), doubt)


def _pieces(page: PageReading, key: Key) -> Iterator[_Piece]:
    """The page's lines without its number, and with each margin number joined to the line beside it."""
    lines = [line for line in page.lines if not is_page_number(line.text, _box(line, page))]
    margin: dict[int, int] = {}
    for index, line in enumerate(lines):
        label = leading_label(line.text, key)
        if label and not label.rest:
            beside = _line_beside(line, lines, page)
            if beside is not None and beside not in margin:
                margin[beside] = index
    joined = {index for beside, index in margin.items() if beside not in margin.values()}
    for index, line in enumerate(lines):
        if index in joined:
            continue
        parts = [lines[margin[index]], line] if margin.get(index) in joined else [line]
        yield _Piece(
            " ".join(part.text for part in parts),
            min(part.confidence for part in parts),
            _box(parts[0], page)[0],
            any(word.struck for part in parts for word in part.words),
        )


def _line_beside(label: Line, lines: Sequence[Line], page: PageReading) -> int | None:
    _, top, right, bottom = _box(label, page)
    near = []
    for index, line in enumerate(lines):
        left, line_top, _, line_bottom = _box(line, page)
        level = line_top <= (top + bottom) / 2 <= line_bottom
        numbered = re.match(r"\d+[.)](\s|$)", line.text)
        if line is not label and level and not numbered and -_INDENT < left - right < _LABEL_GAP:
            near.append((left, index))
    return min(near)[1] if near else None


def _box(line: Line, page: PageReading) -> tuple[float, float, float, float]:
    xs, ys = zip(*line.polygon, strict=True)
    return min(xs) / page.width, min(ys) / page.height, max(xs) / page.width, max(ys) / page.height

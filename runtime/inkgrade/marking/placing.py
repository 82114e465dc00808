"""Weighs each piece of a script as the start or the rest of each answer: by number, layout, order and words.

The weights are likelihood ratios against an ordinary line of writing. They are set by judgement, and the
writer's habits (margin, order, numbering) are estimated from the script itself.
"""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from inkgrade.marking.chain import Beliefs, Weights, infer
from inkgrade.marking.key import canonical_label
from inkgrade.marking.labels import is_prefixed, labels_of
from inkgrade.marking.options import FAMILIES, as_options, worded_option
from inkgrade.marking.pieces import Piece
from inkgrade.marking.results import text_of
from inkgrade.marking.sections import as_heading
from inkgrade.marking.slots import Slot, affinities
from inkgrade.reading.results import Word

KINDS = ("choice", "short", "long", "stem")
# By kind: that the next line still belongs to the answer, and that the next answer is to the next question.
_GOES_ON = np.array([0.03, 0.15, 0.7, 0.3])
_IN_ORDER = np.array([0.9, 0.75, 0.5, 0.95])
_BEFORE_ANSWERS = 0.5
# A question's number at the start of its answer, and no number there.
_LABELLED, _UNLABELLED = 200.0, 0.03
# A number that opens a line inside an answer: bare, with a stop, first in a list, and next in one.
_BARE, _STOPPED, _FIRST_ITEM, _NEXT_ITEM = 0.3, 0.03, 3.0, 100.0
# The log-weight of a telling word, and by kind the most for a piece: a lone word may be a wrong answer.
_WORD_WEIGHT, _MOST_CONTENT = 2.5, np.array([3.0, 2.5, 7.0, 1.0])
# How many observations weigh as much as a prior does.
_HABIT = 4
# The chance that a decimal is a label with its answer, and the count of label words that stands for this.
_GLUED, _IN_DECIMAL = 0.1, -1
# Margins drift, so that however regular the writer, an indented start stays possible.
_OFF_MARGIN = 0.05
_PART_LETTER = re.compile(r"\(?(?:[a-h]|[ivx]+)[.)]+")
_NO_LETTERS = re.compile(r"[\s.,:;()\[\]/\-→>]")
_BULLET = re.compile(r"[-+*•→.]")
_CONTINUED = re.compile(r"\(?(?:cont(?:d|inued|inuation)?|కొనసాగింపు)\b[.)]*", re.I)


@dataclass(frozen=True)
class Placing:
    """Rows are pieces and columns slots. `label_words` counts a piece's `parts` that are the slot's label."""

    beliefs: Beliefs
    label_words: np.ndarray
    numbered: bool  # whether this writer numbers the answers at all


def after_label(piece: Piece, size: int) -> tuple[Word, ...]:
    """`size` is the piece's entry in `Placing.label_words`."""
    if size == _IN_DECIMAL:
        return piece.decimal_parts[1:]
    return piece.parts[size:] if size else piece.words


def place(pieces: Sequence[Piece], slots: Sequence[Slot]) -> Placing:
    model = _Model(pieces, slots)
    beliefs = infer(model.weights(None), rounds=3)
    for _ in range(2):
        beliefs = infer(model.weights(beliefs), 4, beliefs.pressure)
    return Placing(beliefs, model.label_words, model.numbered)


def section_named(piece: Piece, slots: Sequence[Slot]) -> str | None:
    """The section that the piece is a heading for: empty if it is a heading, but for none in the key."""
    heading, label = as_heading(piece.text), canonical_label(piece.text)
    name = canonical_label(heading.name) if heading else label
    known = any(slot.section == name for slot in slots)
    if heading:
        return name if known else "" if len(piece.words) <= 3 else None
    return name if known and (len(name) > 3 or re.fullmatch("[ivx]+", name)) else None


def is_continued(words: Sequence[Word]) -> bool:
    return bool(words) and bool(_CONTINUED.fullmatch(words[0].text))


class _Model:
    def __init__(self, pieces: Sequence[Piece], slots: Sequence[Slot]) -> None:
        self._pieces, self._slots = pieces, slots
        self._kinds = np.array([KINDS.index(slot.kind) for slot in slots])
        self._sections = np.array([slot.section for slot in slots])
        most = _MOST_CONTENT[self._kinds]
        shared = affinities([piece.text for piece in pieces], slots)
        self._content = np.exp(most * np.tanh(_WORD_WEIGHT * shared / most))
        self._headings = [section_named(piece, slots) for piece in pieces]
        self._unlabelled = np.array([_text_shape(piece.text) for piece in pieces])[:, self._kinds]
        self._unlabelled *= [[_could_open(piece)] for piece in pieces]
        self._read_labels(self._unlabelled)
        self._unlabelled *= np.array([heading is None for heading in self._headings])[:, None]
        self._in_section = self._section_fit()
        self._inside = self._continuations()
        self._gaps = _gaps_above(pieces)
        self.numbered = int(np.sum(self._clearest > 0.2)) >= min(2, len(pieces) / 3)

    def weights(self, earlier: Beliefs | None) -> Weights:
        """With `earlier` beliefs, the writer's habits are taken from them."""
        starts = np.zeros(len(self._pieces)) if earlier is None else earlier.begun.sum(axis=1)
        layout = (
            self._margin_fit(starts)
            * self._style_fit(starts)
            * np.sqrt(_habit_fit(*self._gaps, starts, 0.35, 0.05))
        )
        missing = _UNLABELLED if self.numbered else 1.0
        fit = layout[:, None] * self._in_section * self._content
        begins = (_LABELLED * self._labelled + missing * self._unlabelled) * fit
        follows, follows_part = self._order(earlier)
        leaves = np.append(1 - _GOES_ON[self._kinds], 1 - _BEFORE_ANSWERS)[:, None]
        return Weights(
            _widened(begins),
            _widened(_LABELLED * self._part_labelled * self._content),
            *self._inside,
            follows * leaves,
            follows_part * leaves,
        )

    def _read_labels(self, unlabelled: np.ndarray) -> None:
        """`unlabelled` is how well each piece would open each answer with no label."""
        slots, count = self._slots, len(self._slots)
        forms = [slot.label for slot in slots]
        forms += [f"{slot.section}.{slot.label}" if slot.section else "" for slot in slots]
        forms += [slot.label.rpartition(".")[2] if slot.stem else "" for slot in slots]
        known = {form: at for at, form in enumerate(dict.fromkeys(filter(None, forms)))}
        index = [known.get(form, len(known)) for form in forms]
        labels = labels_of(tuple(known))
        by_size: dict[int, dict[int, np.ndarray]] = {}
        for at, piece in enumerate(self._pieces):
            for size, chances in labels.openings(piece.parts) if self._headings[at] is None else ():
                by_size.setdefault(size, {})[at] = chances

        self._labelled, self._part_labelled = np.zeros((2, len(self._pieces), count))
        self.label_words = np.zeros((len(self._pieces), count), int)
        self._clearest = np.zeros(len(self._pieces))
        best = _UNLABELLED / _LABELLED * unlabelled
        part_weights = [0.1 if form.isdecimal() else 1.0 for form in forms[2 * count :]]
        for size, found in sorted(by_size.items()):
            rows, chances = (
                np.array(list(found)),
                np.column_stack([list(found.values()), np.zeros(len(found))]),
            )
            parts = [self._pieces[at].parts for at in found]
            self._clearest[rows] = np.maximum(self._clearest[rows], chances.max(axis=1))
            shapes = np.array([_shape(each[size:]) for each in parts])[:, self._kinds]
            plain, with_section, part = chances[:, index].reshape(-1, 3, count).swapaxes(0, 1) * shapes
            # A stem's number is not the whole label where a part's letter follows it.
            lettered = [len(each) > size and bool(_PART_LETTER.fullmatch(each[size].text)) for each in parts]
            plain[np.outer(lettered, self._kinds == KINDS.index("stem"))] *= 0.01
            whole = (plain + with_section) * [[100 if is_continued(each[size:]) else 1] for each in parts]
            part *= part_weights
            either = np.maximum(whole, part)
            # On a tie the longer label wins, which takes a loose stop or arrow with it.
            lead = [[1.5 if each[size - 1].text.strip(".):/-→>]") else 0.5] for each in parts]
            self.label_words[rows] = np.where(either > best[rows] * lead, size, self.label_words[rows])
            best[rows] = np.maximum(best[rows], either)
            self._labelled[rows] = np.maximum(self._labelled[rows], whole)
            self._part_labelled[rows] = np.maximum(self._part_labelled[rows], part)
        for at, piece in enumerate(self._pieces):
            if piece.decimal_parts:
                label = canonical_label(piece.decimal_parts[0].text)
                glued = (best[at] < _GLUED) & [slot.label == label and slot.takes_number for slot in slots]
                self._labelled[at, glued], self.label_words[at, glued] = _GLUED, _IN_DECIMAL

    def _continuations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chain's weights for a piece that begins no answer, which no habit changes."""
        before = np.full(len(self._pieces), _BEFORE_ANSWERS)
        inside = np.column_stack([_GOES_ON[self._kinds] * self._content**0.4, before])
        for at, piece in enumerate(self._pieces):
            awaited = at > 0 and self._pieces[at - 1].is_bare_number and not piece.numbered
            if awaited or piece.is_roman or self._headings[at] is not None or not piece.text:
                inside[at, :-1] = np.maximum(inside[at, :-1], 1.0)
        stays, opens, extends = self._inside_fit()
        return inside * stays[:, None], inside * opens[:, None], inside * extends[:, None]

    def _inside_fit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each piece's weight as a plain line of an answer, as a list's first item, and as its next."""
        stays, opens, extends = np.ones(len(self._pieces)), *np.zeros((2, len(self._pieces)))
        item = None
        for at, piece in enumerate(self._pieces):
            numbered, clear = piece.numbered, min(self._clearest[at], 1.0)
            if piece.is_roman:
                continue
            if is_prefixed(piece.parts):
                stays[at] = 1 - clear * (1 - _STOPPED / 10)
            elif numbered:
                paired = len(piece.parts) > 1 and _shape(piece.parts[1:])[0] > 1
                stays[at] = 1 - clear * (1 - (_STOPPED if numbered.style or paired else _BARE))
                if paired:
                    continue
                opens[at] = _FIRST_ITEM * (numbered.number == 1)
                if item and item.numbered and item.numbered.style == numbered.style and not piece.inline:
                    announced = self._pieces[at - 1].text.endswith((":", ":-"))
                    opens[at] *= 1 if announced or piece.left > item.left + piece.height / 2 else 0.05
                if item and item.numbered and numbered.number == item.numbered.number + 1:
                    in_line = piece.inline or abs(piece.left - item.left) < piece.height
                    alike = numbered.style == item.numbered.style
                    extends[at] = _NEXT_ITEM * (1 if in_line else 0.03) * (1 if alike else 0.1)
                item = piece
            elif clear > 0.5:
                stays[at] = _BARE
        return stays, opens, extends

    def _section_fit(self) -> np.ndarray:
        fit, section = np.ones((len(self._pieces), len(self._slots))), ""
        labels = [slot.label for slot in self._slots]
        elsewhere = np.array([0.002 if labels.count(label) > 1 else 0.3 for label in labels])
        for at, heading in enumerate(self._headings):
            section = heading or section
            if section:
                later = self._sections == section
                # Students head one section and not the next.
                onward = np.arange(len(labels)) > np.flatnonzero(later)[-1]
                fit[at] = np.where(later, 1.0, np.where(onward, np.sqrt(elsewhere), elsewhere))
        return fit

    def _order(self, earlier: Beliefs | None) -> tuple[np.ndarray, np.ndarray]:
        count = len(self._slots)
        in_order = _IN_ORDER.copy()
        if earlier is not None:
            left = earlier.open[:-1, :-1] * earlier.begun[1:].sum(axis=1)[:, None]
            kept = earlier.open[:-1, :-1] * earlier.begun[1:, 1:]
            for kind in range(len(KINDS)):
                among = (self._kinds == kind) & (np.arange(count) < count - 1)
                in_order[kind] = (kept[:, among].sum() + _HABIT * in_order[kind]) / (
                    left[:, among].sum() + _HABIT
                )
        # The last row is the start of the script, which the first question follows.
        usual = np.append(np.minimum(in_order[self._kinds], in_order[np.roll(self._kinds, -1)]), 0.7)[:, None]
        ahead = np.arange(count) - np.append(np.arange(count), -1)[:, None]
        skips = np.where(ahead > 1, 0.5 ** np.clip(ahead - 1, 1, 30), 0.0)
        # A writer mostly stays among the choices or among the rest, of which about half are still unanswered.
        choice = self._kinds == KINDS.index("choice")
        alike = np.append(np.roll(choice, -1), choice[0])[:, None] == choice
        jumps = 2 * alike / (alike.sum(axis=1, keepdims=True) + 2) + 0.3 / count
        follows = usual * (ahead == 1) + (1 - usual) * (0.3 * skips + 0.7 * jumps)
        follows[count - 1] = 1.5 / count
        follows[:-1] *= np.where(
            self._sections[:, None] == self._sections, 1.0, np.where(ahead[:-1] > 0, 1.0, 0.3)
        )
        paths = [f"{slot.section}/{slot.label}." for slot in self._slots]
        related = np.zeros((count + 1, count))
        for at, slot in enumerate(self._slots):
            if slot.stem:
                related[:-1, at] = [path.startswith(f"{slot.section}/{slot.stem}.") for path in paths]
                # `3. (a)` may come as 3(a) and `(b)`; or the stem is skipped.
                if at > 1 and self._slots[at - 1].question is None:
                    follows[at - 2, at] = follows[at - 2, at - 1]
        follows[-1, 1:2] = np.maximum(follows[-1, 1:2], 0.7 * (self._slots[0].question is None))
        follows_part = related * np.where(ahead == 1, 0.8, 0.1)
        return _widened(follows), _widened(follows_part)

    def _margin_fit(self, starts: np.ndarray) -> np.ndarray:
        """Most writers begin answers at one margin, and many indent the rest."""
        pieces = self._pieces
        at_margin, known = np.zeros((2, len(pieces)), bool)
        anchors: dict[int, list[int]] = {}
        for at in np.flatnonzero((starts > 0.7) & [len(piece.parts) > 1 for piece in pieces]).tolist():
            anchors.setdefault(pieces[at].page, []).append(at)
        height = statistics.median(piece.height for piece in pieces)
        for at, piece in enumerate(pieces):
            near = [
                a for _, a in sorted([(abs(a - at), a) for a in anchors.get(piece.page, []) if a != at])[:3]
            ]
            if not near and len(pieces) > at + 1 and pieces[at + 1].page == piece.page:
                known[at] = at_margin[at] = 0.6 < (pieces[at + 1].left - piece.left) / height < 4
            if near:
                offsets = [(piece.left - pieces[anchor].left) / height for anchor in near]
                in_column = len(piece.words) <= 4 and min(map(abs, offsets[:2])) < 0.3
                known[at], at_margin[at] = True, statistics.median(offsets) < 0.6 or in_column
        return np.maximum(_habit_fit(at_margin, known, starts, 0.9, 0.4), _OFF_MARGIN)

    def _style_fit(self, starts: np.ndarray) -> np.ndarray:
        """A writer who puts `3.` for questions puts `1)` for a list."""
        styles = np.array([piece.numbered.style if piece.numbered else "" for piece in self._pieces])
        stops, brackets = (starts[styles == style].sum() for style in ".)")
        total = starts.sum() + 1
        fit = np.ones(len(styles))
        for style, share in ((".", stops / total), (")", brackets / total)):
            fit[styles == style] = min(1.0, 0.2 + 4 * share) if starts.any() else 1.0
        return fit


def _widened(table: np.ndarray) -> np.ndarray:
    """With a column for the writing before any answer, which is never begun."""
    return np.column_stack([table, np.zeros(len(table))])


def _gaps_above(pieces: Sequence[Piece]) -> tuple[np.ndarray, np.ndarray]:
    """Which pieces have a wide gap above them, and for which that is known."""
    rows, pages = np.array([(piece.row, piece.page) for piece in pieces]).T
    steps = np.diff(rows, prepend=rows[0])
    known = (np.diff(pages, prepend=-1) == 0) & (steps > 0)
    ordered = np.sort(steps[known])
    # The 0.4 quantile. NumPy's own function imports all its masked arrays.
    usual = np.interp(0.4 * (len(ordered) - 1), np.arange(len(ordered)), ordered) if known.any() else 0.0
    return steps > 1.6 * usual, known


def _habit_fit(
    shown: np.ndarray, known: np.ndarray, starts: np.ndarray, first: float, rest: float
) -> np.ndarray:
    """The likelihood ratio of a trait that `first` of answers' first lines show, and `rest` of the others."""
    if starts.any():
        first, rest = (
            ((weight * shown)[known].sum() + _HABIT * prior) / (weight[known].sum() + _HABIT)
            for weight, prior in ((starts, first), (1 - starts, rest))
        )
    return np.where(known, np.where(shown, first / rest, (1 - first) / (1 - rest)), 1.0)


def _could_open(piece: Piece) -> float:
    """How well the piece would do as an answer's first line with no number."""
    if not piece.text or (piece.numbered and piece.numbered.style):
        return 0.01
    return 0.2 if _BULLET.match(piece.text) else 0.4 if piece.text[0].islower() else 1.0


def _shape(words: Sequence[Word]) -> np.ndarray:
    """How well what follows a label suits each of `KINDS`, whichever option or number it is."""
    return _text_shape(text_of(words))


@lru_cache(maxsize=4096)
def _text_shape(text: str) -> np.ndarray:
    words = text.split()
    letters = len(_NO_LETTERS.sub("", text))
    if not letters:
        return np.array([0.2, 0.2, 0.3, 1.0])
    if letters <= 16 and any(as_options(text, family) for family in FAMILIES[:3]):
        return np.array([3.0, 0.05, 0.01, 0.01])
    if letters <= 2:
        return np.array([1.0, 1.0, 0.1, 0.1])
    opening = " ".join(words[:4])
    if worded := worded_option(opening, FAMILIES[0]) or worded_option(opening, FAMILIES[2]):
        return np.array([1.0 if worded[1] or len(words) <= 4 else 0.2, 0.5, 0.5, 0.5])
    if "?" in text or len(words) <= 3:
        return np.array([0.1, 1.0, 1.0, 0.5])
    return np.array([0.02, 0.4, 1.0, 0.5])

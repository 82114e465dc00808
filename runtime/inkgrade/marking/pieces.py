"""A script's lines as the pieces that answers are made of: in answering order, each with its own number."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from inkgrade.marking.labels import Numbered, as_numbered, is_prefixed
from inkgrade.marking.results import Region, text_of
from inkgrade.marking.text import normalize
from inkgrade.reading.evidence import split_word
from inkgrade.reading.results import Line, PageReading, Word

_GLUED = re.compile(
    r"(?i:q\.?)?[(\[]?\d{1,3}(?:\.\d{1,2}(?=[.):]))?"
    r"(?:(?:\(?[a-h]\)|[.):\]/\-→]*[):\]→]|[.\-/]+(?![\d.\-/]))(?=[^.):\]/\-→])|(?=\(?[A-F]\)?[.,]?$))"
    r"|\(?(?:[a-h]|[ivx]{1,4})\)(?=\w)|[①-⑳](?=\w)"
)
_PAIR = re.compile(r"\(?\d{1,3}[.):\-→]*\(?[A-Fa-fఅఆఇఈ]\)?[.,;]?")
_OPTION = re.compile(r"\(?[A-Fa-fఅఆఇఈ]\)?[.,;]?")
_TWO_LETTERS = re.compile(r"[^\W\d][\W\d]*[^\W\d]")
_PAGE_NUMBER = re.compile(
    r"(?:page|pg|పేజీ)[\s.:\-(]*(?:no[\s.:\-]*)?\d+\)?(?:\s*(?:of|/)[\s.]*\d+)?\.*|p\.?t\.?o\.?"
)
_PAGE_OF = re.compile(r"\D{0,7}\d\d?\W{0,2}(?:of|/)\W{0,2}(?:total )?(\d\d?)\W*")
# Shares of the page: its top and bottom, where page numbers stand, and the part left to question numbers.
_EDGE, _MARGIN = 0.09, 0.25
# In line heights: a gap that parts two columns, and how far left of its answer a margin number may stand.
_COLUMN_GAP, _LABEL_REACH = 1.5, 12
# A step between lines this much above the usual one parts two blocks.
_BLOCK_GAP = 1.5


@dataclass(frozen=True)
class Piece:
    """In the page's pixels. `row` is the middle of its left end, and `inline` says it starts mid-line."""

    words: tuple[Word, ...]
    confidence: float
    regions: tuple[Region, ...]
    left: float
    right: float
    row: float
    height: float
    inline: bool = False
    crossed_out: bool = False

    @property
    def page(self) -> int:
        return self.regions[0].page

    @cached_property
    def text(self) -> str:
        return text_of(self.words)

    @cached_property
    def parts(self) -> tuple[Word, ...]:
        """The words from the first that is not struck out, with a number cut from what is glued to it."""
        words = self.words[next((at for at, word in enumerate(self.words) if not word.struck), 0) :]
        glued = _GLUED.match(words[0].text)
        if glued and glued.end() < len(words[0].text):
            return (*split_word(words[0], glued.end()), *words[1:])
        return words

    @cached_property
    def decimal_parts(self) -> tuple[Word, ...]:
        """The parts if the first is taken for a label and a number, as `2.1947` may be. Otherwise none."""
        label = re.match(r"\d{1,3}\.(?=\d)", self.parts[0].text)
        return (*split_word(self.parts[0], label.end()), *self.parts[1:]) if label else ()

    @cached_property
    def numbered(self) -> Numbered | None:
        return as_numbered(self.parts)

    @cached_property
    def is_roman(self) -> bool:
        """Perhaps the numeral that heads a part of the paper: `II.` is also read as `11.`."""
        return bool(re.fullmatch(r"\W*[IVX1l]{1,3}\W*", self.text))

    @cached_property
    def is_bare_number(self) -> bool:
        lone = not _TWO_LETTERS.search(self.text) and len(re.findall(r"\d+", self.text)) == 1
        labelled = self.numbered is not None and not re.search(r"[^\W\d]", self.text)
        return lone and (labelled or (len(self.words) == 1 and is_prefixed(self.words)))


def find_pieces(pages: Sequence[PageReading]) -> list[Piece]:
    by_page = []
    for index, page in enumerate(pages):
        pieces = [piece for line in page.lines if line.text or line.words for piece in _cut(line, index)]
        pieces = [piece for piece in _with_margin_numbers(pieces) if not _is_furniture(piece, page)]
        by_page.append(_down_the_columns(pieces))
    return _with_numbers_raised(by_page)


def pages_stated(pages: Sequence[PageReading]) -> int:
    """The length that the student gave the script, by `1 of 4` and the like on at least two pages."""
    totals = [
        int(match[1])
        for page in pages
        for line in page.lines
        if (match := _PAGE_OF.fullmatch(normalize(line.text)))
        and not _EDGE < line.polygon[0][1] / page.height < 1 - _EDGE
    ]
    return max((total for total in totals if totals.count(total) > 1), default=0)


def _cut(line: Line, page: int) -> Iterator[Piece]:
    """A line holds several answers where it runs `1. B 2. C`, or crosses two columns."""
    xs, ys = zip(*line.polygon, strict=True)
    left, right = min(xs), max(xs)
    reach = left + max(ys) - min(ys)
    near = [y for x, y in line.polygon if x <= reach]
    height = max(max(near) - min(near), 1)
    words = line.words or _spread(line, left, right)
    starts = [0]
    for at in range(1, len(words)):
        if words[at].text[:1].isalpha():  # Only a number begins another answer.
            continue
        word, before = words[at], [each for each in words[starts[-1] : at] if not each.struck]
        numbered = as_numbered(words[at : at + 2]) if at + 1 < len(words) else None
        paired = bool(_PAIR.fullmatch(word.text)) or bool(numbered and _OPTION.fullmatch(words[at + 1].text))
        punctuated = bool(numbered and numbered.style)
        apart = word.left - words[at - 1].right > _COLUMN_GAP * height
        opened = bool(before) and bool(as_numbered(before) or _PAIR.fullmatch(before[0].text))
        answered = opened and len(before) <= 4 and (len(before) > 1 or as_numbered(before) is None)
        stopped = len(before) > 2 and before[-1].text.endswith(".") and not is_prefixed(words[at - 1 :])
        if (answered and (paired or punctuated)) or ((apart or stopped) and punctuated and len(before) > 1):
            starts.append(at)
    for start, end in pairwise([*starts, len(words)]):
        run = words[start:end]
        first, last = run[0].left if start else left, run[-1].right if end < len(words) else right
        polygon = line.polygon
        if len(starts) > 1:
            polygon = tuple((min(max(x, first), last), y) for x, y in polygon)
        row = (max(near) + min(near)) / 2
        regions = (Region(page, polygon),)
        yield Piece(run, line.confidence, regions, first, last, row, height, bool(start), line.crossed_out)


def _spread(line: Line, left: int, right: int) -> tuple[Word, ...]:
    """Evenly placed words, for a line that came without them."""
    step = (right - left) / len(line.text)
    return tuple(
        Word(match[0], line.confidence, left + round(step * match.start()), left + round(step * match.end()))
        for match in re.finditer(r"\S+", line.text)
    )


def _with_margin_numbers(pieces: list[Piece]) -> list[Piece]:
    """Joins each number that stands alone to the line beside it, wherever the reading order put the two."""
    joined: dict[int, Piece | None] = {}
    for index, label in enumerate(pieces):
        if index in joined or not label.is_bare_number:
            continue
        beside = [
            (max(abs(piece.row - label.row) / piece.height, 0.4), piece.left, at)
            for at, piece in enumerate(pieces)
            if abs(piece.row - label.row) < 0.8 * max(piece.height, label.height)
            and -0.5 < (piece.left - label.right) / max(piece.height, label.height) < _LABEL_REACH
            and at != index
            and at not in joined
        ]
        if beside:
            piece = pieces[at := min(beside)[2]]
            if not (
                piece.numbered and piece.numbered.style and len(piece.parts) > 1 and piece.numbered.number > 1
            ):
                joined[index], joined[at] = None, _joined(label, piece)
    return [kept for index, piece in enumerate(pieces) if (kept := joined.get(index, piece))]


def _joined(label: Piece, piece: Piece) -> Piece:
    words, regions = label.words + piece.words, label.regions + piece.regions
    return replace(piece, words=words, regions=regions, left=label.left, inline=label.inline)


def _is_furniture(piece: Piece, page: PageReading) -> bool:
    """A page number, or a speck at the paper's edge."""
    text = normalize(piece.text)
    if _PAGE_NUMBER.fullmatch(text):
        return True
    if piece.inline or _PAIR.fullmatch(piece.text.replace(" ", "")):
        return False
    speck = len(text) <= 3 and piece.confidence < 0.8
    if _EDGE < piece.row / page.height < 1 - _EDGE:
        return speck and piece.left > (1 - _EDGE) * page.width
    if piece.left < _MARGIN * page.width:
        counted = bool(re.fullmatch(rf"\d\d? ?(?:/|of) ?\d\d?|\(?{piece.page + 1}[)/]?", text))
        return counted and piece.row > page.height / 2
    letters = sum(map(str.isalpha, text))
    counted = len(text) <= 14 and letters <= 7 and bool(re.search(r"\d ?/|\bof\b|^pa?ge?\b", text))
    return speck or counted or (len(text) <= 6 and not letters) or (len(text) <= 8 and piece.confidence < 0.6)


def _down_the_columns(pieces: list[Piece]) -> list[Piece]:
    """A table of short answers is taken by rows or by columns, whichever keeps more numbers in sequence."""

    def in_sequence(run: list[Piece]) -> int:
        numbers = [piece.numbered.number if piece.numbered else -9 for piece in run]
        return sum(second == first + 1 for first, second in pairwise(numbers))

    ordered = []
    for short, group in groupby(pieces, lambda piece: len(piece.words) <= 4 and len(piece.text) < 20):
        run = list(group)
        if short:
            lefts = sorted(piece.left for piece in run)
            gap = _COLUMN_GAP * statistics.median(piece.height for piece in run)
            edges = [second for first, second in pairwise(lefts) if second - first > gap]
            columns = sorted(run, key=lambda piece: (sum(piece.left >= edge for edge in edges), piece.row))
            run = max(run, columns, key=in_sequence)
        ordered += run
    return ordered


def _with_numbers_raised(pages: list[list[Piece]]) -> list[Piece]:
    """Moves a number that stands halfway down its answer to the answer's first line."""
    blocks = [(block, index > 0) for pieces in pages for index, block in enumerate(_blocks(pieces))]
    middles = [_middle_number(block) for block, _ in blocks]
    topped = sum(len(block) > 2 and block[0].numbered is not None for block, _ in blocks)
    # At the top of a page, the lines above a number more often end the answer before it.
    habit = sum(map(bool, middles)) > max(topped, 1)
    ordered = []
    for (block, below_gap), at in zip(blocks, middles, strict=True):
        if at and (habit or (below_gap and not topped)):
            piece = block[at]
            label = replace(piece, words=piece.words[:1], regions=piece.regions[:-1])
            block[at] = replace(
                piece, words=piece.words[1:], regions=piece.regions[-1:], left=piece.words[1].left
            )
            block[0] = _joined(label, block[0])
        ordered += block
    return ordered


def _blocks(pieces: list[Piece]) -> list[list[Piece]]:
    steps = [second.row - first.row for first, second in pairwise(pieces)]
    usual = statistics.median_low([step for step in steps if step > 0] or [0])
    starts = [0, *(at for at, step in enumerate(steps, 1) if step > _BLOCK_GAP * usual)]
    return [pieces[start:end] for start, end in pairwise([*starts, len(pieces)])]


def _middle_number(block: list[Piece]) -> int:
    """The index of the block's only number if it is near the middle and left of all the writing, or 0."""
    numbered = [at for at, piece in enumerate(block) if piece.numbered or is_prefixed(piece.words)]
    if len(numbered) != 1 or len(block[at := numbered[0]].words) < 2 or abs(2 * at + 1 - len(block)) > 1:
        return 0
    label, start = block[at].words[0], block[at].words[1].left
    others = [piece for index, piece in enumerate(block) if index != at]
    in_line = abs(block[0].left - start) < 2 * block[0].height
    return at if in_line and all(piece.left > label.right for piece in others) else 0

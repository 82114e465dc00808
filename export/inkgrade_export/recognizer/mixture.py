"""The sources that the recognizer learns from, and the share of each."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from functools import partial

import cv2
import numpy as np
from PIL import ImageFont

from inkgrade.reading.script import VIRAMA
from inkgrade.reading.strips import find_strips
from inkgrade_export.recognizer.batches import Source, from_samples, widened
from inkgrade_export.recognizer.materials import Materials
from inkgrade_export.recognizer.network import HEIGHT
from inkgrade_export.recognizer.sources import Sample
from inkgrade_export.synthesis import texts
from inkgrade_export.synthesis.glyphs import real_style, require_shaping
from inkgrade_export.synthesis.hand import Hand
from inkgrade_export.synthesis.paper import draw, scan
from inkgrade_export.synthesis.parts import DrawnStyle
from inkgrade_export.synthesis.press import press


def mixture(materials: Materials, pieces: Mapping[str, list[Sample]]) -> list[tuple[Source, float]]:
    """`pieces` holds real `aksharas`, `letters` and `words`, once the network can cut them."""
    scribe = _Scribe(materials, pieces)
    sources: list[tuple[Source, float]] = [
        (partial(scribe.handwritten, "list"), 0.36),
        (partial(scribe.handwritten, "telugu"), 0.22),
        (partial(scribe.handwritten, "english"), 0.13),
        (partial(scribe.handwritten, "vocabulary"), 0.03),
        (scribe.label, 0.055),
        (scribe.numbered, 0.05),
        (partial(scribe.printed, "telugu"), 0.04),
        (partial(scribe.printed, "list"), 0.03),
        (partial(scribe.printed, "english"), 0.012),
        (from_samples(materials.real["telugu"]), 0.015),
        (from_samples(materials.real["exam"]), 0.11),
        (from_samples(materials.real["cursive"]), 0.02),
    ]
    for name, gaps, share in (("aksharas", (1, 8), 0.025), ("words", (12, 24), 0.07)):
        if pieces.get(name):
            sources.append((partial(_recombined, pieces[name], gaps), share))
    return sources


class _Scribe:
    def __init__(self, materials: Materials, pieces: Mapping[str, list[Sample]]) -> None:
        require_shaping()  # The materials may have been gathered on another machine.
        self._words = materials.words
        styles = materials.styles
        telugu, latin = styles["telugu"], styles["latin"]
        letters = [piece for piece in pieces.get("letters", ()) if piece[1].isalnum()]
        # One style of real ink holds many writers' forms, so it takes the turns of many fonts.
        self._styles = [
            *telugu,
            *latin,
            *styles["kannada"] * (len(telugu) * 2 // 3),
            *styles["digits"] * (len(latin) // 4),
            *[real_style(pieces.get("aksharas", ()), telugu)] * (len(telugu) * 2 // 3),
            *[real_style(letters, latin)] * (len(latin) // 2),
        ]
        self._drawn_turns = len(telugu) * 3
        self._typefaces = [
            [ImageFont.truetype(io.BytesIO(file), size) for file, size in materials.typefaces[name]]
            for name in ("telugu", "latin")
        ]

    def handwritten(self, source: str, room: int, rng: np.random.Generator) -> Sample | None:
        # Clusters are the hardest shapes and the rarest, so the text with more of them is sometimes taken.
        letters, tries = _letters(source, room, rng), rng.choice([1, 1, 3])
        phrases = [texts.phrase(self._words[source], letters, rng) for _ in range(tries)]
        sample = self._written(max(phrases, key=lambda text: text.count(VIRAMA)), rng)
        if sample is None or sample[1].isascii():
            return sample
        # Real Telugu has more loops than these forms have, and so line finding spreads it wider.
        return widened(sample[0], round(sample[0].shape[1] * rng.uniform(0.95, 1.35))), sample[1]

    def label(self, _: int, rng: np.random.Generator) -> Sample | None:
        return self._written(texts.label(rng), rng)

    def numbered(self, room: int, rng: np.random.Generator) -> Sample | None:
        """A short answer after a number of another size, which an answer sheet may have in print."""
        text = f"{rng.integers(1, 40)}{rng.choice(['.', '.', ')', ''])}"
        number = self._printed(text, rng) if rng.random() < 0.6 else self._written(text, rng)
        answer = self.handwritten("list", room - 50, rng)
        if number is None or answer is None:
            return None
        scale = rng.uniform(0.55, 1.05)
        small = cv2.resize(number[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[:HEIGHT]
        above = rng.binomial(HEIGHT - len(small), 0.55)
        ink = np.pad(small, ((above, HEIGHT - len(small) - above), (0, int(rng.integers(6, 22)))))
        return np.hstack([ink, answer[0]]), f"{text} {answer[1]}"

    def printed(self, source: str, room: int, rng: np.random.Generator) -> Sample | None:
        text = texts.phrase(self._words[source], _letters(source, room, rng), rng, strikes=0)
        return self._printed(text, rng)

    def _printed(self, text: str, rng: np.random.Generator) -> Sample | None:
        telugu, latin = (fonts[rng.integers(len(fonts))] for fonts in self._typefaces)
        return _scanned(press(text, telugu, latin, rng), text, rng)

    def _written(self, text: str, rng: np.random.Generator) -> Sample | None:
        try:
            strokes = Hand([*self._styles, *[DrawnStyle(rng)] * self._drawn_turns], rng).write(text)
        except KeyError:  # a misspelling in the corpus, such as a sign with no letter
            return None
        strokes[:, :2] *= rng.uniform(0.85, 1.25)
        return _scanned(draw(strokes, pen=1.2 + rng.gamma(1.6, 0.42)), text, rng)


def _letters(source: str, room: int, rng: np.random.Generator) -> float:
    """The word list is for lone words, which line finding scales less evenly than it does a line."""
    return min(room, rng.uniform(50, 300) if source == "list" else rng.uniform(150, 700)) / 20


def _scanned(ink: np.ndarray, text: str, rng: np.random.Generator) -> Sample | None:
    return next(((strip.ink, text) for strip in find_strips(scan(ink, rng), HEIGHT, one_line=True)), None)


def _recombined(
    pieces: Sequence[Sample], gaps: tuple[int, int], room: int, rng: np.random.Generator
) -> Sample:
    """Real aksharas or words in a new order, so that the shapes are learnt and not the texts."""
    gap = int(rng.integers(*gaps))
    are_words = gap >= 12
    count = rng.integers(1, 2 + min(room // 110, 6)) if are_words else rng.integers(2, 3 + min(room // 50, 4))
    chosen = [pieces[index] for index in rng.integers(len(pieces), size=count)]
    ink = np.hstack([np.pad(ink, ((0, 0), (gap // 2, gap - gap // 2))) for ink, _ in chosen])
    return ink, (" " if are_words else "").join(text for _, text in chosen)

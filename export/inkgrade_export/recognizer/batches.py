"""Training batches: rows filled with synthetic and real writing. A step's batch depends on the seed alone."""

from __future__ import annotations

import string
from collections.abc import Mapping

import cv2
import numpy as np
import torch
from torch.utils.data import Dataset

from inkgrade.reading.script import STRUCK
from inkgrade.reading.strips import find_strips
from inkgrade_export.recognizer.alphabet import to_classes
from inkgrade_export.recognizer.hand import Hand
from inkgrade_export.recognizer.materials import Materials, Sample
from inkgrade_export.recognizer.network import HEIGHT

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
_WIDTHS = (256, 512, 256, 1024)
_SHARES = {
    "synthetic_telugu": 0.44,
    "synthetic_english": 0.2,
    "synthetic_label": 0.04,
    "telugu": 0.05,
    "telugu_pieces": 0.1,
    "exam": 0.08,
    "exam_pieces": 0.06,
    "cursive": 0.02,
    "digits": 0.01,
}


class Batches(Dataset[Batch]):
    def __init__(
        self, materials: Materials, pieces: Mapping[str, list[Sample]], seed: int, rows: int
    ) -> None:
        """`rows` is the size of a batch of the widest lines."""
        self._materials = materials
        self._real = {**materials.real, **pieces}
        self._seed = seed
        self._columns = rows * max(_WIDTHS)
        self._sources = [name for name in _SHARES if name.startswith("synthetic") or self._real.get(name)]
        shares = np.array([_SHARES[name] for name in self._sources])
        self._shares = shares / shares.sum()

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        width = _WIDTHS[step % len(_WIDTHS)]
        images = np.zeros((self._columns // width, 1, HEIGHT, width), np.uint8)
        labels = [to_classes(self._fill(image[0], rng)) for image in images]
        classes = torch.tensor([index for label in labels for index in label], dtype=torch.long)
        return torch.from_numpy(images), classes, torch.tensor([len(label) for label in labels])

    def _fill(self, row: np.ndarray, rng: np.random.Generator) -> str:
        texts, x = [], 0
        source = self._sources[rng.choice(len(self._sources), p=self._shares)]
        for _ in range(8):
            room = row.shape[1] - x
            if room < 100:
                break
            if sample := self._draw(source, room, rng):
                ink, text = sample
                width = max(8, round(ink.shape[1] * rng.uniform(0.8, 1.2)))
                if width <= 1.2 * room:
                    width = min(width, room)
                    row[:, x : x + width] = cv2.resize(ink, (width, HEIGHT))
                    texts.append(text)
                    x += width + int(rng.integers(10, 24))
                    if row.shape[1] == min(_WIDTHS) and rng.random() < 0.5:
                        break  # a lone word or label
        return " ".join(texts)

    def _draw(self, source: str, room: int, rng: np.random.Generator) -> Sample | None:
        if source.endswith("pieces"):
            return self._recombined(source, room, rng)
        if source in self._real:
            return self._real[source][rng.integers(len(self._real[source]))]
        text = _label(rng) if source == "synthetic_label" else self._phrase(source, room, rng)
        try:
            grey = Hand(self._materials.telugu_fonts, self._materials.latin_fonts, rng).write(text)
        except KeyError:  # a misspelling in the corpus, such as a sign with no letter
            return None
        return next(((strip.ink, text) for strip in find_strips(grey, HEIGHT, one_line=True)), None)

    def _recombined(self, source: str, room: int, rng: np.random.Generator) -> Sample:
        """Real aksharas or words in a new order, so that the shapes are learnt and not the texts."""
        pieces, is_word = self._real[source], source == "exam_pieces"
        count = rng.integers(1, 2 + min(room // 110, 6)) if is_word else rng.integers(2, 7)
        chosen = [pieces[index] for index in rng.integers(len(pieces), size=count)]
        gap = int(rng.integers(12, 24) if is_word else rng.integers(1, 8))
        ink = np.hstack([np.pad(ink, ((0, 0), (gap // 2, gap - gap // 2))) for ink, _ in chosen])
        return ink, (" " if is_word else "").join(text for _, text in chosen)

    def _phrase(self, source: str, room: int, rng: np.random.Generator) -> str:
        english = source == "synthetic_english"
        words = self._materials.words["english" if english else "list" if rng.random() < 0.6 else "telugu"]
        start, letters = rng.integers(len(words)), min(room, int(rng.integers(150, 700))) / 17
        phrase = [_label(rng)] if rng.random() < 0.1 else []
        for word in words[start : start + 12]:
            if phrase and len(" ".join([*phrase, word])) > letters:
                break
            phrase.append(STRUCK if rng.random() < 0.015 else word)
        text = " ".join(phrase)
        return rng.choice([text, text.title(), text.upper()], p=[0.85, 0.11, 0.04]).item()


def _label(rng: np.random.Generator) -> str:
    """A question's number, perhaps with a choice, or a bullet."""
    number, letter = str(rng.integers(1, 60)), rng.choice(list("ABCDabcd" * 4 + string.ascii_letters))
    close = rng.choice([".", ")", "", ".)", ":", "]"], p=[0.35, 0.35, 0.18, 0.06, 0.03, 0.03])
    forms = [f"{number}{close}", f"{number}{close} {letter}", f"{number}{close} ({letter})", f"({number})"]
    forms += [f"{number}{close} {letter}", f"Q{number}{close}", f"{letter})", str(letter)]
    forms += [str(rng.integers(10_000)), str(rng.choice(["→", "•", "*", "-", "i)", "ii)", "Ans:"]))]
    return forms[rng.integers(len(forms))]

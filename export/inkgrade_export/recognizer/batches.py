"""Training batches: rows filled with lines from several sources. A step's batch depends on the seed alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch.utils.data import Dataset

from inkgrade_export.recognizer.alphabet import to_classes
from inkgrade_export.recognizer.network import HEIGHT
from inkgrade_export.recognizer.sources import Sample

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # images, all their classes, and how many each has
Source = Callable[[int, np.random.Generator], Sample | None]  # a line for about that many columns
WIDTHS = (256, 512, 384, 1024)
GAPS = (12, 26)  # between the lines in a row


class Batches(Dataset[Batch]):
    def __init__(self, sources: Sequence[tuple[Source, float]], seed: int, columns: int) -> None:
        """Each source comes with its share of the rows, and a batch has about that many columns in all."""
        self._sources = [source for source, _ in sources]
        shares = np.array([share for _, share in sources])
        self._shares = shares / shares.sum()
        self._seed, self._columns = seed, columns

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        width = WIDTHS[step % len(WIDTHS)]
        images = np.zeros((max(1, self._columns // width), 1, HEIGHT, width), np.uint8)
        return to_batch(images, [self._fill(image[0], rng) for image in images])

    def _fill(self, row: np.ndarray, rng: np.random.Generator) -> str:
        texts, x = [], 0
        source = self._sources[rng.choice(len(self._sources), p=self._shares)]
        for _ in range(10):
            room = row.shape[1] - x
            if room < 70:
                break
            if sample := source(room, rng):
                ink, text = sample
                width = stretched_width(ink.shape[1], rng)
                if width <= 1.15 * room:
                    width = min(width, room)
                    row[:, x : x + width] = widened(ink, width)
                    texts.append(text)
                    x += width + int(rng.integers(*GAPS))
        return " ".join(texts)


def stretched_width(width: int, rng: np.random.Generator) -> int:
    return max(8, round(width * rng.uniform(0.85, 1.15)))


def widened(ink: np.ndarray, width: int) -> np.ndarray:
    """Or narrowed. Bilinear resampling would leave it softer than any real strip."""
    return cv2.resize(ink, (width, HEIGHT), interpolation=cv2.INTER_CUBIC)


def to_batch(images: np.ndarray, texts: Sequence[str]) -> Batch:
    labels = list(map(to_classes, texts))
    classes = torch.tensor([index for label in labels for index in label], dtype=torch.long)
    return torch.from_numpy(images), classes, torch.tensor([len(label) for label in labels])


def from_samples(samples: Sequence[Sample]) -> Source:
    """Draws among the samples that fit."""
    by_width = sorted(samples, key=lambda sample: sample[0].shape[1])
    widths = [ink.shape[1] for ink, _ in by_width]

    def draw(room: int, rng: np.random.Generator) -> Sample | None:
        fitting = np.searchsorted(widths, 1.1 * room)
        # Short lines fit everywhere, and would be seen far more often than long ones.
        return by_width[int(fitting * rng.random() ** 0.6)] if fitting else None

    return draw

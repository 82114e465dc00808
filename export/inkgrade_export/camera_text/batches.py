"""Training batches: rows filled with synthetic lines. A step's batch depends on the seed alone."""

from __future__ import annotations

from random import Random

import cv2
import numpy as np
import torch
from torch.utils.data import Dataset

from inkgrade.scene.strips import to_strip
from inkgrade_export.camera_text.drawing import draw_line
from inkgrade_export.camera_text.network import HEIGHT
from inkgrade_export.camera_text.scenery import Scenery
from inkgrade_export.camera_text.texts import any_text, to_classes
from inkgrade_export.camera_text.typefaces import Typefaces
from inkgrade_export.recognizer.batches import Batch
from inkgrade_export.recognizer.sources import Sample

_WIDTH = 640
_GAP = 8  # black between the lines of a row, like the padding after a line that is read alone
_EMPTY = 0.015  # the share of crops with no text, which a detector finds now and then


class Lines:
    """An endless supply of strips and their texts."""

    def __init__(self, typefaces: Typefaces) -> None:
        self._typefaces, self._scenery = typefaces, Scenery()

    def draw(self, rng: Random) -> Sample:
        if rng.random() < _EMPTY:
            return to_strip(
                self._scenery.piece((HEIGHT, rng.randint(32, 160)), rng).astype(np.uint8), HEIGHT
            ), ""
        text = any_text(rng)
        while max(text) > "ÿ" and not self._typefaces.chinese:
            text = any_text(rng)
        is_stamp = sum(map(str.isdigit, text)) >= 6 and any(mark in text for mark in ":;/-.")
        overlay = rng.random() < (0.92 if is_stamp else 0.22 if text.isascii() else 0.75)
        return to_strip(draw_line(text, overlay, self._typefaces, self._scenery, rng), HEIGHT), text


class Batches(Dataset[Batch]):
    def __init__(self, lines: Lines, seed: int, columns: int) -> None:
        self._lines, self._seed, self._rows = lines, seed, max(1, columns // _WIDTH)

    def __getitem__(self, step: int) -> Batch:
        rng = Random(f"{self._seed} {step}")
        samples: list[Sample] = []
        room = self._rows * _WIDTH
        while room > 80 or len(samples) < self._rows:
            samples.append(self._lines.draw(rng))
            room -= samples[-1][0].shape[1] + _GAP
        # The widest first, each to the emptiest row, so that little stretching makes the rows even.
        rows: list[list[Sample]] = [[] for _ in range(self._rows)]
        for sample in sorted(samples, key=lambda sample: -sample[0].shape[1]):
            min(rows, key=lambda row: sum(strip.shape[1] + _GAP for strip, _ in row)).append(sample)
        images, labels = [], []
        for row in rows:
            rng.shuffle(row)
            parts = [part for strip, _ in row for part in (strip, np.zeros((HEIGHT, _GAP), np.uint8))]
            images.append(cv2.resize(np.hstack(parts[: rng.choice((-1, None))]), (_WIDTH, HEIGHT)))
            labels.append(to_classes("".join(text for _, text in row)))
        classes = torch.tensor([index for label in labels for index in label], dtype=torch.long)
        return torch.from_numpy(np.stack(images)[:, None]), classes, torch.tensor(list(map(len, labels)))

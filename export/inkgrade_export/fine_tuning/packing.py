"""Batches of a user's examples, in which each is as likely as any other, whatever its width."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch.utils.data import Dataset

from inkgrade_export.fine_tuning.examples import Example
from inkgrade_export.recognizer.batches import GAPS, Batch, stretched_width, to_batch, widened
from inkgrade_export.recognizer.network import HEIGHT

_NARROWEST, _WIDTH_STEP = 512, 128
FILLED = 0.8  # about how much of a batch is ink and not gaps or padding


class PackedBatches(Dataset[Batch]):
    def __init__(self, sets: Sequence[tuple[Sequence[Example], float]], seed: int, columns: int) -> None:
        """Each set comes with its share of the columns. A step's batch depends on the seed alone."""
        self._sets, self._seed, self._columns = sets, seed, columns

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        drawn = []
        for examples, share in self._sets:
            room = share * FILLED * self._columns
            while room > 0:
                example = examples[int(rng.integers(len(examples)))]
                drawn.append((stretched_width(example.width, rng), example))
                room -= example.width
        drawn.sort(key=lambda item: -item[0])
        row_width = max(_NARROWEST, -(-drawn[0][0] // _WIDTH_STEP) * _WIDTH_STEP)
        rows: list[list[tuple[np.ndarray, str]]] = []
        rooms: list[int] = []
        for width, example in drawn:
            row = next((row for row, room in enumerate(rooms) if width <= room), len(rows))
            if row == len(rows):
                rows.append([])
                rooms.append(row_width)
            gap = min(int(rng.integers(*GAPS)), rooms[row] - width)
            ink = np.pad(widened(example.sample()[0], width), ((0, 0), (0, gap)))
            # Only a piece with its whole gap may have another after it.
            place = rng.integers(len(rows[row]) + 1) if width + gap < rooms[row] else len(rows[row])
            rows[row].insert(place, (ink, example.text))
            rooms[row] -= width + gap
        images = np.zeros((len(rows), 1, HEIGHT, row_width), np.uint8)
        for image, pieces, room in zip(images, rows, rooms, strict=True):
            image[0, :, : row_width - room] = np.hstack([ink for ink, _ in pieces])
        return to_batch(images, [" ".join(text for _, text in pieces) for pieces in rows])

"""Rows of token ids into the encoder's padded batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np


def split_evenly(ids: Sequence[int], longest: int) -> list[Sequence[int]]:
    """The fewest windows of at most `longest` tokens. Their lengths differ by one at most."""
    count = -(-len(ids) // longest)
    return [ids[len(ids) * part // count : len(ids) * (part + 1) // count] for part in range(count)]


def batches_by_length(rows: Sequence[Sequence[int]], max_rows: int, max_tokens: int) -> Iterator[list[int]]:
    """Indices of rows of like length. A batch of several rows pads to `max_tokens` in all at most."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) == max_rows or (len(batch) + 1) * len(rows[index]) > max_tokens):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def padded(rows: Sequence[Sequence[int]], pad_id: int) -> dict[str, np.ndarray]:
    ids = np.full((len(rows), max(map(len, rows))), pad_id, np.int64)
    mask = np.zeros_like(ids)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
        mask[index, : len(row)] = 1
    return {"input_ids": ids, "attention_mask": mask}

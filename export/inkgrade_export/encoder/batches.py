"""Batches of token ids for PyTorch, and saving tensors."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from inkgrade.atomic import replace_file
from inkgrade.marking.tokens import batches_by_length, padded


def tensors(rows: Sequence[Sequence[int]]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in padded(rows, pad_id=0).items()}


def embed(model: nn.Module, rows: Sequence[Sequence[int]], tokens: int = 1024) -> Tensor:
    """One vector for each row. Rows of like length run together, since padding costs as much as text."""
    batches = list(batches_by_length(rows, max_rows=tokens, max_tokens=tokens))
    vectors = torch.cat([model(**tensors([rows[index] for index in batch])) for batch in batches])
    return vectors[torch.tensor([index for batch in batches for index in batch]).argsort()]


def save(value: object, path: Path) -> None:
    buffer = io.BytesIO()
    torch.save(value, buffer)
    replace_file(path, buffer.getvalue())

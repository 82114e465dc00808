"""The trainer, set up for recognizers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from inkgrade_export.recognizer.batches import Batches, Source
from inkgrade_export.recognizer.distortion import distort
from inkgrade_export.recognizer.network import Network
from inkgrade_export.trainer import Trainer, training_device

_COLUMNS = {"cpu": 6144, "cuda": 32768}


def batch_columns() -> int:
    return _COLUMNS[training_device().type]


class Loop(Trainer[Network]):
    def __init__(self, network: Network, state: Path, *, seed: int, steps: int, rate: float) -> None:
        super().__init__(network, state, _loss, seed=seed, steps=steps, rate=rate)

    def run(self, sources: Sequence[tuple[Source, float]], until: int) -> Iterator[int]:
        return self.run_on(Batches(sources, self._seed, batch_columns()), until)


def _loss(
    network: Network, images: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    with torch.autocast(images.device.type, enabled=False):
        inputs = distort(images / 255)
    return network.loss(inputs, classes, lengths.cpu()) / max(1, int(lengths.sum()))

"""The trainer, set up for recognizers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from inkgrade_export.hardware import training_device
from inkgrade_export.recognizer.batches import Batches, Source
from inkgrade_export.recognizer.distortion import distort
from inkgrade_export.recognizer.network import Network
from inkgrade_export.trainer import Trainer, fall_to_a_third, hold_then_fall

_COLUMNS = {"cpu": 6144, "cuda": 32768}


def batch_columns() -> int:
    return _COLUMNS[training_device().type]


class Loop(Trainer[Network]):
    def __init__(
        self, network: Network, state: Path, *, seed: int, steps: int, rate: float, going_on: bool = False
    ) -> None:
        """A trained network that is `going_on` reads new writers worse if the rate falls to zero.

        So it keeps some of the rate, and a long average takes out the noise instead.
        """
        schedule, averaged = (fall_to_a_third, 1 / 2) if going_on else (hold_then_fall, 1 / 8)
        super().__init__(
            network, state, _loss, seed=seed, steps=steps, rate=rate, schedule=schedule, averaged=averaged
        )

    def run(self, sources: Sequence[tuple[Source, float]], until: int) -> Iterator[int]:
        return self.run_on(Batches(sources, self._seed, batch_columns()), until)


def _loss(
    network: Network, images: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    with torch.autocast(images.device.type, enabled=False):
        inputs = distort(images / 255)
    return network.loss(inputs, classes, lengths.cpu()) / max(1, int(lengths.sum()))

"""Trains the network from nothing, so that it holds only the people it is given."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import Dataset

from inkgrade.iris.code import MOST_TURN
from inkgrade.iris.features import SHAPE, network_input
from inkgrade_export.iris.network import IrisNetwork
from inkgrade_export.trainer import Trainer

_BATCH, _STEPS_A_PERSON, _LEAST_STEPS, _RATE = 32, 5, 60, 0.002


class _Batches(Dataset[tuple[torch.Tensor, torch.Tensor]]):
    """Each iris is turned, has a stretch hidden as by a lid, and gets noise."""

    def __init__(self, irises: np.ndarray, people: np.ndarray, seed: int) -> None:
        self._irises, self._people, self._seed = irises, people, seed

    def __getitem__(self, step: int) -> tuple[torch.Tensor, torch.Tensor]:
        random = np.random.default_rng([self._seed, step])
        chosen = random.integers(len(self._irises), size=_BATCH)
        batch, width = self._irises[chosen], SHAPE[2]
        for iris in batch:
            iris[:] = np.roll(iris, random.integers(-MOST_TURN // 2, MOST_TURN // 2 + 1), -1)
            hidden = (random.integers(width) + np.arange(random.integers(width // 3))) % width
            iris[:, random.integers(SHAPE[1] // 2) :, hidden] = 0
        batch += 0.2 * random.standard_normal(batch.shape, np.float32) * (batch != 0)
        return torch.from_numpy(batch), torch.from_numpy(self._people[chosen])


def train_network(
    strips: Sequence[np.ndarray], work: Path, *, seed: int = 0, steps: int | None = None
) -> IrisNetwork:
    """`strips` has an array for each person. A run on the same strips goes on from its state in `work`."""
    irises = np.stack([network_input(strip) for own in strips for strip in own])
    people = np.repeat(np.arange(len(strips)), [len(own) for own in strips])
    steps = steps or max(_LEAST_STEPS, _STEPS_A_PERSON * len(strips))
    run = hashlib.sha256(b"%d %d" % (seed, steps) + irises.tobytes() + people.tobytes()).hexdigest()[:16]
    torch.manual_seed(seed)
    trainer = Trainer(IrisNetwork(len(strips)), work / f"{run}.pt", _loss, seed=seed, steps=steps, rate=_RATE)
    for _ in trainer.run_on(_Batches(irises, people, seed), steps):
        pass
    return trainer.network.cpu()


def _loss(network: IrisNetwork, irises: torch.Tensor, people: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(network(irises), people, label_smoothing=0.1)

"""The training loop of every network: resumable, on a CPU or a GPU."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import cv2
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from inkgrade.errors import UsageError
from inkgrade.tables import write_atomically
from inkgrade_export.hardware import bf16_where_fast, drawing_processes, training_device
from inkgrade_export.optimising import Optimiser

_WARM_UP = 60
_DECAYING = 0.6  # the share of the steps over which the rate falls to zero
_AVERAGE_EVERY, _SAVE_EVERY = 10, 250
_LEAST_SECONDS_BETWEEN_SAVES = 10

Net = TypeVar("Net", bound=nn.Module)


def hold_then_fall(step: int, steps: int) -> float:
    return min((step + 1) / _WARM_UP, 1, (1 - step / steps) / _DECAYING)


def fall_to_a_third(step: int, steps: int) -> float:
    return min((step + 1) / _WARM_UP, 1 - 2 / 3 * step / steps)


def state_file(out: Path, *run: object) -> Path:
    """Named for all that makes the run, so that another run in the same folder does not resume it."""
    return out / f"state-{hashlib.sha256(repr(run).encode()).hexdigest()[:16]}.pt"


class Trainer(Generic[Net]):
    """Keeps its state in one file, and goes on from it when it is there."""

    def __init__(
        self,
        network: Net,
        state: Path,
        loss: Callable[..., torch.Tensor],
        *,
        seed: int,
        steps: int,
        rate: float,
        schedule: Callable[[int, int], float] = hold_then_fall,
        method: Callable[..., torch.optim.Optimizer] | None = None,
        averaged: float = 1 / 8,
    ) -> None:
        """`loss` takes the network and then a batch's tensors, on the training device.

        `schedule` gives the share of `rate` at a step of so many. `method`, such as `torch.optim.Adam`,
        takes the place of Muon with AdamW. `network` is the mean over about the last `averaged` of the steps.
        """
        cv2.setNumThreads(0)
        torch.set_flush_denormal(True)  # decayed weights would slow a CPU several times over
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "16384")  # a deep network at several widths overflows the default
        self._device = training_device()
        self._network = network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = Optimiser(self._network, method)
        self._average = AveragedModel(
            self._network, avg_fn=partial(_recent_average, averaged), use_buffers=True
        )
        self._state, self._seed, self._steps, self._rate = state, seed, steps, rate
        self._loss, self._schedule = loss, schedule
        self.step = 0
        self._next_save = time.monotonic() + _LEAST_SECONDS_BETWEEN_SAVES
        if state.exists():
            self._resume()

    @property
    def network(self) -> Net:
        """The average of recent weights, which does better than the latest while the rate is high."""
        return self._average.module.eval()  # type: ignore[return-value]

    def run_on(self, batches: Dataset[Any], until: int) -> Iterator[int]:
        """Trains up to that step, on `batches[step]`.

        Yields the step now and then, and at the end, once the state is saved.
        """
        device = self._device
        workers = drawing_processes(device)
        # Python 3.14 would start them by pickling the batches, which hold fonts and closures.
        forking = "fork" if workers else None
        steps = range(self.step, until)
        loader = DataLoader(
            batches, None, sampler=steps, num_workers=workers, multiprocessing_context=forking
        )
        progress = tqdm(loader, total=self._steps, initial=self.step, unit="step", mininterval=5)
        for batch in progress:
            torch.manual_seed(self._seed * 1_000_003 + self.step)
            with bf16_where_fast(device):
                loss = self._loss(self._network.train(), *(part.to(device) for part in batch))
            self._optimiser.step(loss, self._rate * self._schedule(self.step, self._steps))
            self.step += 1
            if self.step % _AVERAGE_EVERY == 0 or self.step == until:
                self._average.update_parameters(self._network)
                progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            if self.step % _SAVE_EVERY == 0 or self.step == until:
                self._save()
                yield self.step
            elif time.monotonic() > self._next_save:
                self._save()

    def _resume(self) -> None:
        try:
            saved = torch.load(self._state, self._device, weights_only=True)
            self._network.load_state_dict(saved["network"])
            self._average.load_state_dict(saved["average"])
            self._optimiser.load_state_dict(saved["optimiser"])
            self.step = saved["step"]
        except (OSError, EOFError, RuntimeError, KeyError, ValueError, pickle.UnpicklingError) as error:
            raise UsageError(
                f"{self._state} is damaged, or is of another architecture. "
                "Delete it to start again, or give another --out."
            ) from error

    def _save(self) -> None:
        began = time.monotonic()
        parts = {"network": self._network, "average": self._average, "optimiser": self._optimiser}
        content = io.BytesIO()
        torch.save({"step": self.step, **{name: part.state_dict() for name, part in parts.items()}}, content)
        write_atomically(self._state, content.getvalue())
        # A large network or a slow disk is saved less often, so that saving takes a hundredth of the time.
        self._next_save = began + max(_LEAST_SECONDS_BETWEEN_SAVES, 100 * (time.monotonic() - began))


def _recent_average(
    share: float, average: torch.Tensor, latest: torch.Tensor, count: torch.Tensor | int
) -> torch.Tensor:
    return average + (latest - average) / (1 + share * int(count))

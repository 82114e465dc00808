"""The training loop: resumable, on a CPU or a GPU."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import torch
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader
from tqdm import tqdm

from inkgrade.atomic import replace_file
from inkgrade_export.recognizer.batches import Batches, Source
from inkgrade_export.recognizer.distortion import distort
from inkgrade_export.recognizer.network import LineNetwork
from inkgrade_export.recognizer.optimising import Optimiser

_WARM_UP = 60
_DECAYING = 0.6  # the share of the steps over which the rate falls to zero
_AVERAGE_EVERY, _SAVE_EVERY = 10, 250
_COLUMNS = {"cpu": 6144, "cuda": 32768}


class Loop:
    """Keeps its state in one file, and goes on from it when it is there."""

    def __init__(self, network: LineNetwork, state: Path, *, seed: int, steps: int, rate: float) -> None:
        cv2.setNumThreads(0)
        torch.set_flush_denormal(True)  # decayed weights would slow a CPU several times over
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = Optimiser(self._network)
        self._average = AveragedModel(self._network, avg_fn=_recent_average, use_buffers=True)
        self._state, self._seed, self._steps, self._rate = state, seed, steps, rate
        self.step = 0
        if state.exists():
            saved = torch.load(state, self._device, weights_only=True)
            self._network.load_state_dict(saved["network"])
            self._average.load_state_dict(saved["average"])
            self._optimiser.load_state_dict(saved["optimiser"])
            self.step = saved["step"]

    @property
    def network(self) -> LineNetwork:
        """The average of recent weights, which reads better than the latest while the rate is high."""
        return self._average.module.eval()  # type: ignore[return-value]

    def run(self, sources: Sequence[tuple[Source, float]], until: int) -> Iterator[int]:
        """Trains up to that step, and yields the step whenever the state has been saved."""
        device = self._device
        batches = Batches(sources, self._seed, _COLUMNS[device.type])
        workers = min(15, (os.cpu_count() or 1) - 1) if device.type == "cuda" else 0
        loader = DataLoader(batches, None, sampler=range(self.step, until), num_workers=workers)
        in_bf16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
        progress = tqdm(loader, total=self._steps, initial=self.step, unit="step", mininterval=5)
        for images, classes, lengths in progress:
            torch.manual_seed(self._seed * 1_000_003 + self.step)
            inputs = distort(images.to(device) / 255)
            with torch.autocast(device.type, torch.bfloat16, enabled=in_bf16):
                loss = self._network.train().loss(inputs, classes, lengths) / max(1, int(lengths.sum()))
            left = 1 - self.step / self._steps
            self._optimiser.step(loss, self._rate * min((self.step + 1) / _WARM_UP, 1, left / _DECAYING))
            self.step += 1
            if self.step % _AVERAGE_EVERY == 0 or self.step == until:
                self._average.update_parameters(self._network)
                progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            if self.step % _SAVE_EVERY == 0 or self.step == until:
                self._save()
                yield self.step

    def _save(self) -> None:
        parts = {"network": self._network, "average": self._average, "optimiser": self._optimiser}
        content = io.BytesIO()
        torch.save({"step": self.step, **{name: part.state_dict() for name, part in parts.items()}}, content)
        replace_file(self._state, content.getvalue())


def _recent_average(average: torch.Tensor, latest: torch.Tensor, count: torch.Tensor | int) -> torch.Tensor:
    return average + (latest - average) * max(0.025, 8 / (8 + int(count)))

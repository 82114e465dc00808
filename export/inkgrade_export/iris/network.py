"""Hussein and Jasim's CNN: two stages of convolution and pooling, a dense layer, and a softmax."""

from __future__ import annotations

import torch
from torch import nn

from inkgrade.iris.features import SHAPE

_FIRST, _SECOND, _DENSE = 16, 32, 96


class IrisNetwork(nn.Module):
    def __init__(self, people: int) -> None:
        super().__init__()
        # The second pool is wide, since a tilted head slides the strip along.
        self.stages = nn.Sequential(*_stage(1, _FIRST, 5, (2, 2)), *_stage(_FIRST, _SECOND, 3, (2, 4)))
        self.dense = nn.Linear(_SECOND * (SHAPE[1] // 4) * (SHAPE[2] // 8), _DENSE)
        self.classify = nn.Linear(_DENSE, people)

    def forward(self, irises: torch.Tensor) -> torch.Tensor:
        hidden = self.dense(self.stages(irises).flatten(1)).relu()
        return self.classify(hidden).float().log_softmax(-1)


def _stage(inputs: int, outputs: int, kernel: int, pool: tuple[int, int]) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    return [convolution, nn.MaxPool2d(pool), nn.BatchNorm2d(outputs), nn.ReLU()]

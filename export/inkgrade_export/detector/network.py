"""DBNet on MobileNetV3, with He and Liu's two changes to it: coordinate attention and a weighted BiFPN."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from inkgrade_export.checkpoints import Notes, load_checkpoint
from inkgrade_export.detector.depthwise import QuickDepthwise

BACKBONE = "mobilenetv3_small_100.lamb_in1k"
# The network maps all text, and apart from that the text of the kind that the photos' labels box.
KINDS = ("all", "labelled")
MAP_STRIDE = 2
_WIDTH = 48
_LEVEL_STAGES = (0, 1, 3, 4)  # the backbone's last stages at strides 4, 8, 16 and 32
_GREY_MEAN, _GREY_SPREAD = 114.5, 57.6  # ImageNet's


class CoordinateAttention(nn.Module):
    """Gates each channel by row and by column (Hou et al. 2021), in place of one squeeze-and-excitation."""

    def __init__(self, replaced: nn.Module) -> None:
        super().__init__()
        self.reduce = replaced.get_submodule("conv_reduce")
        expand = replaced.get_submodule("conv_expand").state_dict()
        channels, reduced = expand["weight"].shape[:2]
        self.by_row, self.by_column = (nn.Conv2d(reduced, channels, 1) for _ in range(2))
        # sigmoid(0.57 z + 0.88) squared is close to the old gate, so ImageNet's features survive the swap.
        for gate in (self.by_row, self.by_column):
            gate.load_state_dict({"weight": 0.57 * expand["weight"], "bias": 0.57 * expand["bias"] + 0.88})

    def forward(self, grid: torch.Tensor) -> torch.Tensor:
        rows = self.by_row(self.reduce(grid.mean(3, keepdim=True)).relu())
        columns = self.by_column(self.reduce(grid.mean(2, keepdim=True)).relu())
        return grid * rows.sigmoid() * columns.sigmoid()


class Fusion(nn.Module):
    """A node of the BiFPN: a learnt, normalised weighting of its inputs, then a convolution."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(inputs))
        self.mix = _convolution(_WIDTH, _WIDTH, 3)

    def forward(self, *grids: torch.Tensor) -> torch.Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + 1e-4)
        first, *rest = (grid * shares[place] for place, grid in enumerate(grids))
        return self.mix(sum(rest, first))


class WeightedBiFpn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(Fusion(2) for _ in range(3))
        self.up = nn.ModuleList(Fusion(inputs) for inputs in (3, 3, 2))

    def forward(self, levels: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        falling = [levels[3]]
        for level, fuse in zip(levels[2::-1], self.down, strict=True):
            falling.insert(0, fuse(level, _doubled(falling[0])))
        rising = [falling[0]]
        for place, fuse in enumerate(self.up, 1):
            beside = (levels[place], falling[place]) if place < 3 else (levels[place],)
            rising.append(fuse(*beside, functional.max_pool2d(rising[-1], 2)))
        return rising


class Fpn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.smooth = nn.ModuleList(_convolution(_WIDTH, _WIDTH, 3) for _ in range(4))

    def forward(self, levels: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        falling = [levels[3]]
        for level in levels[2::-1]:
            falling.insert(0, level + _doubled(falling[0]))
        return [smooth(level) for smooth, level in zip(self.smooth, falling, strict=True)]


class DbNet(nn.Module):
    """Takes grey levels, N x 1 x H x W, with H and W multiples of 32.

    Gives logits at half that size: a probability map for each of `KINDS`, then a threshold map for each.
    """

    def __init__(self, coordinate_attention: bool, bifpn: bool, imagenet: bool = False) -> None:
        super().__init__()
        backbone: Any = timm.create_model(BACKBONE, pretrained=imagenet, in_chans=1, features_only=True)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.act1)
        self.stages = backbone.blocks[: _LEVEL_STAGES[-1] + 1]
        for name, part in list(self.stages.named_modules()):
            if coordinate_attention and hasattr(part, "conv_reduce"):
                self.stages.set_submodule(name, CoordinateAttention(part))
            elif isinstance(part, nn.Conv2d) and part.groups > 1:
                self.stages.set_submodule(name, QuickDepthwise(part))
        self.lateral = nn.ModuleList(_convolution(channels, _WIDTH, 1) for channels in (16, 24, 48, 96))
        self.neck = WeightedBiFpn() if bifpn else Fpn()
        self.gather = nn.ModuleList(nn.Conv2d(_WIDTH, 32, 1, bias=False) for _ in _LEVEL_STAGES)
        self.head = nn.Sequential(nn.BatchNorm2d(32), nn.ReLU(inplace=True), _convolution(32, 32, 3))
        self.classify = nn.Conv2d(32, 2 * len(KINDS) * 4, 1)
        nn.init.constant_(self.classify.weight, 0)
        nn.init.constant_(self.classify.get_parameter("bias")[: len(KINDS) * 4], -2.5)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        grid, grids = self.stem((image - _GREY_MEAN) / _GREY_SPREAD), []
        for stage in self.stages:
            grids.append(grid := stage(grid))
        levels = self.neck([join(grids[at]) for join, at in zip(self.lateral, _LEVEL_STAGES, strict=True)])
        # The same sum as a convolution of all four levels at full size, for far less memory.
        gathered = self.gather[3](levels[3])
        for place in (2, 1, 0):
            gathered = self.gather[place](levels[place]) + _doubled(gathered)
        return functional.pixel_shuffle(self.classify(self.head(gathered)), 2)


class CoreMap(nn.Module):
    """What is exported: the probability of a line's core, for one of `KINDS`."""

    def __init__(self, network: DbNet, finds: str) -> None:
        super().__init__()
        self.network, self._kind = network, KINDS.index(finds)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network(image)[:, self._kind : self._kind + 1].sigmoid()

    @torch.no_grad()
    def of_picture(self, picture: np.ndarray) -> np.ndarray:
        return self(torch.tensor(picture).to(self.network.classify.weight)).cpu().numpy()


def load_detector(path: Path) -> tuple[DbNet, Notes, Notes]:
    """The network, its settings and its card."""

    def build(settings: Notes, card: Notes) -> DbNet:
        return DbNet(card["recipe"]["coordinate_attention"], card["recipe"]["bifpn"])

    return load_checkpoint(path, "detector", build)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    convolve = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolve, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(grid: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(grid, scale_factor=2.0)

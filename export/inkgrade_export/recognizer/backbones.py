"""torchvision's ResNet-101 and Inception-v3, made to give the same grid of features for a line of ink."""

from __future__ import annotations

import itertools

import torch
from torch import nn
from torchvision import models

FEATURES = 2048
# Each network halves a photo five times, which would leave one cell for two or three letters.
_STRIDES = ((2, 2), (2, 2), (2, 2), (2, 1), (1, 1))


def resnet(narrowing: int) -> nn.Module:
    with torch.device("meta"):
        full = models.resnet101()
    layers = [layer for name, layer in full.named_children() if name not in ("avgpool", "fc")]
    network = _fit_to_lines(layers, narrowing)
    for block in network.modules():
        if isinstance(block, models.resnet.Bottleneck):
            nn.init.zeros_(block.bn3.weight)  # each block starts as the identity, which a deep network needs
    return network


def inception(narrowing: int) -> nn.Module:
    with torch.device("meta"):
        full = models.inception_v3(aux_logits=False, init_weights=False)
    layers = [
        _Reduction(layer) if name in ("Mixed_6a", "Mixed_7a") else layer
        for name, layer in full.named_children()
        if name not in ("avgpool", "dropout", "fc")
    ]
    return _fit_to_lines(layers, narrowing)


class _Reduction(nn.Module):
    """One of Inception's reducing blocks, with its pooling as a layer whose stride can be set."""

    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        named = itertools.groupby(block.named_children(), lambda child: child[0].partition("_")[0])
        branches = [nn.Sequential(*(layer for _, layer in branch)) for _, branch in named]
        self.branches = nn.ModuleList([*branches, nn.MaxPool2d(3, 2)])

    def forward(self, grid: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(grid) for branch in self.branches], 1)


def _fit_to_lines(layers: list[nn.Module], narrowing: int) -> nn.Module:
    """The same layers for grey input, padded to keep their size, with 1/`narrowing` of the channels."""
    network = nn.Sequential(*layers)
    reducing = [parts for layer in layers if (parts := list(filter(_halves, layer.modules())))]
    strides = {part: stride for parts, stride in zip(reducing, _STRIDES, strict=True) for part in parts}
    for name, part in list(network.named_modules()):
        fitted: nn.Module
        if isinstance(part, nn.Conv2d):
            inputs = 1 if part.in_channels == 3 else part.in_channels // narrowing
            rows, columns = part.kernel_size
            shape = (rows, columns), strides.get(part, 1), (rows // 2, columns // 2)
            fitted = nn.Conv2d(inputs, part.out_channels // narrowing, *shape, bias=False)
        elif isinstance(part, nn.BatchNorm2d):
            fitted = nn.BatchNorm2d(part.num_features // narrowing, part.eps)
        elif isinstance(part, nn.MaxPool2d):
            fitted = nn.MaxPool2d(3, strides[part], 1)
        else:
            continue
        network.set_submodule(name, fitted)
    return network


def _halves(part: nn.Module) -> bool:
    return isinstance(part, nn.Conv2d | nn.MaxPool2d) and part.stride in (2, (2, 2))

"""DBNet's targets and loss (Liao et al. 2020): a core map, a threshold map, and their soft binarisation."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from inkgrade.scene.finding import SHRINK
from inkgrade.scene.quadrilaterals import Quads, grown, thickness
from inkgrade_export.detector.network import KINDS, MAP_STRIDE

_STEEPNESS = 50
_NEGATIVES_FOR_EACH_POSITIVE = 3
_CORE_WEIGHT, _THRESHOLD_WEIGHT = 5, 10


def draw_targets(boxes: Quads, rows: int, columns: int) -> np.ndarray:
    """Two maps for an input of that size: line cores, and nearness to a line's edge (-1 far outside)."""
    size = np.array([columns, rows]) // MAP_STRIDE
    maps = np.zeros((2, size[1], size[0]), np.float32)
    maps[1] = -1
    for box in boxes / MAP_STRIDE:
        inset = max(SHRINK * thickness(box), 0.1)
        around = grown(box, inset)
        left, top = np.clip(around.min(axis=0), 0, size).astype(int)
        right, bottom = np.clip(around.max(axis=0) + 1, 0, size).astype(int)
        edges = box[[1, 2, 3, 0]] - box
        edges /= np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-6)
        across = (np.arange(left, right, dtype=np.float32) + 0.5 - box[:, :1]) * edges[:, 1:]
        down = (np.arange(top, bottom, dtype=np.float32) + 0.5 - box[:, 1:]) * edges[:, :1]
        depth = (down[:, :, None] - across[:, None, :]).min(axis=0)
        core, edge = maps[:, top:bottom, left:right]
        np.maximum(core, (depth - inset + 0.5).clip(0, 1), out=core)
        np.maximum(edge, np.where(depth > -inset, (1 - np.abs(depth) / inset).clip(0, 1), -1), out=edge)
    return maps


def db_loss(
    network: nn.Module, pictures: torch.Tensor, targets: torch.Tensor, known: torch.Tensor
) -> torch.Tensor:
    """`targets` is N x kinds x 2 maps, and `known` says which of a picture's kinds have labels."""
    logits = network(pictures.float()).float()
    losses = [
        _loss_of_kind(logits[rows, kind], logits[rows, len(KINDS) + kind], *targets[rows, kind].unbind(1))
        for kind, rows in enumerate(known.unbind(1))
        if rows.any()
    ]
    return torch.stack(losses).sum()


def _loss_of_kind(
    logits: torch.Tensor, threshold_logits: torch.Tensor, core: torch.Tensor, edge: torch.Tensor
) -> torch.Tensor:
    errors = functional.binary_cross_entropy_with_logits(logits, core, reduction="none")
    positive = core > 0
    count = int(positive.sum())
    negatives = (errors * ~positive).flatten()
    hardest = negatives.topk(
        min(len(negatives), max(_NEGATIVES_FOR_EACH_POSITIVE * count, 500)), sorted=False
    ).values
    core_loss = ((errors * positive).sum() + hardest.sum()) / (count + len(hardest))

    threshold, near = threshold_logits.sigmoid(), edge >= 0
    threshold_loss = ((threshold - (0.3 + 0.4 * edge)).abs() * near).sum() / (near.sum() + 1)

    binary = (_STEEPNESS * (logits.sigmoid() - threshold)).sigmoid()
    dice_loss = 1 - (2 * (binary * core).sum() + 1) / (binary.sum() + core.sum() + 1)
    return _CORE_WEIGHT * core_loss + _THRESHOLD_WEIGHT * threshold_loss + dice_loss

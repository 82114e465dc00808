"""Muon for the hidden layers' matrices, and AdamW for the rest."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

_DECAY = 0.1


class Optimiser:
    """Layers named `classify...` give the output, and stay with AdamW as Muon's authors advise."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        named = dict(network.named_parameters())
        hidden = {name for name, weights in named.items() if _is_hidden(name, weights)}
        self._hidden = [(weights, _matrix(weights.data)) for name, weights in named.items() if name in hidden]
        rest = [weights for name, weights in named.items() if name not in hidden]
        self._parts = [
            torch.optim.Muon(
                [matrix for _, matrix in self._hidden], weight_decay=_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(rest, weight_decay=_DECAY / 10, fused=True),
        ]

    def step(self, loss: torch.Tensor, rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for weights, matrix in self._hidden:
            matrix.grad = None if weights.grad is None else _matrix(weights.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _is_hidden(name: str, weights: torch.Tensor) -> bool:
    return weights.ndim > 1 and min(len(weights), weights[0].numel()) >= 32 and "classify" not in name


def _matrix(weights: torch.Tensor) -> torch.Tensor:
    """A view, so that an update reaches the layer. Convolutions must be stored channels last."""
    return (weights.permute(0, 2, 3, 1) if weights.ndim == 4 else weights).view(len(weights), -1)

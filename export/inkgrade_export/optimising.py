"""Muon for the hidden layers' matrices, and AdamW for the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from inkgrade_export.muon import Muon

_DECAY = 0.1


class Optimiser:
    """Output layers, named `classify...`, and embeddings stay with AdamW as Muon's authors advise."""

    def __init__(
        self, network: nn.Module, method: Callable[..., torch.optim.Optimizer] | None = None
    ) -> None:
        """`method` takes all the weights instead, for a published recipe that names its optimiser."""
        self._network = network
        named = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
        hidden = {name for name, weights in named.items() if not method and _is_hidden(name, weights)}
        self._hidden = [(weights, _matrix(weights.data)) for name, weights in named.items() if name in hidden]
        rest = [weights for name, weights in named.items() if name not in hidden]
        self._parts = [
            method(rest) if method else torch.optim.AdamW(rest, weight_decay=_DECAY / 10, fused=True)
        ]
        if hidden:
            self._parts.insert(0, Muon([matrix for _, matrix in self._hidden], _DECAY))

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
    at_an_end = "classify" in name or "embed" in name
    return weights.ndim > 1 and min(len(weights), weights[0].numel()) >= 32 and not at_an_end


def _matrix(weights: torch.Tensor) -> torch.Tensor:
    """A view, so that an update reaches the layer. Convolutions must be stored channels last."""
    return (weights.permute(0, 2, 3, 1) if weights.ndim == 4 else weights).view(len(weights), -1)

"""Checkpoints: a network's weights in fp16 safetensors, with its settings and model card inside."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError

Module = TypeVar("Module", bound=nn.Module)
Notes = dict[str, Any]


def save_checkpoint(
    path: Path, network: nn.Module, settings: Mapping[str, Any], card: Mapping[str, Any]
) -> None:
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    notes = {"settings": json.dumps(dict(settings)), "card": json.dumps(dict(card))}
    replace_file(path, save(tensors, notes))


def load_checkpoint(
    path: Path, name: str, build: Callable[[Notes, Notes], Module]
) -> tuple[Module, Notes, Notes]:
    """The network, its settings and its card. `build` makes an untrained network from the last two."""
    try:
        with safe_open(path, "pt") as file:
            settings, card = (json.loads(file.metadata()[key]) for key in ("settings", "card"))
        network = build(settings, card)
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{path} is not a checkpoint from `inkgrade train {name}`: {error}") from error
    return network.eval(), settings, card

"""Recognizer checkpoints: safetensors, with the input rules and the model card inside."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError
from inkgrade_export.recognizer.alphabet import ALPHABET
from inkgrade_export.recognizer.architectures import build_network
from inkgrade_export.recognizer.network import HEIGHT, LineNetwork, Network

LANGUAGE_MODEL = "language_model.bin"  # training leaves it beside the checkpoint
_DECODING = {"language_weight": 0.8, "character_bonus": 1.0}


def settings_of(network: Network) -> dict[str, Any]:
    return {"alphabet": ALPHABET, "height": HEIGHT, "fit": "spread", **_DECODING, **network.rules}


def save_recognizer(
    path: Path, network: Network, card: Mapping[str, Any], settings: Mapping[str, Any] | None = None
) -> None:
    notes = {
        "settings": settings or settings_of(network),
        "card": {**card, "architecture": network.architecture},
    }
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    replace_file(path, save(tensors, {key: json.dumps(note) for key, note in notes.items()}))


def load_recognizer(path: Path) -> tuple[Network, dict[str, Any], dict[str, Any]]:
    """The network, its input rules and its card."""
    try:
        with safe_open(path, "pt") as file:
            settings, card = (json.loads(file.metadata()[key]) for key in ("settings", "card"))
        network = build_network(card.get("architecture", LineNetwork.architecture), len(settings["alphabet"]))
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{path} is not a checkpoint from `inkgrade train recognizer`: {error}") from error
    return network.eval(), settings, card

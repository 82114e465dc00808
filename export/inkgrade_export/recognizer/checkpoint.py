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
from inkgrade_export.recognizer.network import HEIGHT, LineNetwork

LANGUAGE_MODEL = "language_model.bin"  # training leaves it beside the checkpoint
_DECODING = {"language_weight": 0.3, "character_bonus": 1.0}


def save_recognizer(path: Path, network: LineNetwork, card: Mapping[str, Any]) -> None:
    settings = {"alphabet": ALPHABET, "height": HEIGHT, "fit": "spread", **_DECODING}
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    replace_file(path, save(tensors, {"settings": json.dumps(settings), "card": json.dumps(card)}))


def load_recognizer(path: Path) -> tuple[LineNetwork, dict[str, Any], dict[str, Any]]:
    """The network, its input rules and its card."""
    try:
        with safe_open(path, "pt") as file:
            settings, card = (json.loads(file.metadata()[key]) for key in ("settings", "card"))
        network = LineNetwork(len(settings["alphabet"]))
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{path} is not a checkpoint from `inkgrade train recognizer`: {error}") from error
    return network.eval(), settings, card

"""Recognizer checkpoints: safetensors, with the input rules and the model card inside."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inkgrade_export.checkpoints import Notes, load_checkpoint, save_checkpoint
from inkgrade_export.recognizer.alphabet import ALPHABET
from inkgrade_export.recognizer.architectures import build_network
from inkgrade_export.recognizer.network import HEIGHT, LineNetwork, Network

LANGUAGE_MODEL = "language_model.bin"  # training leaves it beside the checkpoint
_DECODING = {"language_weight": 0.65, "character_bonus": 1.2}


def settings_of(network: Network) -> dict[str, Any]:
    return {"alphabet": ALPHABET, "height": HEIGHT, "fit": "spread", **_DECODING, **network.rules}


def save_recognizer(
    path: Path, network: Network, card: Mapping[str, Any], settings: Mapping[str, Any] | None = None
) -> None:
    card = {**card, "architecture": network.architecture}
    save_checkpoint(path, network, settings or settings_of(network), card)


def load_recognizer(path: Path) -> tuple[Network, Notes, Notes]:
    """The network, its input rules and its card."""
    return load_checkpoint(path, "recognizer", _untrained)


def _untrained(settings: Notes, card: Notes) -> Network:
    return build_network(card.get("architecture", LineNetwork.architecture), len(settings["alphabet"]))

"""The families of recognizer, by the names that `--architecture` and checkpoints use."""

from __future__ import annotations

from inkgrade_export.recognizer.alphabet import ALPHABET
from inkgrade_export.recognizer.network import LineNetwork, Network


def build_network(architecture: str, classes: int = len(ALPHABET)) -> Network:
    if architecture == LineNetwork.architecture:
        return LineNetwork(classes)
    # Only this family needs torchvision.
    from inkgrade_export.recognizer.attention import AttentionNetwork, NarrowAttentionNetwork

    for family in (AttentionNetwork, NarrowAttentionNetwork):
        if architecture == family.architecture:
            return family(classes)
    raise ValueError(f"there is no architecture {architecture!r}")

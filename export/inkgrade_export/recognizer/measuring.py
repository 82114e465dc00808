"""Reads samples with a network that is in training."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from inkgrade.reading.decoding import Decoder
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.script import to_text, to_tokens
from inkgrade_export.recognizer.alphabet import ALPHABET
from inkgrade_export.recognizer.network import HEIGHT, LineNetwork
from inkgrade_export.recognizer.sources import Sample

_RULES = RecognizerRules(ALPHABET, HEIGHT, max_width=1 << 16)


@torch.no_grad()
def log_probs_of(network: LineNetwork, ink: np.ndarray) -> np.ndarray:
    image = torch.from_numpy(_RULES.to_input([ink], _RULES.padded_width(ink.shape[1])))
    return network(image.to(next(network.parameters()).device))[0].cpu().numpy()


def character_error(network: LineNetwork, samples: Sequence[Sample]) -> float:
    """Without the language model."""
    decoder = Decoder(_RULES)
    errors = length = 0
    for ink, text in samples:
        read = to_text([symbol.token for symbol in decoder.decode(log_probs_of(network, ink))])
        errors += Levenshtein.distance(read.strip(), to_text(to_tokens(text)))
        length += len(text)
    return errors / max(1, length)

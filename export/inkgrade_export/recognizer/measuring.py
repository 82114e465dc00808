"""Reads samples with a network that is in training, or with one that has been exported."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from inkgrade.reading.decoding import Decoder, Symbol
from inkgrade.reading.recognizer import Recognizer
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.script import to_text, to_tokens
from inkgrade_export.recognizer.alphabet import ALPHABET
from inkgrade_export.recognizer.network import HEIGHT, Network
from inkgrade_export.recognizer.sources import Sample


@dataclass(frozen=True)
class Errors:
    character: float
    word: float


@torch.no_grad()
def log_probs_of(network: Network, ink: np.ndarray) -> np.ndarray:
    rules = _rules(network)
    image = torch.from_numpy(rules.to_input([ink], rules.padded_width(ink.shape[1])))
    return network(image.to(next(network.parameters()).device))[0].cpu().numpy()


def character_error(network: Network, samples: Iterable[Sample]) -> float:
    """Without the language model."""
    decoder = Decoder(_rules(network))
    return _errors((text, decoder.decode(log_probs_of(network, ink))) for ink, text in samples).character


def errors_of(recognizer: Recognizer, samples: Iterable[Sample]) -> Errors:
    """As `inkgrade read --line` would read them."""
    return _errors((text, recognizer.recognize([ink])[0]) for ink, text in samples)


def _rules(network: Network) -> RecognizerRules:
    return RecognizerRules(ALPHABET, HEIGHT, network.rules.get("decoding", "ctc"), max_width=1 << 16)


def _errors(readings: Iterable[tuple[str, Sequence[Symbol]]]) -> Errors:
    wrong, lengths = np.zeros(2), np.zeros(2)
    for text, symbols in readings:
        true, read = to_text(to_tokens(text)).split(), to_text([symbol.token for symbol in symbols]).split()
        wrong += Levenshtein.distance(" ".join(true), " ".join(read)), Levenshtein.distance(true, read)
        lengths += len(" ".join(true)), len(true)
    return Errors(*(wrong / lengths.clip(1)).tolist())

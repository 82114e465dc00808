"""What the language model learns from, and its bytes, which cpp_ext/language_model.cpp reads."""

from __future__ import annotations

import string
import struct
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from inkgrade.reading.script import STRUCK
from inkgrade_export.recognizer.alphabet import ALPHABET, TELUGU_DIGITS, to_classes
from inkgrade_export.recognizer.ngrams import BREAK, pruned_model
from inkgrade_export.synthesis.texts import label

if TYPE_CHECKING:
    from inkgrade_export.recognizer.materials import Materials

ORDER = 6
MOST_GRAMS = 1_200_000  # 4 bytes each in a table five sixths full: under 6 MB
# Prose has few of the numbers, labels, choice letters and strikes that fill an exam script.
LABELS = 10_000
FLOORS = {" ": 0.03, STRUCK + string.digits + ".()": 0.02, "ABCDabcd-:,=" + TELUGU_DIGITS: 0.005}
LEAST_FLOOR = 2e-4
_STEPS_IN_A_HALVING = 16
_SLOT = np.dtype([("fingerprint", "<u2"), ("share", "u1"), ("backoff", "u1")])


def build_language_model(materials: Materials) -> bytes:
    rng = np.random.default_rng(0)

    def seldom_stopped(words: list[str]) -> list[str]:
        """Answers often end with no full stop, and a model that expects one adds it."""
        return [word if rng.random() >= 0.8 else word.rstrip(".,") or word for word in words]

    words = {name: seldom_stopped(text) for name, text in materials.words.items()}
    lone = [[word] for name in ("list", "vocabulary") for word in words.pop(name)]
    # The degree sign is drawn often so that its shape is learnt. Expected as often, it would take a last 0.
    labels = [label(rng).replace("°", "").split() for _ in range(LABELS)]
    return model_of_texts([*words.values(), *lone, *labels])


def model_of_texts(texts: Iterable[Sequence[str]]) -> bytes:
    """Each text is a run of words, and nothing is learnt from one to the next."""
    texts, space = list(texts), ALPHABET.index(" ")
    spelt = {word: bytes([*to_classes(word), space]) for word in {word for text in texts for word in text}}
    joined = b"".join(bytes([BREAK, space]) + b"".join(spelt[word] for word in text) for text in texts)
    grams, weights, shares, backoffs = pruned_model(np.frombuffer(joined, np.uint8), ORDER, MOST_GRAMS)

    single = grams <= 255
    unigrams = np.bincount(grams[single].astype(int) - 1, weights[single], len(ALPHABET)) + 1
    floors = np.full(len(ALPHABET), LEAST_FLOOR)
    for tokens, floor in FLOORS.items():
        floors[np.isin(ALPHABET, list(tokens))] = floor
    buckets = len(grams) * 6 // 5 + 1
    table = _table(grams, shares, backoffs, buckets)
    header = struct.pack("<4s4I", b"ILM2", ORDER, len(ALPHABET), buckets, len(table))
    return header + np.array([unigrams / unigrams.sum(), floors], "<f4").tobytes() + table.tobytes()


def _table(grams: np.ndarray, shares: np.ndarray, backoffs: np.ndarray, buckets: int) -> np.ndarray:
    """Linear probing that runs past the last bucket instead of wrapping, and ends on an empty slot."""
    hashes = grams * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> 32) * np.uint64(0xD6E8FEB86659FD93)
    order, ranks = np.argsort(hashes), np.arange(len(grams))
    homes = ((hashes[order] >> 32) * buckets >> 32).astype(np.int64)
    places = np.maximum.accumulate(homes - ranks) + ranks
    table = np.zeros(max(buckets, places[-1] + 1) + 1, _SLOT)
    table["fingerprint"][places] = np.maximum((hashes[order] >> 16).astype(np.uint16), 1)
    for name, values in (("share", shares), ("backoff", backoffs)):
        table[name][places] = np.rint(-_STEPS_IN_A_HALVING * np.log2(values[order] + 1e-9)).clip(0, 255)
    return table

"""An interpolated token n-gram, in the bytes that cpp_ext/language_model.cpp reads."""

from __future__ import annotations

import string
import struct
from typing import TYPE_CHECKING

import numpy as np

from inkgrade.reading.script import STRUCK
from inkgrade_export.recognizer.alphabet import ALPHABET, TELUGU_DIGITS, to_classes

if TYPE_CHECKING:
    from inkgrade_export.recognizer.materials import Materials

ORDER = 6
SOURCES = ("telugu", "list", "english")
MOST_GRAMS = 320_000  # 8 bytes each in a table two thirds full: under 4 MB
DISCOUNT = 0.9
# Prose has few of the numbers, labels, choice letters and strikes that fill an exam script.
FLOORS = {" ": 0.03, STRUCK + string.digits + ".()": 0.02, "ABCDabcd-:,=" + TELUGU_DIGITS: 0.005}
LEAST_FLOOR = 2e-4
_SLOT = np.dtype([("fingerprint", "<u4"), ("share", "<u2"), ("backoff", "<u2")])


def build_language_model(materials: Materials) -> bytes:
    return model_of_words([word for source in SOURCES for word in materials.words[source]])


def model_of_words(words: list[str]) -> bytes:
    space = ALPHABET.index(" ")
    spelt = {word: bytes([*to_classes(word), space]) for word in set(words)}
    text = np.frombuffer(bytes([space]) + b"".join(spelt[word] for word in words), np.uint8)
    grams, counts = _frequent_grams(text)

    # A context leaves to shorter ones whatever discounting and pruning took from its continuations.
    longer = grams > 255
    contexts = np.searchsorted(grams, grams[longer] >> 8)
    shares = np.zeros(len(grams))
    shares[longer] = (counts[longer] - DISCOUNT) / counts[contexts]
    backoffs = 1 - np.bincount(contexts, shares[longer], len(grams))

    unigrams = (np.bincount(text, minlength=len(ALPHABET)) + 1) / (len(text) + len(ALPHABET))
    floors = np.full(len(ALPHABET), LEAST_FLOOR)
    for tokens, floor in FLOORS.items():
        floors[np.isin(ALPHABET, list(tokens))] = floor
    buckets = len(grams) * 3 // 2 + 1
    table = _table(grams, shares, backoffs, buckets)
    header = struct.pack("<4s4I", b"ILM1", ORDER, len(ALPHABET), buckets, len(table))
    return header + np.array([unigrams, floors], "<f4").tobytes() + table.tobytes()


def _frequent_grams(text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted n-grams, a byte for each token, with counts. One threshold keeps every n-gram's context."""
    tokens = text.astype(np.uint64) + 1
    keys: np.ndarray = tokens
    found = []
    for length in range(1, ORDER + 1):
        found.append(np.unique(keys, return_counts=True))
        keys = keys[:-1] << 8 | tokens[length:]
    grams, counts = (np.concatenate(column) for column in zip(*found, strict=True))
    kept = counts > (np.sort(counts)[-MOST_GRAMS - 1] if len(counts) > MOST_GRAMS else 0)
    return grams[kept], counts[kept]


def _table(grams: np.ndarray, shares: np.ndarray, backoffs: np.ndarray, buckets: int) -> np.ndarray:
    """Linear probing that runs past the last bucket instead of wrapping, and ends on an empty slot."""
    hashes = grams * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> 32) * np.uint64(0xD6E8FEB86659FD93)
    order, ranks = np.argsort(hashes), np.arange(len(grams))
    homes = ((hashes[order] >> 32) * buckets >> 32).astype(np.int64)
    places = np.maximum.accumulate(homes - ranks) + ranks
    table = np.zeros(max(buckets, places[-1] + 1) + 1, _SLOT)
    table["fingerprint"][places] = hashes[order].astype(np.uint32) | 1
    table["share"][places] = np.rint(shares[order] * 65535)
    table["backoff"][places] = np.rint(backoffs[order] * 65535)
    return table

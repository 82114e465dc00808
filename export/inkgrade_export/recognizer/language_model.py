"""A pruned Kneser-Ney n-gram of tokens, in the bytes that cpp_ext/language_model.cpp reads."""

from __future__ import annotations

import string
import struct
from typing import TYPE_CHECKING

import numpy as np

from inkgrade.reading.script import STRUCK
from inkgrade_export.recognizer.alphabet import ALPHABET, TELUGU_DIGITS, to_classes

if TYPE_CHECKING:
    from inkgrade_export.recognizer.materials import Materials

ORDER = 7
MOST_GRAMS = 600_000  # 8 bytes each in a table five sixths full: under 6 MB
DISCOUNT = 0.75
# Prose has few of the numbers, labels, choice letters and strikes that fill an exam script.
FLOORS = {" ": 0.03, STRUCK + string.digits + ".()": 0.02, "ABCDabcd-:,=" + TELUGU_DIGITS: 0.005}
LEAST_FLOOR = 2e-4
_SLOT = np.dtype([("fingerprint", "<u4"), ("share", "<u2"), ("backoff", "<u2")])


def build_language_model(materials: Materials) -> bytes:
    words = [word for text in materials.words.values() for word in text]
    # Answers often end with no full stop, and a model that expects one adds it.
    stopped = np.random.default_rng(0).random(len(words)) >= 0.8
    return model_of_words(
        [word if stop else word.rstrip(".,") or word for word, stop in zip(words, stopped, strict=True)]
    )


def model_of_words(words: list[str]) -> bytes:
    space = ALPHABET.index(" ")
    spelt = {word: bytes([*to_classes(word), space]) for word in set(words)}
    text = np.frombuffer(bytes([space]) + b"".join(spelt[word] for word in words), np.uint8)
    grams, counts, weights = _count(text)

    # A context leaves to shorter ones whatever discounting and pruning took from its continuations.
    longer = grams > 255
    contexts = np.searchsorted(grams, grams >> 8)
    totals = np.bincount(contexts[longer], weights[longer], len(grams))[contexts[longer]]
    shares = np.zeros(len(grams))
    shares[longer] = (weights - DISCOUNT * np.sqrt(np.minimum(weights, 3)))[longer] / totals
    gains = _gains(grams, counts, weights, shares, contexts)
    kept = gains > (np.sort(gains)[-MOST_GRAMS - 1] if len(gains) > MOST_GRAMS else -np.inf)
    backoffs = 1 - np.bincount(contexts, shares * kept, len(grams))

    unigrams = np.bincount(grams[~longer].astype(int) - 1, weights[~longer], len(ALPHABET)) + 1
    unigrams = unigrams / unigrams.sum()
    floors = np.full(len(ALPHABET), LEAST_FLOOR)
    for tokens, floor in FLOORS.items():
        floors[np.isin(ALPHABET, list(tokens))] = floor
    buckets = int(kept.sum()) * 6 // 5 + 1
    table = _table(grams[kept], shares[kept], backoffs[kept], buckets)
    header = struct.pack("<4s4I", b"ILM1", ORDER, len(ALPHABET), buckets, len(table))
    return header + np.array([unigrams, floors], "<f4").tobytes() + table.tobytes()


def _count(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted n-grams, a byte for each token; their counts; and their Kneser-Ney weights."""
    tokens = text.astype(np.uint64) + 1
    keys: np.ndarray = tokens
    found = []
    for length in range(1, ORDER + 1):
        found.append(np.unique(keys, return_counts=True))
        keys = keys[:-1] << 8 | tokens[length:]
    grams, counts = (np.concatenate(column) for column in zip(*found, strict=True))
    weights = counts.copy()
    for length in range(1, ORDER):
        tails, predecessors = np.unique(_last(found[length][0], length), return_counts=True)
        weights[np.searchsorted(grams, tails)] = predecessors
    return grams, counts, weights


def _last(grams: np.ndarray, tokens: int) -> np.ndarray:
    return grams & np.uint64((1 << 8 * tokens) - 1)


def _gains(
    grams: np.ndarray, counts: np.ndarray, weights: np.ndarray, shares: np.ndarray, contexts: np.ndarray
) -> np.ndarray:
    """What each n-gram tells beyond its shorter form. A context is worth as much as its best continuation."""
    ends = np.searchsorted(grams, np.array([1 << 8 * length for length in range(ORDER + 1)], np.uint64))
    backoffs = 1 - np.bincount(contexts, shares, len(grams))
    probabilities, gains = weights / weights[: ends[1]].sum(), np.full(len(grams), np.inf)
    for length in range(2, ORDER + 1):
        these = slice(ends[length - 1], ends[length])
        short = probabilities[np.searchsorted(grams, _last(grams[these], length - 1))]
        full = probabilities[these] = shares[these] + backoffs[contexts[these]] * short
        divergence = full * np.log(full / short) + (1 - full) * np.log((1 - full + 1e-9) / (1 - short + 1e-9))
        gains[these] = (
            counts[contexts[these]] * divergence * (full > short) * counts[these] / (counts[these] + 1)
        )
    for length in range(ORDER, 1, -1):
        these = slice(ends[length - 1], ends[length])
        np.maximum.at(gains, contexts[these], gains[these].copy())
    return gains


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

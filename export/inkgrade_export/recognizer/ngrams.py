"""An interpolated Kneser-Ney model of tokens, pruned to a size."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

BREAK = 0  # the blank's class, which no text holds; no n-gram spans it


class Model(NamedTuple):
    grams: np.ndarray  # sorted; a byte for each token, which is its class plus one
    weights: np.ndarray
    shares: np.ndarray  # of its context's probability
    backoffs: np.ndarray  # what it leaves to shorter contexts, as a context itself


def pruned_model(text: np.ndarray, order: int, most_grams: int) -> Model:
    counts = _Counts(text, order)
    kept = np.ones(len(counts.grams), bool)
    if len(kept) > most_grams:
        gains = counts.gains(counts.estimate(kept))
        kept = gains > np.sort(gains)[-most_grams - 1]
    return Model(*(column[kept] for column in counts.estimate(kept)))


class _Counts:
    def __init__(self, text: np.ndarray, order: int) -> None:
        tokens, is_token = text.astype(np.uint64) + 1, text != BREAK
        keys: np.ndarray = tokens
        whole, found = is_token, []
        for length in range(1, order + 1):
            found.append(np.unique(keys[whole], return_counts=True))
            keys, whole = keys[:-1] << 8 | tokens[length:], whole[:-1] & is_token[length:]
        self.grams, self._counts = (np.concatenate(column) for column in zip(*found, strict=True))
        sizes = [len(grams) for grams, _ in found]
        ends = np.cumsum(sizes)
        self._longer = list(map(slice, ends[:-1], ends[1:]))  # the n-grams of each length from two
        masks = np.repeat(np.array([(1 << 8 * length) - 1 for length in range(order)], np.uint64), sizes)
        # Where each n-gram stands without its last token, and without its first.
        self._contexts = np.searchsorted(self.grams, self.grams >> 8)
        self._tails = np.searchsorted(self.grams, self.grams & masks)

    def estimate(self, kept: np.ndarray) -> Model:
        """Kneser-Ney counts an n-gram once for each longer one, which speaks for the rest of its uses.

        A pruned one cannot, so it hands those uses back (Siivola, Hirsimaki and Virpioja, 2007).
        """
        size = len(self.grams)
        spoken_for = np.bincount(self._tails, (self._counts - 1) * (kept & (self.grams > 255)), size)
        weights, shares = self._counts - spoken_for.astype(int), np.zeros(size)
        for these in self._longer:
            contexts, weight = self._contexts[these], weights[these]
            shares[these] = (weight - _discounts(weight)) / np.bincount(contexts, weight)[contexts]
        return Model(self.grams, weights, shares, 1 - np.bincount(self._contexts, shares * kept, size))

    def gains(self, model: Model) -> np.ndarray:
        """What the text would lose without each n-gram, or without any longer one that needs it."""
        probabilities = model.weights / model.weights[self.grams <= 255].sum()
        gains = np.full(len(self.grams), np.inf)
        for these in self._longer:
            contexts, share = self._contexts[these], model.shares[these]
            short = probabilities[self._tails[these]]
            full = probabilities[these] = share + model.backoffs[contexts] * short
            without = (share + model.backoffs[contexts]) * short
            others = (1 - full) * np.log((1 - full + 1e-9) / (1 - without + 1e-9))
            gains[these] = self._counts[contexts] * (full * np.log(full / without) + others)
        for these in reversed(self._longer):
            for shorter in (self._contexts, self._tails):
                np.maximum.at(gains, shorter[these], gains[these].copy())
        return gains


def _discounts(weights: np.ndarray) -> np.ndarray:
    """Chen and Goodman's, for weights of one, of two and of more. The bounds matter for a tiny text only."""
    having, steps = np.bincount(weights.clip(max=5), minlength=6) + 1, np.arange(1, 4)
    discounts = steps - (steps + 1) * having[1] / (having[1] + 2 * having[2]) * having[2:5] / having[1:4]
    return discounts.clip(0.1, 0.97 * steps)[weights.clip(max=3) - 1]

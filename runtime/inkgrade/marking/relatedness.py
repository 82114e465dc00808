"""How alike two texts are: the encoder's cosine and character overlap, which fail in different places."""

from __future__ import annotations

import json
import lzma
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path

from inkgrade import _native
from inkgrade.bundle import Bundle, Model
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.text import trigrams

# Trigrams in a smaller share of sentences than this are not told apart.
_RARE = 0.003


class Rarity:
    """What each character trigram counts for. One that is not listed counts 1, and common ones less."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = weights

    @classmethod
    def of(cls, encoder: Model) -> Rarity:
        return cls(json.loads(lzma.decompress(encoder.read("rarity"))) if "rarity" in encoder.files else {})

    @classmethod
    def counted(cls, languages: Iterable[Sequence[str]]) -> Rarity:
        """The squared inverse document frequency, in the language whose sentences have the trigram most."""
        weights: dict[str, float] = {}
        for sentences in languages:
            for trigram, count in Counter(each for text in sentences for each in trigrams(text)).items():
                if (share := count / len(sentences)) > _RARE:
                    weight = max(round(math.log(share, _RARE) ** 2, 2), 0.01)
                    weights[trigram] = min(weight, weights.get(trigram, 1.0))
        return cls(weights)

    def to_bytes(self) -> bytes:
        return lzma.compress(json.dumps(self._weights, ensure_ascii=False, sort_keys=True).encode())

    def relatedness(self, cosine: float, first: str, second: str) -> float:
        """The overlap counts double, since its values spread less than the cosine's."""
        ours, theirs = trigrams(first), trigrams(second)
        shared = 2 * self._weight(ours & theirs)
        overlap = shared and shared / (shared + self._weight(ours ^ theirs))
        return (min(max(float(cosine), 0.0), 1.0) + 2 * overlap) / 3

    def _weight(self, some: set[str]) -> float:
        # A set's order differs from run to run, and an exact sum does not depend on it.
        return math.fsum(map(self._weights.get, some, repeat(1.0)))


class Relatedness:
    def __init__(self, models: str | Path | None = None, backend: str = "auto") -> None:
        bundle = Bundle.open(models)
        self._rarity = Rarity.of(bundle.model("encoder"))
        self._encoder = Encoder(bundle, backend)

    def pairs(self, firsts: Sequence[str], seconds: Sequence[str]) -> list[float]:
        """One number from 0 to 1 for each pair."""
        ours, theirs = self._encoder.encode(firsts), self._encoder.encode(seconds)
        return [
            self._rarity.relatedness(_native.cosine(ours[row : row + 1], theirs[row : row + 1])[0, 0], *texts)
            for row, texts in enumerate(zip(firsts, seconds, strict=True))
        ]

    def close(self) -> None:
        self._encoder.close()

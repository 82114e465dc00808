"""How alike two texts are: the encoder's cosine and character overlap, which fail in different places."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from inkgrade import _native
from inkgrade.bundle import Bundle
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.text import trigram_overlap


class Relatedness:
    def __init__(self, models: str | Path | None = None, backend: str = "auto") -> None:
        self._encoder = Encoder(Bundle.open(models), backend)

    def pairs(self, firsts: Sequence[str], seconds: Sequence[str]) -> list[float]:
        """One number from 0 to 1 for each pair."""
        ours, theirs = self._encoder.encode(firsts), self._encoder.encode(seconds)
        return [
            _blend(_native.cosine(ours[row : row + 1], theirs[row : row + 1])[0, 0], first, second)
            for row, (first, second) in enumerate(zip(firsts, seconds, strict=True))
        ]

    def close(self) -> None:
        self._encoder.close()


def _blend(cosine: float, first: str, second: str) -> float:
    """The overlap counts double, since its values spread less than the cosine's."""
    return (min(max(float(cosine), 0.0), 1.0) + 2 * trigram_overlap(first, second)) / 3

"""The share of words tagged right: of all, of those in the training corpus, and of the rest."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from inkgrade.tagging.formats import Tagged


@dataclass(frozen=True)
class Accuracy:
    """A share is None where there are no such words."""

    words: int
    unknown_words: int
    overall: float | None
    known: float | None
    unknown: float | None

    def __str__(self) -> str:
        overall, known, unknown = (
            "-" if share is None else f"{share:.2%}" for share in (self.overall, self.known, self.unknown)
        )
        return (
            f"{overall} of {self.words:,} words; known {known}; unknown {unknown} of {self.unknown_words:,}"
        )


def measure(truth: Iterable[Tagged], found: Iterable[Tagged], training: Iterable[Tagged]) -> Accuracy:
    seen = {word for sentence in training for word in sentence.words}
    known: list[bool] = []
    unknown: list[bool] = []
    for right, guessed in zip(truth, found, strict=True):
        for word, tag, guess in zip(right.words, right.tags, guessed.tags, strict=True):
            (known if word in seen else unknown).append(tag == guess)
    shares = (round(sum(hits) / len(hits), 4) if hits else None for hits in (known + unknown, known, unknown))
    return Accuracy(len(known) + len(unknown), len(unknown), *shares)

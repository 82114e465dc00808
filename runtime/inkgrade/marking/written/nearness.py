"""Evidence from the encoder's vectors for single words, which know likenesses that the lexicon does not."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from inkgrade.marking.language.words import Word
from inkgrade.marking.written.alignment import Alignment

WordVectors = Callable[[Sequence[Word]], np.ndarray]


def nearness(alignment: Alignment, needed: list[int], vectors: WordVectors) -> dict[str, float]:
    """`needed` are the indices of the key's terms that earn the marks."""
    return _stand_ins(alignment, needed, vectors) | _word_by_word(alignment, needed, vectors)


def _word_by_word(alignment: Alignment, needed: list[int], vectors: WordVectors) -> dict[str, float]:
    """How near each word of the key comes to a word of the answer, whatever the rules made of the two."""
    key, said = ([term.word for term in each.terms] for each in (alignment.expected, alignment))
    nearest = (vectors(key) @ vectors(said).T).max(axis=1, initial=0)
    asked = nearest[needed]
    return {
        "nearness of the key": float(nearest.sum()) / max(len(key), 1),
        "nearness of the asked": float(asked.sum()) / max(len(needed), 1),
        "nearest of the asked": float(asked.max(initial=0)),
    }


def _stand_ins(alignment: Alignment, needed: list[int], vectors: WordVectors) -> dict[str, float]:
    """By the encoder, how near the missing words are to the unexplained ones, which may be their synonyms."""
    key, weights = alignment.expected.terms, alignment.expected.weights
    missing = [index for index in needed if not alignment.matches[index]]
    total = sum(weights[index] for index in needed) or 1.0
    lacking = np.array([weights[index] for index in missing])
    nearest = toward = np.zeros(len(missing))
    extra_fit = 0.0
    if alignment.extra and needed:
        cosines = (
            vectors([key[index].word for index in needed]) @ vectors([t.word for t in alignment.extra]).T
        )
        extra_fit = float(cosines.max(axis=0).mean())
        nearest = cosines.max(axis=1)[[not alignment.matches[index] for index in needed]]
        toward = ((nearest - 0.2) / 0.6).clip(0, 1)
    # The question's own words would make any answer on its subject look near.
    fresh = [term.word for term in alignment.terms if not alignment.expected.in_prompt(term.word)]
    sides = [_direction(words, vectors) for words in ([key[index].word for index in needed], fresh)]
    return {
        "cosine beyond the prompt": float(sides[0] @ sides[1]) if needed and fresh else 0.0,
        "soft coverage": 1 - float(lacking @ (1 - toward)) / total,
        "nearest stand-in": float(nearest.max(initial=0)),
        "extra fit": extra_fit,
    }


def _direction(words: list[Word], vectors: WordVectors) -> np.ndarray:
    total = np.array([word.weight for word in words], np.float32) @ vectors(words)
    return total / max(float(np.linalg.norm(total)), 1e-9)

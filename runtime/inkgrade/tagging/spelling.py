"""What a word's letters say of its part of speech."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Sequence

_PREFIXES, _SUFFIXES = (2, 3, 4), (1, 2, 3, 4, 6)
_LONGEST_WORD = 48
_LONGEST_SHAPE = 5


def plain(word: str) -> str:
    """One form for each spelling: composed, without invisible joiners, and of bounded length."""
    if len(word) > _LONGEST_WORD:
        word = word[: _LONGEST_WORD // 2] + word[-_LONGEST_WORD // 2 :]
    return unicodedata.normalize("NFC", "".join(c for c in word if unicodedata.category(c) != "Cf"))


def _traits(word: str) -> list[str]:
    """The word, its ends and its shape. Every word has as many."""
    lower = word.lower()
    kinds = (unicodedata.category(character) for character in word)
    runs = itertools.groupby("Lo" if kind[0] == "M" else kind for kind in kinds)
    return [
        f"w{lower}",
        *(f"<{length}{lower[:length]}" for length in _PREFIXES),
        *(f">{length}{lower[-length:]}" for length in _SUFFIXES),
        "s" + "".join(kind for kind, _ in runs)[: 2 * _LONGEST_SHAPE],
    ]


def features_of(word: str, inputs: Sequence[str]) -> list[str]:
    return ([f"={word}"] if "one-hot" in inputs else []) + (_traits(word) if "spelling" in inputs else [])

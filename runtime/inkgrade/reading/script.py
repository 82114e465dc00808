"""Text as the recognizer sees it: tokens in the order that a hand writes them.

Unicode stores a Telugu cluster as consonant, virama, consonant, vowel sign. On paper the vowel sign
sits on the first consonant and the others follow as subscripts, each a single shape.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

STRUCK = "\u2588"  # stands for a word that the writer crossed out
VIRAMA = "్"
CONSONANTS = "కఖగఘఙచఛజఝఞటఠడఢణతథదధనపఫబభమయరఱలళవశషసహ"
VOWELS = "అఆఇఈఉఊఋౠఎఏఐఒఓఔ"
VOWEL_SIGNS = "ాిీుూృౄెేైొోౌ"
FINALS = "ఁంః"
SUBSCRIPTS = tuple(VIRAMA + consonant for consonant in CONSONANTS)

_SIGNS = frozenset([*VOWEL_SIGNS, VIRAMA])
_NON_JOINER = "\u200c"
_SIGN = f"[{VOWEL_SIGNS}{VIRAMA}]"
_CLUSTER = re.compile(f"([{CONSONANTS}])((?:{VIRAMA}[{CONSONANTS}])*)({_SIGN}?)|(.)", re.DOTALL)
_PLAIN_FORMS = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\u200d\ufeff\u00ad")


def to_tokens(text: str) -> list[str]:
    plain = " ".join(unicodedata.normalize("NFC", text.translate(_PLAIN_FORMS)).split())
    tokens: list[str] = []
    for base, subscripts, sign, other in _CLUSTER.findall(plain):
        pieces = [base, sign, *(subscripts[at : at + 2] for at in range(0, len(subscripts), 2)), other]
        tokens += [piece for piece in pieces if piece and piece != _NON_JOINER]
    return tokens


def to_text(tokens: Sequence[str]) -> str:
    """The inverse of `to_tokens`. Tokens that are plain code points come out in the order given."""
    ordered: list[str] = []
    for token in tokens:
        after_sign = bool(ordered) and ordered[-1] in _SIGNS
        ordered.insert(len(ordered) - (after_sign and token in SUBSCRIPTS), token)
    return unicodedata.normalize("NFC", "".join(ordered))


def allowed_pairs(alphabet: Sequence[str]) -> np.ndarray:
    """`[a, b]` is true where token b may follow token a: a sign needs a letter to sit on."""

    def among(*tokens: str) -> np.ndarray:
        return np.array([token in tokens for token in alphabet], bool)  # np.isin would import numpy.ma

    consonants, signs, subscripts = among(*CONSONANTS), among(*VOWEL_SIGNS, VIRAMA), among(*SUBSCRIPTS)
    allowed = np.ones((len(alphabet), len(alphabet)), bool)
    allowed[:, signs] = consonants[:, None]
    allowed[:, subscripts] = (consonants | signs | subscripts)[:, None]
    allowed[:, among(*FINALS)] = among(*CONSONANTS, *VOWELS, *VOWEL_SIGNS, *SUBSCRIPTS)[:, None]
    return allowed

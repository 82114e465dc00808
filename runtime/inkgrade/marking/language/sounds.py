"""Spellings that keep how a word sounds, so that slips and changes of script do not hide it."""

from __future__ import annotations

import re

# Vowel length, aspiration and the sibilants are what pupils and the recognizer confuse most.
_CONSONANTS = dict(
    zip("కఖగఘఙచఛజఝఞటఠడఢణతథదధనపఫబభమయరఱలళవశషసహ", "kkggnccjjnTTDDntdddnppbbmyrrllvsssh", strict=True)
)
_VOWEL_SOUNDS = ["a", "i", "i", "u", "u", "ru", "e", "e", "ai", "o", "o", "au"]
_SIGNS = dict(zip("ాిీుూృెేైొోౌ్", [*_VOWEL_SOUNDS, ""], strict=True))
_VOWELS = dict(zip("ఆఇఈఉఊఋఎఏఐఒఓఔఅంః", [*_VOWEL_SOUNDS, "a", "M", "h"], strict=True))
_SYLLABLE = re.compile(f"([{''.join(_CONSONANTS)}])([{''.join(_SIGNS)}]?)|.")
_ENGLISH_SOUNDS = [
    (re.compile(spelling), sound)
    for spelling, sound in (
        ("ph|f", "p"),
        ("[ts]ion", "san"),
        ("tur(?=e|al)", "car"),
        ("c(?=[eiy])|sh", "s"),
        ("^x", "j"),
        ("x", "ks"),
        ("qu", "kv"),
        ("igh", "ai"),
        ("w(?=[aeiouh])", "v"),
        ("z", "j"),
        ("q", "k"),
    )
]
# Each pair is one letter in English and either sound in Telugu: the g of gas and of oxygen.
_ALIKE = str.maketrans("TDcj", "tdkg", "aeiouyhw")


def is_telugu(word: str) -> bool:
    return "\u0c00" <= word[:1] <= "\u0c7f"


def sound(word: str) -> str:
    """A Telugu word in Latin letters, the same for its usual misspellings. Other words stay as they are."""
    if not is_telugu(word):
        return word
    text = _SYLLABLE.sub(_syllable, word)
    text = re.sub("M(?=[pbmvsl]|$)", "m", text).replace("M", "n")
    return re.sub(r"(.)\1+", r"\1", re.sub("^v(?=[uo])|^y(?=e)", "", text))


def skeleton(stem: str, telugu: bool) -> str:
    """The consonants that `oxygen` and `ఆక్సిజన్` share."""
    if not telugu:
        for spelling, heard in _ENGLISH_SOUNDS:
            stem = spelling.sub(heard, stem)
    return re.sub(r"(.)\1+", r"\1", stem.translate(_ALIKE).replace("ms", "ns"))


def _syllable(match: re.Match[str]) -> str:
    if match[1]:
        return _CONSONANTS[match[1]] + _SIGNS.get(match[2], "a")
    return _VOWELS.get(match[0], _SIGNS.get(match[0], ""))

"""The recognizer's classes."""

from __future__ import annotations

from inkgrade.reading import script

LATIN = "".join(chr(code) for code in range(33, 127) if chr(code) not in "`^\\|~")
TELUGU_DIGITS = "౦౧౨౩౪౫౬౭౮౯"
SUBSCRIPT_RA = script.VIRAMA + "ర"
ALPHABET = (
    "",
    " ",
    script.STRUCK,
    *LATIN,
    *"→×÷°•",
    *script.VOWELS,
    *script.CONSONANTS,
    *script.VOWEL_SIGNS,
    *script.FINALS,
    script.VIRAMA,
    *TELUGU_DIGITS,
    *script.SUBSCRIPTS,
)
_CLASSES = {token: index for index, token in enumerate(ALPHABET)}


def can_spell(text: str) -> bool:
    return all(token in _CLASSES for token in script.to_tokens(text))


def to_classes(text: str) -> list[int]:
    return [_CLASSES[token] for token in script.to_tokens(text)]


def aksharas(text: str) -> list[list[str]]:
    """Tokens grouped into what is written as one shape: a letter with its sign and subscripts."""
    groups: list[list[str]] = []
    for token in script.to_tokens(text):
        if groups and token[0] in script.VOWEL_SIGNS + script.VIRAMA:
            groups[-1].append(token)
        else:
            groups.append([token])
    return groups

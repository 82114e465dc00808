"""Words that a student might write in place of a key's word, and that look almost like it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase

# Model-written. The parts in one row take each other's place; "-" is nothing.
# Crossing the bar reverses the sense.
_ENDINGS = (
    "- లో కు కి ను ని తో పై ల లు గా కే | లేదు కాదు లేని లేక లేవు కావు కాని వద్దు రహిత",
    "ం ాలు ాల ానికి ాన్ని |",
    # The vowel that ends a verb's stem goes with the ending.
    "ు ి ే ిన ింది ారు ాడు ాయి ాను ాలి ుతుంది ుతాయి ుతారు ుతాడు డం గా వచ్చు గలదు | దు వు రు డు ను ని క కుండా లేదు కూడదు రాదు వద్దు",
    "స్తుంది స్తాయి స్తారు స్తాడు స్తే | చదు చవు చరు చడు చలేదు యదు యవు యరు యడు యలేదు",
    "ంటుంది ంటాయి ంటారు ంటాడు | ండదు ండవు ండరు ండడు",
    "తుంది తాయి తారు తాడు | దు వు రు డు లేదు",
    "ైన | ేతర కాని",
    "- s ed ing ful | less n't not",
    "ate | ite ide",
    "ane | ene yne",
    "ic | ous",
)
_BEGINNINGS = (
    "- | అ అప అన నిర్ దుర్",
    "- | un in im ir il non dis a anti de",
    "in | de ex",
    "hyper | hypo",
    "endo | exo",
    "intra | inter",
    "micro | macro",
    "ab | ad",
    "max | min",
)
NEGATIONS = ("not", "never", "cannot", "without", "కాదు", "లేదు", "కావు", "లేవు")
_DIGITS = ("0123456789", "౦౧౨౩౪౫౬౭౮౯")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_SHORTEST_STEM = 2


def rivals_of(word: str) -> dict[str, bool]:
    """Each rival, and whether it says something else altogether. Not all of them are real words."""
    rivals: dict[str, bool] = {}
    for digit in re.finditer(r"\d", word):
        before, after = word[: digit.start()], word[digit.end() :]
        for row in (row for row in _DIGITS if digit[0] in row):
            others = ("", *row, *(digit[0] + more for more in row))
            rivals |= {before + other + after: True for other in others}
    if word in _ROMAN:
        rivals |= dict.fromkeys(_ROMAN, True)
    if len(word) <= 2 and word.isascii() and word.isalpha():  # A symbol, as in `vitamin D` or `Na`.
        rivals |= {
            word[:at] + other + word[at + 1 :]: True for at in range(len(word)) for other in ascii_lowercase
        }
    if not rivals:
        for rows, at_end in ((_ENDINGS, True), (_BEGINNINGS, False)):
            for rival, reverses in _swaps(word, rows, at_end):
                rivals[rival] = rivals.get(rival, False) or reverses
    rivals.pop(word, None)
    return rivals


def _swaps(word: str, rows: tuple[str, ...], at_end: bool) -> Iterator[tuple[str, bool]]:
    for parts in _parts(rows, word.isascii()):
        for part, side in parts:
            stem = word.removesuffix(part) if at_end else word.removeprefix(part)
            if len(stem) == len(word) - len(part) >= _SHORTEST_STEM:
                yield from ((stem + other if at_end else other + stem, side != its) for other, its in parts)


@cache
def _parts(rows: tuple[str, ...], english: bool) -> list[list[tuple[str, int]]]:
    """Each row's parts, with their side of the bar."""
    return [
        [(part.strip("-"), side) for side, half in enumerate(row.split("|")) for part in half.split()]
        for row in rows
        if row.isascii() == english
    ]

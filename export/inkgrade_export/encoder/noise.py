"""Synthetic errors of the kind that a handwriting recognizer makes."""

from __future__ import annotations

import random

LOOK_ALIKES = (
    *("aou", "ec", "nmr", "nu", "uv", "vw", "vr", "ilt", "hbk", "gqy", "ft", "sr", "dl", "ij"),
    *("వపనస", "మయఘ", "దధథడఢ", "బభచఛ", "పఫషహ", "రఠగ", "ఒఓబ", "ఎఏఐ", "అఆల", "ఇఞణ", "ఉఊడ", "కశళ", "తలట"),
    *("ిీ", "ుూ", "ెేై", "ొోౌా", "ంర"),
)
RIVALS = {
    letter: "".join(group.replace(letter, "") for group in LOOK_ALIKES if letter in group)
    for letter in "".join(LOOK_ALIKES)
}


def misread(text: str, rate: float, rng: random.Random) -> str:
    """Spoil about `rate` of the characters. Digits are left alone: another number is another answer."""
    return "".join(
        _spoil(character, rng) if rng.random() < rate and not character.isdigit() else character
        for character in text
    )


def garble(text: str, rng: random.Random) -> str:
    """What comes of writing that the recognizer cannot read: letters of the right script, but few words."""
    letters = [character for character in text if character.isalpha()] or ["l"]
    rate = rng.uniform(0.1, 0.45)
    swapped = (rng.choice(letters) if each.isalpha() and rng.random() < rate else each for each in text)
    return misread("".join(swapped), rng.uniform(0.25, 0.5), rng)


def _spoil(character: str, rng: random.Random) -> str:
    kind = rng.random()
    if kind < 0.6 and character in RIVALS:
        return rng.choice(RIVALS[character])
    if kind < 0.85:
        return ""  # A lost space joins two words.
    return character + rng.choice([" ", character, *RIVALS.get(character, "")[:1]])

"""What synthetic lines say."""

from __future__ import annotations

import string
from collections.abc import Sequence

import numpy as np

from inkgrade.reading import script
from inkgrade_export.recognizer.alphabet import LATIN, TELUGU_DIGITS

_TO_TELUGU_DIGITS = str.maketrans(string.digits, TELUGU_DIGITS)
_OPTIONS = [*"ABCD" * 10, *"abcd" * 4, *string.ascii_letters[::2], *"EeFT", *"అఆఇఈ" * 2, "ఎ", "బి", "సి", "డి"]


def phrase(words: Sequence[str], letters: float, rng: np.random.Generator, strikes: float = 0.015) -> str:
    """A run of about that many characters, perhaps after a question's number."""
    start = int(rng.integers(len(words)))
    chosen = [label(rng)] if rng.random() < 0.08 else []
    for word in words[start : start + 12]:
        if chosen and len(" ".join([*chosen, word])) > letters:
            break
        chance = rng.random()
        word = _made_up(word, rng) if chance > 0.96 else _misspelt(word, rng) if chance > 0.7 else word
        is_struck = rng.random() < (0.4 if chosen[-1:] == [script.STRUCK] else strikes)
        chosen.append(script.STRUCK if is_struck else word)
    text = " ".join(chosen)
    return rng.choice([text, text.title(), text.upper()], p=[0.85, 0.11, 0.04]).item()


def label(rng: np.random.Generator) -> str:
    """A question's number, perhaps with a choice; or a bullet, or a numeric answer."""
    number, letter = str(rng.integers(1, 60 if rng.random() < 0.9 else 130)), rng.choice(_OPTIONS)
    if rng.random() < 0.06:
        number = number.translate(_TO_TELUGU_DIGITS)
    close = rng.choice(
        [".", ")", "", ".)", ":", "]", "/", " -", " →"], p=[0.4, 0.27, 0.17, 0.05, 0.03] + [0.02] * 4
    )
    forms = [f"{number}{close} {letter}"] * 5 + [f"{number}{close}"] * 2
    forms += [f"{number}{close} ({letter})", f"({number})", f"{number}{close} {script.STRUCK} {letter}"]
    forms += [
        f"Q{number}{close}",
        f"{letter}{close}",
        f"{number}({letter.lower()})",
        _figure(rng),
        _figure(rng),
    ]
    forms += [str(rng.choice(["→", "•", "*", "-", "+", "i)", "ii)", "Ans:", "జ.", "జ)"]))]
    forms += [f"{number}{close} {_figure(rng)}"] * 3
    return forms[rng.integers(len(forms))]


def _figure(rng: np.random.Generator) -> str:
    first, second = (str(rng.integers(10 ** rng.integers(1, 5))) for _ in range(2))
    joint = rng.choice([".", "/", ",", "-", " + ", " = ", " × ", " ÷ ", ":"])
    return first + rng.choice(["", "", "", "%", "°", joint + second, joint + second])


def _misspelt(word: str, rng: np.random.Generator) -> str:
    """One Telugu letter or sign becomes another of its kind, so that the network reads and does not guess."""
    tokens = script.to_tokens(word)
    at = rng.integers(len(tokens))
    for kind in (list(script.CONSONANTS), list(script.VOWEL_SIGNS), list(script.SUBSCRIPTS)):
        if tokens[at] in kind:
            tokens[at] = kind[rng.integers(len(kind))]
            return script.to_text(tokens)
    return word


def _made_up(like: str, rng: np.random.Generator) -> str:
    """Prose has too few of the rare letters, and names and terms are full of them."""
    if like.isascii():
        return "".join(rng.choice(list(LATIN), rng.integers(1, 5))) if rng.random() < 0.4 else like
    parts = [rng.choice(list(script.VOWELS))] if rng.random() < 0.3 else []
    for _ in range(rng.integers(1, 4)):
        parts.append(rng.choice(list(script.CONSONANTS)))
        for tokens, chance in ((script.SUBSCRIPTS, 0.25), (script.VOWEL_SIGNS, 0.75), (script.FINALS, 0.15)):
            parts += [rng.choice(list(tokens))] if rng.random() < chance else []
    return "".join(parts)

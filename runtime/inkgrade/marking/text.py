"""The forms in which answers are compared."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

# `\w` alone would cut Telugu words at every vowel sign.
LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
TO_TELUGU_DIGITS = str.maketrans("0123456789", "౦౧౨౩౪౫౬౭౮౯")
_TOKEN = re.compile(rf"\d*\.\d+|\d+|{LETTER}+|[^\s.,;:'\"‘’“”।•]")
_ANSWER_LABEL = re.compile(r"^(?:(?:ans|answer|జవాబు|సమాధానం)(?:\s*(?::-\s|[:.)])|\s)|జ\s*[:.)])\s*")
_NEGATIONS = {"no", "not", "never", "none", "neither", "nor", "cannot", "without", "కాదు", "లేదు", "కావు", "లేవు"}
_WORDS_PER_SLIP = 6
# A key's texts come back with every answer.
_TEXTS_KEPT = 1024


@lru_cache(_TEXTS_KEPT)
def normalize(text: str) -> str:
    """Lower case with ASCII digits, single spaces and no invisible joiners."""
    if text.isascii():
        return " ".join(text.lower().split())
    characters = (
        str(unicodedata.decimal(character, character))
        for character in unicodedata.normalize("NFC", text).casefold().replace("−", "-")
        if unicodedata.category(character) != "Cf"
    )
    return " ".join("".join(characters).split())


@lru_cache(_TEXTS_KEPT)
def bare(text: str) -> str:
    """The normal form without a leading `Ans:`."""
    return _ANSWER_LABEL.sub("", normalize(text))


def tokens(text: str) -> list[str]:
    """Words, numbers and signs. Articles carry nothing, except the `A` that ends `vitamin A`."""
    found = _TOKEN.findall(re.sub(r"(?<=[a-z]{2})-(?=[a-z]{2})", " ", bare(text)))
    worded = [len(token) > 2 for token in found[1:]] + [False]
    return [t for t, noun in zip(found, worded, strict=False) if not (noun and t in ("a", "an", "the"))]


def word_for_word(written: str, accepted: str) -> bool:
    """The same words in the same order, but for a rare slip inside a long word of a long answer."""
    if len(written) > 2 * len(accepted) + 40:
        return False
    ours, theirs = tokens(written), tokens(accepted)
    if not ours or len(ours) != len(theirs):
        return False
    slips = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    return len(slips) <= len(ours) // _WORDS_PER_SLIP and all(_is_slip(*pair) for pair in slips)


def contradiction(written: str, accepted: str) -> str:
    """Why two texts that look alike may say different things, or nothing."""
    ours, theirs = set(tokens(written)), set(tokens(accepted))
    if _negated(written, ours) != _negated(accepted, theirs):
        return "a negation differs from the key"
    if any(token[-1].isdigit() for token in theirs - ours):
        return "a number in the key is missing"
    return ""


@lru_cache(_TEXTS_KEPT)
def trigrams(text: str) -> set[str]:
    padded = f" {' '.join(_TOKEN.findall(normalize(text)))} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def trigram_overlap(first: str, second: str) -> float:
    """The Dice coefficient of the character trigrams."""
    ours, theirs = trigrams(first), trigrams(second)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours and theirs else 0.0


def _negated(text: str, words: set[str]) -> bool:
    return bool(words & _NEGATIONS or re.search(r"n['’]t\b|లేదు", normalize(text)))


def _is_slip(one: str, other: str) -> bool:
    # Prefixes and suffixes carry negation and chemistry (adsorb, nitrite), so both ends must agree.
    ends_agree = one[:3] == other[:3] and one[-3:] == other[-3:]
    return (
        len(other) >= 7 and ends_agree and not other[-1].isdigit() and Levenshtein.distance(one, other) == 1
    )

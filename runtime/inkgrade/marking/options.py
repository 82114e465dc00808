"""The options of a choice question."""

from __future__ import annotations

import re
from functools import lru_cache

from inkgrade.marking.text import bare

# Each option with its other spellings.
LETTERS = {"a": ("ఎ", "ఏ"), "b": ("బి",), "c": ("సి",), "d": ("డి",), "e": (), "f": ()}
TRUTH = {"true": ("t", "ఒప్పు", "సత్యం", "సత్యము", "నిజం"), "false": ("f", "తప్పు", "అసత్యం", "అసత్యము")}
Family = dict[str, tuple[str, ...]]
FAMILIES: tuple[Family, ...] = (
    LETTERS,
    TRUTH,
    dict.fromkeys("అఆఇఈఉ", ()),
    dict.fromkeys("123456", ()),
    dict.fromkeys(("i", "ii", "iii", "iv", "v"), ()),
)
_LEAD = re.compile(r"^(?:the )?(?:(?:correct )?(?:option|answer|choice)(?: is)?|is)(?![a-z])")
_AROUND = " ()[].:,;-–→>=/'\"*•"
_JOINS = re.compile(r"\s*(?:[,&+/\s]|\band\b|\bor\b|మరియు|లేదా)+\s*")
_WORDED = re.compile(r"[(\[]?([^\s.():\]]{1,5})\s?([.):\]]+|\s)[\s\-:]*(\S.*)")


def as_option(text: str, family: Family = LETTERS) -> str | None:
    """The one option that the text names, if it holds nothing else."""
    written = _stripped(text)
    for option, others in family.items():
        if written == option or written in others:
            return option
    return None


def as_options(text: str, family: Family) -> frozenset[str]:
    """The options of `B`, `B, C` or `(a) and (d)`. None if the text holds anything else."""
    options = [as_option(part, family) for part in _JOINS.split(_stripped(text)) if part.strip(_AROUND)]
    return frozenset(filter(None, options)) if all(options) else frozenset()


def worded_option(text: str, family: Family) -> tuple[str, str, str] | None:
    """The option, its punctuation and the words of `B) Paris`."""
    match = _WORDED.fullmatch(_LEAD.sub("", bare(text)).lstrip(" -→>=:."))
    option = as_option(match[1], family) if match else None
    return (option, match[2].strip(), match[3]) if match and option else None


@lru_cache(maxsize=4096)
def family_of(answers: tuple[str, ...]) -> Family | None:
    """The family of the first answer in the key that names an option."""

    for names in (as_options, worded_option):
        for answer in answers:
            # `F` alone is a letter, and `ఎ` is A.
            if family := next((family for family in FAMILIES if names(answer, family)), None):
                return family
    return None


@lru_cache(maxsize=1024)
def _stripped(text: str) -> str:
    return _LEAD.sub("", bare(text.lstrip("-→> "))).strip(_AROUND)

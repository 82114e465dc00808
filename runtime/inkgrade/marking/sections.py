"""A paper's sections, as the key and the scripts name them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from inkgrade.marking.points import COUNT, as_count

_NAME = r"[a-h]|[ivx]{1,4}|\d\d?|[అఆఇఈఎ]|బి|సి|డి"
_HEADING = re.compile(
    rf"(?:section|sec|part|group|విభాగం|విభాగము|భాగం|సెక్షన్|పార్ట్)[\s.:\-–]*({_NAME})(?![^\s.:,()\-–])", re.I
)
_BEST = re.compile(rf"(?:best|any|ఏవైనా|ఏవేని)\s+({COUNT})(?![a-z\d])", re.I)


@dataclass(frozen=True)
class Section:
    """Only its `best` few questions count towards the total; 0 is all of them."""

    name: str
    best: int = 0


def as_heading(text: str) -> Section | None:
    """`Section B`, `Part II: answer any 3` and the like."""
    match = _HEADING.match(text.strip())
    return Section(match[1], _best(text)) if match else None


def read_section(cell: str) -> Section:
    """A heading, or any name: `B`, `Grammar (best 3)`."""
    name = re.split(r"[(,:]", _BEST.split(cell)[0])[0].strip(" -–")
    return as_heading(cell) or Section(name or cell, _best(cell))


def _best(text: str) -> int:
    match = _BEST.search(text)
    return as_count(match[1]) if match else 0

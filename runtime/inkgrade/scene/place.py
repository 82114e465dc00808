"""Checks the name of the place that a camera prints."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Collection, Sequence

from rapidfuzz import fuzz

from inkgrade.errors import UsageError
from inkgrade.scene.results import Finding, FrameReading, certainty
from inkgrade.scene.strips import UNKNOWN

_CHINESE = re.compile("[\u4e00-\u9fff]")
_LOOK_ALIKE = str.maketrans("oil", "011")  # many on-screen fonts draw these the same
_BETWEEN = rf"[^\w{UNKNOWN}]*"
_LEAST_FRAMES = 3  # in a row without the name; someone in white may hide it for a moment
_SURE, _SIMILAR = 0.5, 50


class Place:
    """Case, spaces and punctuation do not count. Every letter and digit does: Hall 2 is not Hall 21."""

    def __init__(self, name: str, alphabet: Collection[str]) -> None:
        self._name = name
        plain = _folded(name, look_alike=False)
        letters = [character for character in plain if character.isalnum()]
        self._untaught = "".join(dict.fromkeys(letter for letter in letters if letter not in alphabet))
        if len(_CHINESE.findall(self._untaught)) < len(self._untaught) or set(letters) <= set(self._untaught):
            raise UsageError(
                f"The place {name!r} cannot be checked: it needs Latin letters, digits or common Chinese."
            )
        parts = [
            f"[\u4e00-\u9fff{UNKNOWN}]" if letter in self._untaught else re.escape(_folded(letter))
            for letter in letters
        ]
        start, end = (letter.isascii() for letter in (letters[0], letters[-1]))
        self._pattern = re.compile("(?<![a-z0-9])" * start + _BETWEEN.join(parts) + "(?![a-z0-9])" * end)

    def check(self, frames: Sequence[FrameReading]) -> list[Finding]:
        findings = []
        for shown, group in itertools.groupby(frames, self._shows):
            run = list(group)
            if not shown and len(run) >= min(_LEAST_FRAMES, len(frames)):
                findings.append(self._missing(run))
        if self._untaught and frames and not findings:
            message = f"the model does not know {self._untaught}, and checked only the rest of the place"
            findings.append(Finding("unread", frames[0].page, message))
        return findings

    def _shows(self, frame: FrameReading) -> bool:
        return self._pattern.search(_folded(frame.text)) is not None

    def _missing(self, run: list[FrameReading]) -> Finding:
        name = _folded(self._name)
        scored = [(fuzz.ratio(name, _folded(line.text)), line) for frame in run for line in frame.lines]
        similar = [line for score, line in scored if score >= _SIMILAR]
        if not similar:
            return Finding("wrong_place", run[0].page, f"{self._name!r} is not among the text that was read")
        clearest = max(similar, key=certainty)
        if certainty(clearest) < _SURE:
            return Finding("unread", run[0].page, f"the place is unclear, but may be {clearest.text!r}")
        return Finding("wrong_place", run[0].page, f"the place is {clearest.text!r}, not {self._name!r}")


def _folded(text: str, look_alike: bool = True) -> str:
    bare = (part for part in unicodedata.normalize("NFKD", text) if not unicodedata.combining(part))
    plain = "".join(bare).casefold().replace("_", " ")
    return plain.translate(_LOOK_ALIKE) if look_alike else plain

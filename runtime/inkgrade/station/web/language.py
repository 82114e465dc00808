"""English is written in place. `telugu/*.json` map each English phrase to its model-written Telugu."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path

LANGUAGES = {"en": "English", "te": "తెలుగు"}
_CATALOGUES = Path(__file__).with_name("telugu")
_PLACE = re.compile(r"(?:.*, )?(?:row|page) \d+|.*\.\w{2,8}")


@functools.cache
def telugu() -> dict[str, str]:
    files = sorted(_CATALOGUES.glob("*.json"))
    return {phrase: said for file in files for phrase, said in json.loads(file.read_bytes()).items()}


def translate(language: str, phrase: str, /, **values: object) -> str:
    """A phrase names its values in braces. One with no translation stays English."""
    phrase = telugu().get(phrase, phrase) if language == "te" else phrase
    return phrase.format(**values) if values else phrase


def translate_reason(language: str, reason: str) -> str:
    """Marking gives its reasons as finished English, so each clause is matched against `reasons.json`."""
    return _clauses("reasons", reason) if language == "te" else reason


def translate_error(language: str, message: str) -> str:
    """Likewise with `errors.json`. It may start with a place, as in `key.csv, row 3: cause; cure`."""
    if language != "te" or message in telugu():
        return translate(language, message)
    place, colon, cause = message.partition(": ")
    first = message.partition("; ")[0]
    if colon and (_PLACE.fullmatch(place) or (colon in first and _clause("errors", first) == first)):
        return f"{_clause('errors', place)}: {_clauses('errors', cause)}"
    return _clauses("errors", message)


def _clauses(catalogue: str, text: str) -> str:
    return "; ".join(_clause(catalogue, clause) for clause in text.split("; "))


def _clause(catalogue: str, clause: str) -> str:
    for pattern, said in _patterns(catalogue):
        if match := pattern.fullmatch(clause):
            values = match.groupdict()
            if "reason" in values:
                values["reason"] = _clause(catalogue, values["reason"])
            return said.format(**values)
    return clause


@functools.cache
def _patterns(catalogue: str) -> list[tuple[re.Pattern[str], str]]:
    """The longest is the most exact, and goes first."""
    phrases = json.loads((_CATALOGUES / f"{catalogue}.json").read_bytes())
    return [
        (re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.{1,600}?)", re.escape(each))), phrases[each])
        for each in sorted(phrases, key=len, reverse=True)
    ]

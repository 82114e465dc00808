"""English is written in place. `telugu/*.json` map each English phrase to its model-written Telugu."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path

LANGUAGES = {"en": "English", "te": "తెలుగు"}
_CATALOGUES = Path(__file__).with_name("telugu")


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
    return "; ".join(map(_clause, reason.split("; "))) if language == "te" else reason


def _clause(clause: str) -> str:
    for pattern, said in _reasons():
        if match := pattern.fullmatch(clause):
            values = match.groupdict()
            return said.format(
                **values | ({"reason": _clause(values["reason"])} if "reason" in values else {})
            )
    return clause


@functools.cache
def _reasons() -> list[tuple[re.Pattern[str], str]]:
    """The longest is the most exact, and goes first."""
    reasons = json.loads((_CATALOGUES / "reasons.json").read_bytes())
    return [
        (re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.{1,600}?)", re.escape(each))), reasons[each])
        for each in sorted(reasons, key=len, reverse=True)
    ]

"""English is written in place. `telugu/*.json` map each English phrase to its model-written Telugu."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path

LANGUAGES = {"en": "English", "te": "తెలుగు"}


@functools.cache
def telugu() -> dict[str, str]:
    files = sorted(Path(__file__).with_name("telugu").glob("*.json"))
    return {phrase: said for file in files for phrase, said in json.loads(file.read_bytes()).items()}


def translate(language: str, phrase: str, /, **values: object) -> str:
    """A phrase names its values in braces. One with no translation stays English."""
    phrase = telugu().get(phrase, phrase) if language == "te" else phrase
    return phrase.format(**values) if values else phrase


def translate_reason(language: str, reason: str) -> str:
    """Marking gives its reasons as finished English, so each clause is matched against the phrases."""
    return "; ".join(map(_clause, reason.split("; "))) if language == "te" else reason


def _clause(clause: str) -> str:
    if clause in telugu():
        return telugu()[clause]
    for pattern, said in _patterns():
        if match := pattern.fullmatch(clause):
            return said.format(**match.groupdict())
    return clause


@functools.cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """Reasons are the phrases that start in lower case. The longest is the most exact, and goes first."""
    phrases = sorted((each for each in telugu() if "{" in each and not each[0].isupper()), key=len)
    return [
        (re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.{1,200}?)", re.escape(each))), telugu()[each])
        for each in reversed(phrases)
    ]

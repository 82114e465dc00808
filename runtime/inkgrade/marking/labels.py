"""Recognizes question numbers as students write them."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from inkgrade.marking.key import Key, Question
from inkgrade.marking.text import normalize

_PREFIX = r"(?:question|ans(?:wer)?|q|ప్రశ్న|ప్ర)[\s.:]*(?:no[\s.:]*)?"
_END = r"(?P<end>\s*(?:[.):\]]*[):\]](?:-(?=\s))?|\.)|(?=\s|$))\s*"
# The most specific comes first, so that `12.1` is question 12 only if the key has no 12.1.
_NUMBERS = (
    r"\d{1,3}\s*[.(]?\s*\(?(?:[ivx]{1,4}|[a-h])",
    r"\d{1,3}(?:\s?[.,]\s?\d{1,2}){1,2}",
    r"\d{1,3}",
    # Letters that the recognizer takes for digits; they count only before a stop or bracket.
    r"(?:\d[ol|sz]|[l|sz]\d)(?=[.)])",
)
_LABELS = [re.compile(rf"(?P<prefix>{_PREFIX})?[(\[]?(?P<number>{n}){_END}", re.I) for n in _NUMBERS]
_LOOKALIKES = str.maketrans("ol|sz,", "01152.")
_PAIR = re.compile(r"\s*q?\(?(\d{1,3}(?:\.\d{1,2})?)[\s.):\-]*(\(?[a-fఅఆఇఈ]\)?)(?![a-z])[\s.,;]*", re.I)
_PAGE_WORDS = re.compile(r"(?:page|pg|పేజీ)[\s.:\-]*(?:no[\s.:\-]*)?\d+(?:\s*(?:of|/)\s*\d+)?|p\.?t\.?o\.?")


@dataclass(frozen=True)
class Label:
    """A number at the start of a line. `question` is None if the key does not have it."""

    number: str
    question: Question | None
    rest: str
    style: str = ""
    prefixed: bool = False

    @property
    def punctuated(self) -> bool:
        return self.prefixed or bool(self.style) or "." in self.number


def leading_label(text: str, key: Key) -> Label | None:
    if text and "①" <= text[0] <= "⑳":
        text = f"({unicodedata.numeric(text[0]):g}) {text[1:]}"
    unknown = None
    for pattern in _LABELS:
        match = pattern.match(text)
        if match is None:
            continue
        rest, style = text[match.end() :], match["end"].strip()
        if match["end"].endswith(".") and match.end("end") == match.end() and rest[:1].isdigit():
            continue  # A decimal such as 3.14.
        number = normalize(match["number"])
        if pattern is not _LABELS[0]:
            number = number.translate(_LOOKALIKES)
        label = Label(number, key.find(number), rest, style, bool(match["prefix"]))
        if label.question:
            return label
        unknown = label
    return unknown or _named_label(text, key)


def choice_pairs(text: str, key: Key) -> list[Label]:
    """The answers on a line such as `1. B 2) c 3-A`, if it holds nothing else."""
    pairs, position = [], 0
    while match := _PAIR.match(text, position):
        question = key.find(match[1])
        if question is None or question.type != "choice":
            return []
        pairs.append(Label(match[1], question, match[2]))
        position = match.end()
    return pairs if position == len(text) else []


def is_page_number(text: str, box: tuple[float, float, float, float]) -> bool:
    """`box` is the line's left, top, right and bottom, as shares of the page."""
    left, top, _, bottom = box
    at_edge = (bottom < 0.08 or top > 0.92) and left > 0.4
    text = normalize(text)
    return bool(_PAGE_WORDS.fullmatch(text) or (at_edge and re.fullmatch(r"[-( ]*\d{1,2}[-). ]*", text)))


def _named_label(text: str, key: Key) -> Label | None:
    """Keys also number their questions `IV` or `B2`."""
    match = re.match(r"\(?(\w{1,5})([.):])\s*", text)
    question = key.find(match[1]) if match else None
    return Label(match[1], question, text[match.end() :], match[2]) if match and question else None

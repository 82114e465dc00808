"""A key's answer as a list of points: `light [1]; water | moisture [½]`, or `any two of: a; b; c`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from inkgrade.marking.quantities import as_number

_COUNTS = {
    word: count
    for count, words in enumerate(
        (
            "one ఒకటి ఒక",
            "two రెండు",
            "three మూడు",
            "four నాలుగు",
            "five ఐదు అయిదు",
            "six ఆరు",
            "seven ఏడు",
            "eight",
        ),
        1,
    )
    for word in words.split()
}
COUNT = rf"\d\d?|{'|'.join(_COUNTS)}"
_ANY = rf"(?:any|ఏవైనా|ఏవేని|ఏదైనా|ఏదేని)\s+({COUNT})"
# `Any two points lie on a line` is an answer, not a list: the phrase must end in `of` or a colon.
_ANY_FIRST = re.compile(
    rf"{_ANY}(?:[^:;,\n]{{0,30}}:-?|\s+(?:of|from)\b(?: the following| these)?|\s+[-–])\s*", re.I
)
_ANY_LAST = re.compile(rf"[(\[]{_ANY}(?:\s[^()\[\]]{{0,20}})?[)\]]\.?$", re.I)
_WORTH = r"([\d.,½/]{1,5})\s*"
_MARKS_WORD = r"(?:marks?|మార్కులు|మార్కు)"
_OWN_MARKS = re.compile(rf"\[{_WORTH}(?:{_MARKS_WORD}|m)?\]|\({_WORTH}{_MARKS_WORD}\)", re.I)
_ROUND_MARKS = re.compile(rf"\({_WORTH}m?\)(?=\s*(?:[;\n]|\.?$))", re.I)


@dataclass(frozen=True)
class Point:
    """One thing that earns `marks`, in any of its accepted `wordings`."""

    wordings: tuple[str, ...]
    marks: float


def read_points(answer: str, marks: float) -> tuple[Point, ...]:
    """Nothing for an ordinary answer. The points may add up to more than `marks`, which caps them.

    Raises ValueError with the cause.
    """
    wanted = _ANY_FIRST.match(answer) or _ANY_LAST.search(answer)
    if wanted:
        answer = answer[: wanted.start()] + answer[wanted.end() :]
    if points := _priced(answer, marks):
        return points
    if not wanted:
        return ()
    count = as_count(wanted[1])
    separator = r"[;\n]" if re.search(r"[;\n]", answer.strip()) else r",(?!\d)|\s(?:and|or|మరియు|లేదా)\s"
    items = [wordings for item in re.split(separator, answer) if (wordings := _wordings(item))]
    if len(items) < 2:
        return ()
    if not 0 < count <= len(items):
        raise ValueError(f"the answer asks for {count} points but lists {len(items)}; part them with ;")
    return tuple(Point(wordings, marks / count) for wordings in items)


def as_count(word: str) -> int:
    """The value of a match of `COUNT`."""
    return _COUNTS.get(word.casefold()) or int(word)


def _priced(answer: str, marks: float) -> tuple[Point, ...]:
    # Brackets also hold indices, as in `a[1] = b[2]`, and `(1)` a list's numbers: marks end their point.
    found = list(_OWN_MARKS.finditer(answer)) or list(_ROUND_MARKS.finditer(answer))
    spaced = all(answer[: match.start()][-1:].isspace() for match in found)
    if len(found) < 2 or not spaced or answer[found[-1].end() :].strip(" .;\n"):
        return ()
    points, start = [], 0
    for match in found:
        worth, wordings = (
            as_number((match[1] or match[2]).replace(",", ".")),
            _wordings(answer[start : match.start()]),
        )
        if not worth or not wordings:
            return ()
        if worth > marks:
            raise ValueError(f"the point '{wordings[0]}' has more marks than the question's {marks:g}")
        points.append(Point(wordings, float(worth)))
        start = match.end()
    if (total := sum(point.marks for point in points)) < marks:
        raise ValueError(f"the points add up to {total:g}, but the question has {marks:g} marks")
    return tuple(points)


def _wordings(item: str) -> tuple[str, ...]:
    return tuple(filter(None, (wording.strip(" \t\r\n;,.•") for wording in item.split("|"))))

"""Finds the marks that a teacher changed in a marks table, after a spreadsheet has had its way with it."""

from __future__ import annotations

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from inkgrade.marking.key import Key
from inkgrade.marking.teacher import Place, loosely, read_mark
from inkgrade.tables import Row

_WINDOWS_BYTES = {
    ord(c): byte for byte in range(0x80, 0xA0) for c in bytes([byte]).decode("cp1252", "ignore")
}


class Shown(NamedTuple):
    """A row as a run wrote it, by which it is known again. `mark` is the one last seen in it."""

    scan: str
    status: str
    suggested: float
    text: int
    mark: float | None


@dataclass(frozen=True)
class Found:
    """A row of the table and what it was. `shown` is None for one that no run is known to have written."""

    place: Place
    row: Row
    shown: Shown | None
    mark: float | None
    edited: bool


@lru_cache(maxsize=1)
def fingerprint(text: str) -> int:
    """Of letters and digits only, since spreadsheets take quotes, signs and zeros as they please."""
    return zlib.crc32(re.sub(r"[\W_]+", "", text).strip("0").casefold().encode("utf-8", "replace"))


def find_rows(
    rows: Sequence[Row], history: Mapping[Place, Sequence[Shown]], order: Sequence[Place], key: Key
) -> Iterator[Found]:
    """`history` has each row's versions, oldest first: a spreadsheet left open saves an old one.

    `order` is that of the last table written. Raises UsageError for an edit that is bad or cannot be placed.
    """
    rows = [_repaired(row) for row in rows if row["script"] or row["question"] or row["mark"]]
    questions = {label: key.find(label) for label in {row["question"] for row in rows}}
    alike: dict[Place, list[Place]] = defaultdict(list)
    for place in history:
        alike[loosely(place[0]), loosely(place[1])].append(place)
    spelt = [
        (row["script"], q.name if (q := questions[row["question"]]) else row["question"]) for row in rows
    ]
    repeats = Counter(spelt)
    choices = [alike.get((loosely(script), loosely(question)), []) for script, question in spelt]
    unsorted = len(rows) == len(order) and all(
        place in places if places else _resemblance(row, history[place][-1])[0]
        for row, places, place in zip(rows, choices, order, strict=True)
    )
    for number, (row, named, places) in enumerate(zip(rows, spelt, choices, strict=True)):
        places = places or ([order[number]] if unsorted else [])
        if not places:
            yield from _unknown(row, key)
            continue
        versions = {p: max(reversed(history[p]), key=lambda shown: _resemblance(row, shown)) for p in places}
        best = max(_resemblance(row, shown) for shown in versions.values())
        places = [place for place in places if _resemblance(row, versions[place]) == best]
        if named in places and repeats[named] == 1:
            places = [named]
        elif unsorted and order[number] in places:
            places = [order[number]]
        found = [_compare(row, place, versions[place], key) for place in places]
        if len(found) == 1:
            yield found[0]
        elif any(each.edited for each in found):
            meant = " or ".join(f"{script}, question {question}" for script, question in places)
            raise row.error(
                f"this mark could be for {meant}; format the cell as text and type the name in full"
            )


def _repaired(row: Row) -> Row:
    """Excel opens UTF-8 as Windows-1252, and keeps what it made of it when it saves as UTF-8."""
    if "".join(row.cells.values()).isascii():
        return row
    cells = dict(row.cells)
    for column in ("script", "question", "text"):
        with suppress(UnicodeError):
            cells[column] = row[column].translate(_WINDOWS_BYTES).encode("latin-1").decode()
    return replace(row, cells=cells)


def _resemblance(row: Row, shown: Shown) -> tuple[bool, bool, bool]:
    suggested = _number(row["suggested"])
    same = suggested is not None and abs(suggested - shown.suggested) < 0.006
    return fingerprint(row["text"]) == shown.text, row["status"].casefold() == shown.status, same


def _compare(row: Row, place: Place, shown: Shown, key: Key) -> Found:
    untouched = shown.mark is not None and row["mark"] == f"{shown.mark:g}"
    mark = shown.mark if untouched else read_mark(row, None) if row["mark"] else None
    status = row["status"].casefold()
    if mark is None:
        edited = shown.mark is not None and status != "review"
    else:
        edited = mark != shown.mark or status == "teacher" != shown.status
    if edited and mark is not None:
        read_mark(row, key.find(place[1]))
    return Found(place, row, shown, mark, edited)


def _unknown(row: Row, key: Key) -> Iterator[Found]:
    """A row that a teacher added, or one of a table that came without its history, must speak for itself."""
    mark, status = read_mark(row, None) if row["mark"] else None, row["status"].casefold()
    if status in ("auto", "blank"):
        edited = mark is None or abs(mark - (_number(row["suggested"]) or 0.0)) > 0.25
    else:
        edited = mark is not None
    if edited and not row["script"]:
        raise row.error("the script is empty")
    if question := key.question_of(row) if edited else key.find(row["question"]):
        if edited and mark is not None:
            read_mark(row, question)
        yield Found((row["script"], question.name), row, None, mark, edited)


def _number(cell: str) -> float | None:
    with suppress(ValueError):
        return float(cell.replace(",", "."))
    return None

"""Queries of the marks as they stand."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from inkgrade.marking.counting import count_best
from inkgrade.marking.results import Mark, MarkedScript, Status
from inkgrade.reading.results import Point
from inkgrade.station.store import exams, scripts
from inkgrade.station.store.database import NotFoundError, Store

COLUMNS = ("mark", "suggested", "max_marks", "status", "confidence", "text", "reason", "priority")


@dataclass(frozen=True)
class Outline:
    """One line of an answer: a stored page's id, and a polygon in the pixels of that page's input."""

    page: int
    polygon: tuple[Point, ...]


@dataclass(frozen=True)
class Row:
    """One script's answer to one question. `corrected` is that a person retyped or moved it."""

    script: int
    name: str
    mark: Mark
    outlines: tuple[Outline, ...]
    corrected: bool


def get(store: Store, script: int, question: str) -> Row:
    for row in _rows(store, "m.script = ? AND m.question = ?", script, question):
        return row
    raise NotFoundError("There is no such answer")


def of_script(store: Store, script: int) -> list[Row]:
    """In the key's order, and knowing which marks count in the total."""
    key = exams.key(store, scripts.get(store, script).exam)
    found = {row.mark.question: row for row in _rows(store, "m.script = ?", script)}
    rows = [found[each.name] for each in key.questions if each.name in found] if key else []
    counted = count_best(key, (row.mark for row in rows)) if key else ()
    return [replace(row, mark=mark) for row, mark in zip(rows, counted, strict=True)]


def of_question(
    store: Store, exam: int, question: str, status: Status = "review", limit: int = 20, offset: int = 0
) -> list[Row]:
    """Those that teach most come first, so the default is the review queue."""
    condition = (
        "m.exam = ? AND m.question = ? AND status = ? ORDER BY priority DESC, m.script LIMIT ? OFFSET ?"
    )
    return _rows(store, condition, exam, question, status, limit, offset)


def identical(store: Store, script: int, question: str, limit: int = 50) -> list[Row]:
    """The other answers in review that have the same words."""
    own = store.one("SELECT exam, wording FROM marks WHERE script = ? AND question = ?", script, question)
    if own is None or not own["wording"]:
        return []
    condition = (
        "m.exam = ? AND wording = ? AND m.question = ? AND status = 'review' AND m.script != ? LIMIT ?"
    )
    return _rows(store, condition, *own, question, script, limit)


def counts(store: Store, exam: int) -> dict[str, dict[str, int]]:
    """How many answers to each question have each status."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    sql = "SELECT question, status, count(*) FROM marks WHERE exam = ? GROUP BY question, status"
    for question, status, count in store.all(sql, exam):
        found[question][status] = count
    return dict(found)


def results(store: Store, exam: int) -> Iterator[tuple[scripts.Script, MarkedScript]]:
    """Every script with its marks and total. One that has not been marked yet has no marks."""
    key = exams.key(store, exam)
    for script in scripts.listed(store, exam):
        rows = {row["question"]: row for row in store.all("SELECT * FROM marks WHERE script = ?", script.id)}
        own = [_mark(rows[each.name]) for each in key.questions if each.name in rows] if key else []
        yield script, MarkedScript(script.name, count_best(key, own) if key else ())


def transcripts(store: Store, exam: int) -> Iterator[tuple[tuple[Outline, ...], str]]:
    """The writing that a teacher retyped, and what it says: training data."""
    sql = "SELECT regions, text FROM corrections JOIN scripts ON id = script WHERE exam = ? AND typed"
    for regions, text in store.all(sql, exam):
        yield load_outlines(regions), text


def cells(mark: Mark) -> tuple[Any, ...]:
    """The values of `COLUMNS`. SQLite would take a NumPy number for a blob."""
    values = (getattr(mark, column) for column in COLUMNS)
    return tuple(value if value is None or isinstance(value, str) else float(value) for value in values)


def dump_outlines(outlines: Iterable[Outline]) -> str:
    return json.dumps([(each.page, each.polygon) for each in outlines], separators=(",", ":"))


def load_outlines(text: str) -> tuple[Outline, ...]:
    return tuple(Outline(page, tuple((x, y) for x, y in polygon)) for page, polygon in json.loads(text))


def _rows(store: Store, condition: str, *values: Any) -> list[Row]:
    rows = store.all(
        "SELECT m.*, name, coalesce(c.regions, a.regions, '[]') AS regions, c.text IS NOT NULL AS corrected"
        " FROM marks m CROSS JOIN scripts ON id = m.script"
        " LEFT JOIN answers a ON (a.script, a.question) = (m.script, m.question)"
        f" LEFT JOIN corrections c ON (c.script, c.question) = (m.script, m.question) WHERE {condition}",
        *values,
    )
    return [
        Row(row["script"], row["name"], _mark(row), load_outlines(row["regions"]), bool(row["corrected"]))
        for row in rows
    ]


def _mark(row: sqlite3.Row) -> Mark:
    mark = Mark(row["question"], *(row[column] for column in COLUMNS))
    # The row keeps the machine's last word under a teacher's mark, for an undo to show at once.
    return mark.by_teacher(row["mark"]) if mark.status == "teacher" else mark

"""The table of a teacher's marks, and the table of the rows that wait for one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.marking.key import Key, Question, read_marks
from inkgrade.marking.results import Mark
from inkgrade.marking.text import normalize
from inkgrade.tables import Row, format_table, read_table, write_atomically

# A script's name and a question's, as the key spells it.
Place = tuple[str, str]
_QUEUE_COLUMNS = ("order", "script", "question", "suggested", "max_marks", "text", "reason")


def read_marked(path: str | Path, key: Key) -> dict[Place, float]:
    """Raises UsageError with the row and the cause. An empty mark is no mark."""
    marks: dict[Place, float] = {}
    for row in read_table(path, ("script", "question", "mark")):
        if row["mark"] and not key.is_total(row):
            if not row["script"]:
                raise row.error("the script is empty")
            question = key.question_of(row)
            mark = read_mark(row, question)
            if marks.setdefault((row["script"], question.name), mark) != mark:
                raise row.error(f"{row['script']} already has another mark for question {question.name}")
    return marks


def read_mark(row: Row, question: Question | None) -> float:
    mark = read_marks(row, "mark")
    if question and mark > question.marks:
        raise row.error(f"mark {mark:g} is more than the {question.marks:g} of question {question.name}")
    return mark


def write_queue(path: Path, queue: Iterable[tuple[str, Mark]]) -> str:
    """Writes the rows to review, or says why not: a teacher has added a column of marks to the last ones."""
    with suppress(UsageError):
        if any(row["mark"] for row in read_table(path, ("mark",), garbled_ok=True)):
            return f"{path} holds marks, so it is left as it is. Give it as --marked, and then delete it."
    rows = (
        (str(order), script, m.question, f"{m.suggested:.2f}", f"{m.max_marks:g}", m.text, m.reason)
        for order, (script, m) in enumerate(queue, 1)
    )
    write_atomically(path, format_table(_QUEUE_COLUMNS, rows), private=True)
    return ""


def named_as(marks: dict[Place, float], scripts: Iterable[str]) -> dict[Place, float]:
    """Gives the marks for `7` to the script `007`, if no other script or mark could be meant."""
    known, alike = set(scripts), defaultdict(list)
    for script in known:
        alike[loosely(script)].append(script)
    renamed: dict[Place, float] = {}
    for (script, question), mark in sorted(marks.items()):
        meant = [] if script in known else alike[loosely(script)]
        free = len(meant) == 1 and (meant[0], question) not in marks and (meant[0], question) not in renamed
        renamed[meant[0] if free else script, question] = mark
    return renamed


@lru_cache(maxsize=1024)
def loosely(name: str) -> str:
    """What is left of a name once a spreadsheet has taken it for a number, or a person has retyped it."""
    name = normalize(name)
    if number := re.fullmatch(r"(\d+)(?:[.,](\d*))?", name):
        return f"{number[1].lstrip('0')}.{(number[2] or '').rstrip('0')}"
    return name

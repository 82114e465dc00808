"""What a teacher does to answers. Each call is one short transaction, one audit event and one undo.

The marks table shows the change at once; the marker learns from it afterwards.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from inkgrade.errors import UsageError
from inkgrade.marking.key import Question
from inkgrade.marking.results import is_possible_mark
from inkgrade.station.store import audit, exams, scripts
from inkgrade.station.store.database import NotFoundError, Store

_LONGEST_TRANSCRIPT = 20_000
_COLUMNS = {"teacher_marks": ("mark",), "corrections": ("text", "confidence", "regions", "doubt", "typed")}


class Change(NamedTuple):
    """`values` are the columns of a row of `teacher_marks` or `corrections`, or None for no row."""

    table: str
    script: int
    question: str
    values: list[Any] | None


def set_marks(
    store: Store, exam: int, question: str, script_ids: Iterable[int], mark: float | None, *, who: str = ""
) -> None:
    """Gives one mark to one or several answers. None holds them in review."""
    with store.writing():
        asked = _question(store, exam, question)
        if mark is not None and not is_possible_mark(mark, asked.marks):
            raise UsageError(f"A mark for question {asked.name} is a multiple of 0.5 up to {asked.marks:g}")
        changes = [Change("teacher_marks", script, asked.name, [mark]) for script in script_ids]
        apply(store, exam, who, "mark", changes)


def correct(store: Store, exam: int, script: int, question: str, text: str, *, who: str = "") -> None:
    """Replaces a transcript. The answer is marked again, unless the teacher has marked it."""
    if len(text) > _LONGEST_TRANSCRIPT:
        raise UsageError(f"A transcript may have up to {_LONGEST_TRANSCRIPT:,} characters")
    with store.writing():
        name = _question(store, exam, question).name
        _, _, regions = _writing(store, script, name)
        values = [" ".join(text.split()), 1.0, regions, "", True]
        apply(store, exam, who, "correct", [Change("corrections", script, name, values)])


def move(
    store: Store, exam: int, script: int, question: str, to: str, *, swap: bool = False, who: str = ""
) -> None:
    """Adds an answer's writing to that of the question `to`, or swaps the two.

    A teacher's marks for either were for other writing, so they are taken back.
    """
    with store.writing():
        source, target = (_question(store, exam, name).name for name in (question, to))
        if source == target:
            raise UsageError("Choose another question to move the answer to")
        moved, there = (_writing(store, script, name) for name in (source, target))
        left = there if swap else ["", 0.0, "[]"]
        if not swap and there[0]:
            regions = json.dumps(json.loads(there[2]) + json.loads(moved[2]))
            moved = [f"{there[0]} {moved[0]}".strip(), min(there[1], moved[1]), regions]
        changes = []
        for name, writing in ((target, moved), (source, left)):
            doubt = "" if writing[0] else "the teacher moved its writing to another question"
            changes.append(Change("corrections", script, name, [*writing, doubt, False]))
            changes.append(Change("teacher_marks", script, name, None))
        apply(store, exam, who, "move", changes)


def undo(store: Store, exam: int, *, who: str = "") -> list[tuple[int, str]]:
    """Takes back this person's latest action, and returns its scripts and questions: none if there is none.

    What someone else has changed since is left as it is.
    """
    with store.writing():
        sql = "SELECT id, details FROM audit WHERE exam = ? AND who = ? AND undoable ORDER BY id DESC LIMIT 1"
        if (event := store.one(sql, exam, who)) is None:
            return []
        store.run("UPDATE audit SET undoable = 0 WHERE id = ?", event["id"])
        key, changes = exams.key(store, exam), []
        for table, script, question, after, before in json.loads(event["details"])["changes"]:
            name = asked.name if key and (asked := key.find(question)) else None
            if not name or not store.one("SELECT 1 FROM scripts WHERE id = ?", script):
                continue
            if table == "teacher_marks" and before and (before[0] or 0) > _question(store, exam, name).marks:
                before = [None]
            if stored(store, table, script, name) == after:
                changes.append(Change(table, script, name, before))
        apply(store, exam, who, "undo", changes, undoable=False)
        return list(dict.fromkeys((change.script, change.question) for change in changes))


def stored(store: Store, table: str, script: int, question: str) -> list[Any] | None:
    sql = f"SELECT {', '.join(_COLUMNS[table])} FROM {table} WHERE script = ? AND question = ?"
    row = store.one(sql, script, question)
    return None if row is None else list(row)


def apply(
    store: Store, exam: int, who: str, action: str, changes: Sequence[Change], *, undoable: bool = True
) -> None:
    """The one way in which a person's work is written. The values are taken as checked."""
    with store.writing():
        exams.require_open(store, exam)
        done = []
        for change in changes:
            if scripts.get(store, change.script).exam != exam:
                raise NotFoundError("That script belongs to another exam")
            if (before := stored(store, *change[:3])) != change.values:
                _write(store, change)
                done.append([*change, before])
        if done:
            event = audit.record(store, exam, who, action, changes=done)
            store.run("UPDATE audit SET undoable = ? WHERE id = ?", undoable, event)
            exams.revise(store, exam, changes[0].question)


def show(store: Store, script: int) -> None:
    """Lays the teacher's marks over a script's rows in the marks table."""
    sql = "SELECT question, mark FROM teacher_marks WHERE script = ?"
    for question, mark in store.all(sql, script):
        _show(store, script, question, mark)


def _write(store: Store, change: Change) -> None:
    table, script, question, values = change
    place = "WHERE script = ? AND question = ?"
    store.run(f"DELETE FROM {table} {place}", script, question)
    if values is not None:
        store.insert(
            table, script=script, question=question, **dict(zip(_COLUMNS[table], values, strict=True))
        )
    if table == "teacher_marks":
        _show(store, script, question, values[0] if values else None)
        if values is None and store.one(f"SELECT 1 FROM answers {place} AND entry = ''", script, question):
            scripts.mark_again(store, script)  # It was marked on another station, so no learner knows it.
        return
    scripts.mark_again(store, script)
    if values is not None:
        store.run(f"UPDATE marks SET text = ?, wording = '' {place}", values[0], script, question)
    store.run(
        f"UPDATE marks SET mark = NULL, status = 'review' {place} AND status != 'teacher'", script, question
    )


def _show(store: Store, script: int, question: str, mark: float | None) -> None:
    sql = "UPDATE marks SET mark = ?, status = ? WHERE script = ? AND question = ?"
    store.run(sql, mark, "review" if mark is None else "teacher", script, question)


def _question(store: Store, exam: int, name: str) -> Question:
    key = exams.key(store, exam)
    if key is None or (question := key.find(name)) is None:
        raise NotFoundError(f"Question {name} is not in the key")
    return question


def _writing(store: Store, script: int, question: str) -> list[Any]:
    """An answer's text, confidence and regions, after any correction."""
    for table in ("corrections", "answers"):
        sql = f"SELECT text, confidence, regions FROM {table} WHERE script = ? AND question = ?"
        if row := store.one(sql, script, question):
            return list(row)
    raise NotFoundError("There is no such answer")

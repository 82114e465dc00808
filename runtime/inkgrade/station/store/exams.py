"""Exams and their keys."""

from __future__ import annotations

import math
import sqlite3
import tempfile
import uuid
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inkgrade.errors import UsageError
from inkgrade.station.store import audit, scans
from inkgrade.station.store.database import NotFoundError, Store

if TYPE_CHECKING:
    from inkgrade.marking.key import Key

_MARKING_OPTIONS = {"scorer", "caution", "blind"}
_OPTIONS = {"name", "practice", "anonymous", "released", *_MARKING_OPTIONS}


@dataclass(frozen=True)
class Exam:
    """Students may see reasons once it is `released`. Nothing changes its marks once it is `finalised`."""

    id: int
    uid: str
    name: str
    created: str
    practice: bool
    anonymous: bool
    released: bool
    finalised: bool
    scorer: str
    caution: float
    blind: bool
    revision: int
    learnt: int
    focus: str

    @property
    def hides_names(self) -> bool:
        return self.anonymous and not self.finalised


@dataclass(frozen=True)
class Progress:
    """`pending` scripts await marking, `waiting` pages a person, and suggestions lag while `learning`."""

    scripts: int
    pending: int
    waiting: int
    learning: bool


def create(store: Store, name: str, *, who: str = "", uid: str = "", **options: Any) -> Exam:
    """`options` are those of `update`."""
    with store.writing():
        exam = store.insert("exams", uid=uid or uuid.uuid4().hex, name="", created=audit.now())
        audit.record(store, exam, who, "create exam")
        return update(store, exam, who=who, name=name, **options)


def get(store: Store, exam: int) -> Exam:
    if row := store.one("SELECT * FROM exams WHERE id = ?", exam):
        return _exam(row)
    raise NotFoundError("There is no such exam")


def listed(store: Store) -> list[Exam]:
    """Newest first."""
    return [_exam(row) for row in store.all("SELECT * FROM exams ORDER BY id DESC")]


def update(store: Store, exam: int, *, who: str = "", **options: Any) -> Exam:
    """Sets any of `name`, `practice`, `anonymous`, `released`, `scorer`, `caution` and `blind`."""
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"an exam has no option {', '.join(unknown)}")
    if not options.get("name", "kept").strip():
        raise UsageError("The exam needs a name")
    if not 0 <= options.get("caution", 1) < math.inf:
        raise UsageError(f"The caution must be a number from 0 upwards, but is {options['caution']}")
    with store.writing():
        old = get(store, exam)
        changed = {name: value for name, value in options.items() if value != getattr(old, name)}
        if changed.keys() & _MARKING_OPTIONS:
            require_open(store, exam)
            _mark_again(store, exam)
        for name, value in changed.items():
            store.run(f"UPDATE exams SET {name} = ? WHERE id = ?", value, exam)
        if changed:
            audit.record(store, exam, who, "change exam", **changed)
        return get(store, exam)


@lru_cache(maxsize=16)
def parse_key(name: str, content: bytes) -> Key:
    """Of a CSV or XLSX file's bytes. Raises UsageError with the row and the cause."""
    from inkgrade.marking.key import Key

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "key.xlsx" if name.lower().endswith(".xlsx") else "key.csv")
        path.write_bytes(content)
        try:
            return Key.read(path)
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), name)) from error


def key_file(store: Store, exam: int) -> tuple[str, bytes] | None:
    """The key's name and bytes, as they were given."""
    row = store.one("SELECT name, content FROM keys WHERE exam = ?", exam)
    return None if row is None else (row["name"], row["content"])


def key(store: Store, exam: int) -> Key | None:
    stored = key_file(store, exam)
    return None if stored is None else parse_key(*stored)


def set_key(
    store: Store, exam: int, name: str, content: bytes, *, who: str = "", checked: bool = False
) -> Key:
    """Every script is marked again, from its stored readings. A teacher's marks never change.

    Raises UsageError for a bad key, or, unless the caller has `checked` this, for one that gives a
    question fewer marks than the teacher has.
    """
    new = parse_key(name, content)
    with store.writing():
        old = key(store, exam)
        if old is None or old.questions != new.questions:
            require_open(store, exam)
            _follow_key(store, exam, new)
            if not checked:
                _check_teacher_marks(store, exam, new)
            _mark_again(store, exam)
            audit.record(store, exam, who, "set key", name=name, questions=len(new.questions))
        if key_file(store, exam) != (name, content):
            store.run("INSERT OR REPLACE INTO keys VALUES (?, ?, ?)", exam, name, content)
    return new


def progress(store: Store, exam: int) -> Progress:
    scripts = "SELECT count(*) FROM scripts WHERE exam = ? AND NOT retired"
    with store.snapshot():
        found = get(store, exam)
        return Progress(
            store.value(scripts, exam),
            store.value(f"{scripts} AND edition != marked", exam),
            store.value(
                "SELECT count(*) FROM pages WHERE script IS NULL AND exam = ? AND NOT discarded", exam
            ),
            found.learnt != found.revision,
        )


def finalise(store: Store, exam: int, *, who: str = "") -> None:
    """Freezes the marks. Raises UsageError if there are none, or any is unmarked, unplaced or in review."""
    with store.writing():
        state = progress(store, exam)
        if not (state.scripts or state.waiting):
            raise UsageError("This exam has no scripts yet.")
        review = store.value("SELECT count(*) FROM marks WHERE exam = ? AND status = 'review'", exam)
        if state.waiting or review:
            raise UsageError(f"First settle what is left: {review} to review, {state.waiting} to place")
        if state.pending or state.learning:
            raise UsageError("The marks are still being worked out; try again in a moment")
        if store.run("UPDATE exams SET finalised = 1 WHERE id = ? AND NOT finalised", exam):
            audit.record(store, exam, who, "finalise")


def reopen(store: Store, exam: int, *, who: str = "") -> None:
    with store.writing():
        if store.run("UPDATE exams SET finalised = 0 WHERE id = ? AND finalised", exam):
            audit.record(store, exam, who, "reopen")


def delete(store: Store, exam: int, *, who: str = "") -> None:
    """Erases the exam, with every scan and reading that no other exam uses."""
    with store.writing():
        name = get(store, exam).name
        used = [row[0] for row in store.all("SELECT DISTINCT scan FROM pages WHERE exam = ?", exam)]
        store.run("DELETE FROM exams WHERE id = ?", exam)
        scans.drop_unused(store, used)
        audit.record(store, None, who, "delete exam", name=name)
    store.shrink()


def require_open(store: Store, exam: int) -> Exam:
    """Call it inside the transaction that would change a mark."""
    if (found := get(store, exam)).finalised:
        raise UsageError(f"The exam '{found.name}' is finalised; reopen it to change it")
    return found


def revise(store: Store, exam: int, question: str = "") -> None:
    """Tells the marker that there is something to learn, about `question` first."""
    sql = "UPDATE exams SET revision = revision + 1, focus = coalesce(nullif(?, ''), focus) WHERE id = ?"
    store.run(sql, question, exam)


def _mark_again(store: Store, exam: int) -> None:
    store.run("UPDATE scripts SET edition = edition + 1 WHERE exam = ?", exam)


def _follow_key(store: Store, exam: int, new: Key) -> None:
    """Respells what a person did. What was for a question that has gone is kept, in case it comes back."""
    own = "script IN (SELECT id FROM scripts WHERE exam = ?)"
    for table in ("teacher_marks", "corrections", "answers", "marks"):
        for (name,) in store.all(f"SELECT DISTINCT question FROM {table} WHERE {own}", exam):
            if (asked := new.find(name)) and asked.name != name:
                sql = f"UPDATE OR REPLACE {table} SET question = ? WHERE question = ? AND {own}"
                store.run(sql, asked.name, name, exam)
            elif not asked and table in ("answers", "marks"):
                store.run(f"DELETE FROM {table} WHERE question = ? AND {own}", name, exam)


def _check_teacher_marks(store: Store, exam: int, new: Key) -> None:
    for question, given, script in store.all(
        "SELECT question, max(mark), name FROM teacher_marks JOIN scripts ON id = script"
        " WHERE exam = ? AND NOT retired GROUP BY question",
        exam,
    ):
        if given and (asked := new.find(question)) and given > asked.marks:
            raise UsageError(
                f"The teacher gave {script} {given:g} for question {question}, which now has only "
                f"{asked.marks:g}; correct that mark or the key"
            )


def _exam(row: sqlite3.Row) -> Exam:
    values: dict[str, Any] = {
        each.name: bool(row[each.name]) if each.type == "bool" else row[each.name] for each in fields(Exam)
    }
    return Exam(**values)

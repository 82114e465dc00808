"""Scripts, and the students who wrote them."""

from __future__ import annotations

import sqlite3
import uuid
from collections.abc import Iterable
from dataclasses import dataclass

from inkgrade.errors import UsageError
from inkgrade.station.store import audit, exams
from inkgrade.station.store.database import NotFoundError, Store

_SCRIPTS = (
    "SELECT scripts.*, roll, students.name AS student_name, email"
    " FROM scripts LEFT JOIN students ON students.id = student"
)


@dataclass(frozen=True)
class Student:
    roll: str
    name: str = ""
    email: str = ""


@dataclass(frozen=True)
class Script:
    """`pending` is that its marks are missing or out of date, and `error` names unreadable pages."""

    id: int
    exam: int
    uid: str
    name: str
    created: str
    student: Student | None
    confirmed: bool
    incomplete: bool
    pages: int
    pending: bool
    error: str


def create(store: Store, exam: int, name: str, *, uid: str = "", who: str = "") -> Script:
    """A name that is taken gets a number, so that two students never merge.

    Give it its pages in the same transaction. A `uid` is unique in its exam and names it on other stations.
    """
    with store.writing():
        exams.require_open(store, exam)
        name = free_name(store, exam, name)
        script = store.insert(
            "scripts", exam=exam, uid=uid or uuid.uuid4().hex, name=name, created=audit.now()
        )
        audit.record(store, exam, who, "add script", script=script, name=name)
        return get(store, script)


def free_name(store: Store, exam: int, name: str) -> str:
    free, copies = name, 1
    while named(store, exam, free):
        copies += 1
        free = f"{name} ({copies})"
    return free


def get(store: Store, script: int) -> Script:
    if row := store.one(f"{_SCRIPTS} WHERE scripts.id = ?", script):
        return _script(row)
    raise NotFoundError("There is no such script")


def named(store: Store, exam: int, name: str) -> Script | None:
    row = store.one(f"{_SCRIPTS} WHERE scripts.exam = ? AND scripts.name = ? AND NOT retired", exam, name)
    return None if row is None else _script(row)


def with_uid(store: Store, exam: int, uid: str) -> Script | None:
    row = store.one(f"{_SCRIPTS} WHERE scripts.exam = ? AND uid = ?", exam, uid)
    return None if row is None else _script(row)


def listed(store: Store, exam: int, limit: int = -1, offset: int = 0) -> list[Script]:
    """In the order in which they came."""
    sql = f"{_SCRIPTS} WHERE scripts.exam = ? AND NOT retired ORDER BY scripts.id LIMIT ? OFFSET ?"
    return [_script(row) for row in store.all(sql, exam, limit, offset)]


def set_incomplete(store: Store, script: int, incomplete: bool) -> None:
    """No answer of an incomplete script is taken for blank."""
    with store.writing():
        if (old := get(store, script)).incomplete != incomplete:
            exams.require_open(store, old.exam)
            store.run("UPDATE scripts SET incomplete = ? WHERE id = ?", incomplete, script)
            mark_again(store, script)


def mark_again(store: Store, script: int) -> None:
    sql = "UPDATE scripts SET edition = edition + 1, pages = (SELECT count(*) FROM pages WHERE script = ?)"
    store.run(f"{sql} WHERE id = ?", script, script)


def remove(store: Store, script: int, *, who: str = "") -> None:
    """Its marks go, and its pages wait in the queue."""
    with store.writing():
        old = get(store, script)
        exams.require_open(store, old.exam)
        store.run("UPDATE pages SET waiting = 'its script was removed' WHERE script = ?", script)
        store.run("DELETE FROM scripts WHERE id = ?", script)
        exams.revise(store, old.exam)
        audit.record(store, old.exam, who, "remove script", script=script, name=old.name)


def roster(store: Store, exam: int) -> list[Student]:
    rows = store.all("SELECT roll, name, email FROM students WHERE exam = ? ORDER BY id", exam)
    return [Student(*row) for row in rows]


def enrol(store: Store, exam: int, students: Iterable[Student], *, who: str = "") -> None:
    """Adds to the roster, or corrects the students whose roll numbers are on it."""
    with store.writing():
        rows = [(exams.get(store, exam).id, each.roll, each.name, each.email) for each in students]
        store.run_many(
            "INSERT INTO students (exam, roll, name, email) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (exam, roll) DO UPDATE SET name = excluded.name, email = excluded.email",
            rows,
        )
        audit.record(store, exam, who, "enrol", students=len(rows))


def set_student(
    store: Store, script: int, roll: str | None, *, confirmed: bool = True, who: str = ""
) -> None:
    """Raises UsageError if the student is not on the roster, or is confirmed for another script."""
    with store.writing():
        exam = exams.require_open(store, get(store, script).exam).id
        student = store.value("SELECT id FROM students WHERE exam = ? AND roll = ?", exam, roll)
        if roll is not None and student is None:
            raise UsageError(f"{roll} is not on the roster")
        others = "SELECT name FROM scripts WHERE student = ? AND confirmed AND NOT retired AND id != ?"
        if confirmed and (other := store.value(others, student, script)):
            raise UsageError(f"{roll} already has the script {other}")
        confirmed = confirmed and student is not None
        store.run("UPDATE scripts SET student = ?, confirmed = ? WHERE id = ?", student, confirmed, script)
        audit.record(store, exam, who, "set student", script=script, roll=roll, confirmed=confirmed)


def _script(row: sqlite3.Row) -> Script:
    return Script(
        row["id"],
        row["exam"],
        row["uid"],
        row["name"],
        row["created"],
        None if row["roll"] is None else Student(row["roll"], row["student_name"], row["email"]),
        bool(row["confirmed"]),
        bool(row["incomplete"]),
        row["pages"],
        row["edition"] != row["marked"],
        row["error"],
    )

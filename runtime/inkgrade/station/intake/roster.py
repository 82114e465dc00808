"""Reads a class list."""

from __future__ import annotations

import re
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.station.store.scripts import Student
from inkgrade.tables import RETYPE, read_table

# It has to fit in the QR code.
_LONGEST_ROLL = 40


def read_roster(path: str | Path) -> list[Student]:
    """Columns `roll` and, optionally, `name` and `email`. Raises UsageError with the row and the cause."""
    students: dict[str, tuple[Student, int]] = {}
    for row in read_table(path, ("roll",)):
        name = _tidy(row["name"] or f"{row['first_name']} {row['last_name']}")
        roll = _tidy(row["roll"])
        if not any(map(str.isalnum, roll + name)):
            continue
        if not any(map(str.isalnum, roll)):
            raise row.error(f"{name} has no roll number")
        if not name and re.match(r"(?i)(?:grand )?total\b|మొత్తం", roll):
            continue
        if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", roll):
            raise row.error(f"the spreadsheet shortened a roll number to {roll}; format the column as text")
        if len(roll.encode()) > _LONGEST_ROLL:
            raise row.error(f"the roll number is longer than {_LONGEST_ROLL} characters")
        if lost := re.search(r"\?{3,}|\ufffd+", roll + name):
            raise row.error(f"'{lost[0]}' is text that was lost when the file was saved; {RETYPE}")
        student = Student(re.sub(r"^'(?=\d)|(?<=^\d)\.0$|(?<=\d\d)\.0$", "", roll), name, row["email"])
        first, number = students.setdefault(student.roll.casefold(), (student, row.number))
        if first != student:
            raise row.error(f"roll number {student.roll} is already in row {number}")
    if not students:
        raise UsageError(f"{path}: the roster has no students")
    return [student for student, _ in students.values()]


def _tidy(cell: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", cell).split())

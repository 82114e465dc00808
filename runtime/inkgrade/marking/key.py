"""The teacher's key."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.marking.options import as_option
from inkgrade.marking.points import Point, read_points
from inkgrade.marking.quantities import as_number
from inkgrade.marking.text import normalize
from inkgrade.tables import Row, read_table

TYPES = ("text", "choice", "number", "manual")


@dataclass(frozen=True)
class Question:
    """`name` is spelt as in the key, and `type` is one of `TYPES`.

    Each of `points` that an answer makes earns its own marks, up to `marks`; "any two of" is points worth
    half each. `answers` then holds the points joined as one text, beside any other accepted answers.
    """

    name: str
    answers: tuple[str, ...]
    marks: float
    type: str = "text"
    prompt: str = ""
    points: tuple[Point, ...] = ()


class Key:
    def __init__(self, questions: Iterable[Question]) -> None:
        self.questions = tuple(questions)
        self._by_label = {canonical_label(question.name): question for question in self.questions}

    @classmethod
    def read(cls, path: str | Path) -> Key:
        """Raises UsageError with the row and the cause."""
        groups: dict[str, list[Row]] = {}
        for row in read_table(path, ("question", "answer", "marks")):
            if label := canonical_label(row["question"]):
                groups.setdefault(label, []).append(row)
            elif any(row.cells.values()):
                raise row.error("the question is empty")
        if not groups:
            raise UsageError(f"{path}: the key has no questions")
        return cls(map(_question, groups.values()))

    def find(self, label: str) -> Question | None:
        return self._by_label.get(canonical_label(label))

    def question_of(self, row: Row) -> Question:
        """The question that a row of another table names."""
        question = self.find(row["question"])
        if question is None:
            raise row.error(f"question '{row['question']}' is not in the key")
        return question


def canonical_label(label: str) -> str:
    """`Q3.`, `03` and `3)` are one label, as are `4(a)` and `4a`; `12.1` and `12.10` are two."""
    label = re.sub(r"^(?:question|q|ప్రశ్న|ప్ర)[\s.]*(?:no[\s.]*)?(?=\d)", "", normalize(label))
    return ".".join(re.findall(r"\d+|[^\d\s.():\-]+", re.sub(r"^0+(?=\d)", "", label)))


def read_marks(row: Row, column: str) -> float:
    value = as_number(row[column])
    if value is None or value < 0 or (2 * value).denominator != 1:
        raise row.error(f"{column} must be a multiple of 0.5 and not negative, but is '{row[column]}'")
    return float(value)


def _question(rows: list[Row]) -> Question:
    first = rows[0]
    marks = read_marks(first, "marks")
    if not marks:
        raise first.error("marks must be more than 0")
    stated = next((row["type"].casefold() for row in rows if row["type"]), "")
    for row in rows:
        if row["type"].casefold() not in ("", *TYPES):
            raise row.error(f"type '{row['type']}' is not one of {', '.join(TYPES)}")
        if row["type"].casefold() not in ("", stated):
            raise row.error(f"question {first['question']} already has the type {stated}")
        if row["marks"] and read_marks(row, "marks") != marks:
            raise row.error(f"question {first['question']} has {marks:g} marks in row {first.number}")
        if not row["answer"] and stated != "manual":
            raise row.error("the answer is empty; give one, or set the type to manual")
        if stated == "number" and not any(character.isdigit() for character in row["answer"]):
            raise row.error(f"the type is number, but the answer '{row['answer']}' has none")
    answers, points = _answers(rows, marks)
    prompt = next((row["prompt"] for row in rows if row["prompt"]), "")
    return Question(first["question"], answers, marks, stated or _infer_type(answers), prompt, points)


def _answers(rows: list[Row], marks: float) -> tuple[tuple[str, ...], tuple[Point, ...]]:
    answers: list[str] = []
    points: tuple[Point, ...] = ()
    for row in rows:
        try:
            listed = read_points(row["answer"], marks)
        except ValueError as error:
            raise row.error(str(error)) from error
        if listed and points:
            raise row.error(f"question {row['question']} already has a list of points; join the two")
        points = points or listed
        answers.append("; ".join(point.wordings[0] for point in listed) or row["answer"])
    return tuple(filter(None, answers)), points


def _infer_type(answers: tuple[str, ...]) -> str:
    if all(as_number(answer) is not None for answer in answers):
        return "number"
    return "choice" if all(map(as_option, answers)) else "text"

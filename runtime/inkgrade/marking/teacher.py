"""Marks that a teacher gave: they stand, and they steer the suggestions for other scripts."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from inkgrade.marking.key import Key, read_marks
from inkgrade.marking.results import Mark
from inkgrade.tables import Row, read_table

# How many of the teacher's marks weigh as much as the scorer's own estimate, and the most they can weigh.
_OWN_WEIGHT = 3
_MOST_PULL = 0.6


class TeacherMarks:
    def __init__(self, key: Key) -> None:
        self._key = key
        self.carried: set[str] = set()
        self._marks: dict[str, dict[str, float]] = {}

    @property
    def scripts(self) -> set[str]:
        return {script for marks in self._marks.values() for script in marks}

    def read(self, path: str | Path) -> None:
        for row in read_table(path, ("script", "question", "mark")):
            if row["mark"]:
                self._add(row)

    def carry_over(self, table: Path) -> None:
        """Keep the teacher's marks in an earlier marks table, unless newer ones were given."""
        for row in read_table(table, ("script", "question", "mark", "status")):
            question = self._key.find(row["question"])
            kept = row["status"] == "teacher" and row["mark"]
            if kept and question and row["script"] not in self._marks.get(question.name, {}):
                self.carried.add(row["script"])
                self._add(row)

    def apply(self, script: str, mark: Mark) -> Mark:
        given = self._marks.get(mark.question, {})
        if script in given:
            return replace(
                mark, mark=given[script], status="teacher", confidence=1.0, reason="the teacher's mark"
            )
        if mark.status != "review" or not given:
            return mark
        # Teachers are stricter on some questions than on others, which the key cannot show.
        pull = min(len(given) / (len(given) + _OWN_WEIGHT), _MOST_PULL)
        usual = sum(given.values()) / len(given)
        return replace(mark, suggested=(1 - pull) * mark.suggested + pull * usual)

    def _add(self, row: Row) -> None:
        question = self._key.question_of(row)
        mark = read_marks(row, "mark")
        if not row["script"]:
            raise row.error("the script is empty")
        if mark > question.marks:
            raise row.error(f"mark {mark:g} is more than the {question.marks:g} of question {question.name}")
        if self._marks.setdefault(question.name, {}).setdefault(row["script"], mark) != mark:
            raise row.error(f"{row['script']} already has another mark for question {question.name}")

"""An exam's answers and a teacher's marks in, every script's marks out."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import replace

from inkgrade.errors import UsageError
from inkgrade.marking.key import Key, Question
from inkgrade.marking.learning.entry import Entry
from inkgrade.marking.learning.forecast import Forecast
from inkgrade.marking.learning.lessons import Answers, Lessons
from inkgrade.marking.results import Answer, Mark, is_possible_mark
from inkgrade.marking.scorer import Scored

# The chance that the teacher would disagree which a learnt mark may carry, at a caution of 1.
_RISK = 0.1
_FEWEST_FOR_STANDING = 5


class Learner:
    """The marks depend on what was added and taught, never on the order. Not for two threads at once.

    Work is put off until a mark is asked for, and a new mark of the teacher's refits only its own question.
    `caution` is the scorer's setting. `blind` keeps a student's
    other answers out of the suggestions; they are always kept out of the marks.
    """

    def __init__(self, key: Key, *, caution: float = 1.0, blind: bool = False) -> None:
        self.settings = caution, blind
        self._questions = {question.name: question for question in key.questions}
        self._sure, self._blind = 1 - _RISK / caution if caution > _RISK else 0.0, blind
        self._entries: dict[str, dict[str, Entry]] = {name: {} for name in self._questions}
        self._given: dict[str, dict[str, float]] = {name: {} for name in self._questions}
        self._held: set[tuple[str, str]] = set()
        self._standing: dict[str, float] = {}
        self._answers: dict[str, Answers] = {}
        self._lessons: dict[str, Lessons] = {}
        self._forecast: Forecast | None = None

    @property
    def taught(self) -> bool:
        return any(self._given.values())

    @property
    def absent(self) -> list[str]:
        """The scripts that have a teacher's mark and were never added."""
        return sorted(
            {s for name, given in self._given.items() for s in given if s not in self._entries[name]}
        )

    def is_untaught_with(self, scripts: Iterable[str]) -> bool:
        """Whether it has every answer of these scripts and no others, and nothing from the teacher."""
        names = set(scripts)
        return (
            not self.taught and not self._held and all(own.keys() == names for own in self._entries.values())
        )

    def add(self, script: str, answers: Mapping[str, Answer], scored: Iterable[Scored]) -> None:
        """Adds or replaces a script: its answers by question, and what the scorer made of them."""
        named = ((each.mark.question, each) for each in scored)
        self.put(
            script, [Entry.of(self._questions[q], answers.get(q, Answer("")), each) for q, each in named]
        )

    def put(self, script: str, entries: Iterable[Entry]) -> None:
        """Like `add`, from entries that were kept."""
        for each in entries:
            name = each.scored.question
            self._entries[name][script] = each
            self._changed(name, answers=True)
        closed = [
            entry.share
            for name, question in self._questions.items()
            if question.type in ("choice", "number") and (entry := self._entries[name].get(script))
            if entry.wording
        ]
        self._standing.pop(script, None)
        self._lessons.clear()
        if len(closed) >= _FEWEST_FOR_STANDING and not self._blind:
            self._standing[script] = sum(closed) / len(closed)

    def remove(self, script: str) -> None:
        """Forgets a script and the teacher's marks for it."""
        self._standing.pop(script, None)
        for name in self._questions:
            self._entries[name].pop(script, None)
            self.teach(script, name, None)
            self._changed(name, answers=True)

    def teach(self, script: str, question: str, mark: float | None) -> None:
        """Sets the teacher's mark. None takes it back, and releases a held row."""
        most = self._questions[question].marks
        if mark is None:
            self._given[question].pop(script, None)
        elif is_possible_mark(mark, most):
            self._given[question][script] = float(mark)
        else:
            raise UsageError(
                f"{script}, question {question}: {mark:g} is not a multiple of 0.5 up to {most:g}"
            )
        self._held.discard((script, question))
        self._changed(question)

    def hold(self, script: str, question: str) -> None:
        """Keeps a row in review until the teacher marks it."""
        self.teach(script, question, None)
        self._held.add((script, question))

    def mark(self, script: str, question: str) -> Mark:
        entry = self._entries[question][script]
        if (given := self._given[question].get(script)) is not None:
            return entry.scored.by_teacher(given)
        lessons = self._lessons_of(self._questions[question])
        index = lessons.answers.index.get(entry.wording)
        precedent = None if index is None else lessons.precedents.get(index)
        mark = (precedent and precedent.apply(entry)) or self._adjusted(script, entry, lessons)
        if (script, question) in self._held:
            reason = f"the teacher cleared this mark; {mark.reason}"
            mark = replace(mark, mark=None, status="review", reason=reason)
        if mark.status != "review" or index is None:
            return mark
        # Only one of several identical answers has anything to teach.
        teaches = lessons.answers.examples[index] == script
        return replace(mark, priority=round(float(lessons.priorities[index]), 6)) if teaches else mark

    def marks(self, script: str) -> tuple[Mark, ...]:
        """In the key's order."""
        return tuple(self.mark(script, name) for name, entries in self._entries.items() if script in entries)

    def queue(self, question: str | None = None, limit: int | None = None) -> list[tuple[str, Mark]]:
        """The scripts and rows to review, of one question or of all, with what teaches most first."""
        rows: list[tuple[str, Mark]] = []
        for name in self._questions if question is None else [question]:
            found = 0
            for script in self._in_teaching_order(name):
                if limit is not None and found >= limit:
                    break
                if (mark := self.mark(script, name)).status == "review":
                    rows.append((script, mark))
                    found += 1
        return heapq.nsmallest(len(rows) if limit is None else limit, rows, key=lambda row: -row[1].priority)

    def _in_teaching_order(self, name: str) -> list[str]:
        lessons = self._lessons_of(self._questions[name])
        first = [lessons.answers.examples[index] for index in (-lessons.priorities).argsort(kind="stable")]
        return first + lessons.answers.others

    def _adjusted(self, script: str, entry: Entry, lessons: Lessons) -> Mark:
        if not self.taught:
            return entry.scored
        if self._forecast is None:
            taught = [self._lessons_of(q) for q in self._questions.values() if self._given[q.name]]
            self._forecast = Forecast(taught, self._standing, self._sure)
        return self._forecast.mark(script, entry, lessons)

    def _lessons_of(self, question: Question) -> Lessons:
        name = question.name
        if name not in self._answers:
            self._answers[name] = Answers(self._entries[name])
        if name not in self._lessons:
            self._lessons[name] = Lessons(question, self._answers[name], self._given[name], self._standing)
        return self._lessons[name]

    def _changed(self, question: str, answers: bool = False) -> None:
        self._forecast = None
        self._lessons.pop(question, None)
        if answers:
            self._answers.pop(question, None)

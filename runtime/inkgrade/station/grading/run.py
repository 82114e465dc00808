"""One run of `grade`. Every step can be done again, so the same command resumes after any interruption."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from inkgrade.errors import ScanError, UsageError
from inkgrade.marking.grader import Grader
from inkgrade.marking.results import MarkedScript
from inkgrade.marking.scripts import Script
from inkgrade.station.grading import registering
from inkgrade.station.grading.folder import OutputFolder, Saved
from inkgrade.station.store import answers, exams, scripts
from inkgrade.station.store.learning import ExamLearner
from inkgrade.station.store.marker import Marker


class Run:
    """Raises UsageError at once for a bad `marked` file or a bad edit. Then `register`, `mark` and `save`."""

    def __init__(
        self, marker: Marker, exam: int, grader: Grader, given: Sequence[Script], marked: Path | None = None
    ) -> None:
        self._marker, self._store, self._exam = marker, marker.store, exam
        self._grader, self._given = grader, given
        self._registered: list[registering.Registered] = []
        self._loaded: dict[int, tuple[str, int]] = {}
        self.folder = OutputFolder(self._store, exam, grader.key, given, marked)

    def register(self) -> Iterator[registering.Registered]:
        self._marker.check(exams.get(self._store, self._exam))
        for script in self._given:
            self._registered.append(registering.register(self._store, self._exam, script))
            yield self._registered[-1]
        registering.note_incomplete(self._store, self._registered)

    def pending(self) -> list[int]:
        """The scripts that have still to be marked. A change in the web app can add to them."""
        sql = "SELECT id FROM scripts WHERE exam = ? AND edition != marked AND NOT retired"
        exams.require_open(self._store, self._exam)
        self._require_own_key()
        waiting = {row["id"] for row in self._store.all(sql, self._exam)}
        return [each.id for each in self._registered if each.id is not None and each.id in waiting]

    def save(self) -> Saved:
        """Learns from the teacher's marks and writes the tables."""
        store = self._store
        with store.snapshot():
            self._require_own_key()
            results = [self._result(each) for each in self._registered]
            self._learn_from_station()
        saved = self.folder.save(self._grader, results)
        if (exam := exams.get(store, self._exam)).learnt != exam.revision:
            learner = ExamLearner(store, exam, self._grader.key)
            if self._grader.learner.is_untaught_with(name for name, _ in self._loaded.values()):
                learner.take_over(self._grader.learner, self._loaded)
            learner.refresh()
        return saved

    def _require_own_key(self) -> None:
        stored = exams.key(self._store, self._exam)
        if stored is None or stored.questions != self._grader.key.questions:
            raise UsageError("The exam's key was changed by someone else during this run; run it again")

    def _result(self, script: registering.Registered) -> MarkedScript:
        result = MarkedScript(script.name, (), script.errors)
        if script.id is None:
            return result
        entries = answers.entries(self._store, script.id)
        if error := scripts.get(self._store, script.id).error:
            result = replace(result, errors=(*result.errors, *map(ScanError, error.splitlines())))
            if not any(each.scored.text for each in entries):
                return result
        self._grader.learner.put(script.name, entries)
        edition = self._store.value("SELECT marked FROM scripts WHERE id = ?", script.id)
        self._loaded[script.id] = script.name, edition
        return replace(result, marks=tuple(each.scored for each in entries))

    def _learn_from_station(self) -> None:
        """Scripts that came through the web app are not in the table, but their teacher's marks teach."""
        store, learner = self._store, self._grader.learner
        sql = "SELECT id, name FROM scripts WHERE exam = ? AND digest IS NULL AND edition = marked"
        for script, name in store.all(sql, self._exam):
            learner.put(name, entries := answers.entries(store, script))
            given = dict(
                map(tuple, store.all("SELECT question, mark FROM teacher_marks WHERE script = ?", script))
            )
            for question in (each.scored.question for each in entries):
                if given.get(question) is not None:
                    learner.teach(name, question, given[question])

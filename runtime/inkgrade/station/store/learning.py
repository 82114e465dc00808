"""Keeps a learner in step with a stored exam, and the exam's marks in step with the learner."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from inkgrade.marking.key import Key
from inkgrade.marking.learning import Learner
from inkgrade.marking.results import Mark
from inkgrade.station.store import answers, exams, marks
from inkgrade.station.store.database import Store

_ROWS_AT_ONCE = 200
# A teacher may have marked, held or retyped the answer since the learner last looked.
_REVISE = (
    f"UPDATE marks SET ({', '.join(marks.COLUMNS)}) = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
    " WHERE script = ?9 AND question = ?10 AND NOT EXISTS (SELECT 1 FROM teacher_marks t"
    "  WHERE t.script = ?9 AND t.question = ?10 AND (t.mark IS NOT NULL OR ?4 != 'review'))"
    " AND EXISTS (SELECT 1 FROM scripts WHERE id = ?9 AND edition = marked)"
)


class ExamLearner:
    """Needs no model: it works from the stored answers. Make a new one unless `fits`."""

    def __init__(self, store: Store, exam: exams.Exam, key: Key) -> None:
        self._store, self._exam, self._key = store, exam, key
        self._learner = Learner(key, caution=exam.caution, blind=exam.blind)
        self._loaded: dict[int, tuple[str, int]] = {}
        self._given: dict[tuple[int, str], float | None] = {}

    def fits(self, exam: exams.Exam, key: Key) -> bool:
        own = self._exam
        same = (own.id, own.uid, own.caution, own.blind) == (exam.id, exam.uid, exam.caution, exam.blind)
        return same and self._key.questions == key.questions

    def take_over(self, learner: Learner, loaded: Mapping[int, tuple[str, int]]) -> None:
        """Goes on from an untaught `learner` of this key that holds just these scripts: name and edition."""
        if learner.settings == self._learner.settings:
            self._learner, self._loaded, self._given = learner, dict(loaded), {}

    def refresh(self, *, focus_only: bool = False) -> None:
        """Marks the teacher's question again, and then the others, unless the teacher moves on meanwhile."""
        store, exam = self._store, self._catch_up()
        names = sorted((each.name for each in self._key.questions), key=lambda name: name != exam.focus)
        for name in names[:1] if focus_only else names:
            fresh = {script: self._learner.mark(own, name) for script, (own, _) in self._loaded.items()}
            save_marks(store, exam, name, fresh.items())
            if (latest := exams.get(store, exam.id)).revision != exam.revision and latest.focus:
                return
        with store.writing(durable=False):
            store.run("UPDATE exams SET focus = '' WHERE id = ? AND revision = ?", exam.id, exam.revision)
            if not focus_only:
                store.run("UPDATE exams SET learnt = ? WHERE id = ?", exam.revision, exam.id)

    def _catch_up(self) -> exams.Exam:
        store, learner = self._store, self._learner
        with store.snapshot():
            exam = exams.get(store, self._exam.id)
            sql = "SELECT id, name, marked, edition FROM scripts WHERE exam = ? AND NOT retired AND pages"
            current = {row["id"]: row for row in store.all(sql, exam.id)}
            for script in self._loaded.keys() - current.keys():
                learner.remove(self._loaded.pop(script)[0])
            for script, (_, name, marked, edition) in current.items():
                if marked == edition and self._loaded.get(script) != (name, marked):
                    entries = answers.entries(store, script)
                    if {each.scored.question for each in entries} == {q.name for q in self._key.questions}:
                        learner.put(name, entries)
                        self._loaded[script] = (name, marked)
            sql = (
                "SELECT script, question, mark FROM teacher_marks JOIN scripts ON id = script WHERE exam = ?"
            )
            most = {each.name: each.marks for each in self._key.questions}
            given = {
                (script, question): mark
                for script, question, mark in store.all(sql, exam.id)
                if script in self._loaded and (mark or 0) <= most.get(question, -1)
            }
        for script, question in self._given.keys() - given.keys():
            if script in self._loaded:
                learner.teach(self._loaded[script][0], question, None)
        for (script, question), mark in given.items() - self._given.items():
            if mark is None:
                learner.hold(self._loaded[script][0], question)
            else:
                learner.teach(self._loaded[script][0], question, mark)
        self._given = given
        return exam


def save_marks(store: Store, exam: exams.Exam, question: str, fresh: Iterable[tuple[int, Mark]]) -> None:
    """Writes the marks that differ, a few at a time. `exam` is as it was when they were worked out."""
    sql = f"SELECT script, {', '.join(marks.COLUMNS)} FROM marks WHERE exam = ? AND question = ?"
    old = {row[0]: tuple(row)[1:] for row in store.all(sql, exam.id, question)}
    changed = [
        (*cells, script, question)
        for script, mark in fresh
        if mark.status != "teacher" and (cells := marks.cells(mark)) != old.get(script, cells)
    ]
    for start in range(0, len(changed), _ROWS_AT_ONCE):
        with store.writing(durable=False):
            if exams.get(store, exam.id).finalised:
                return
            store.run_many(_REVISE, changed[start : start + _ROWS_AT_ONCE])
            # Another marker may have finished with newer knowledge than these marks have.
            store.run("UPDATE exams SET learnt = -1 WHERE id = ? AND revision != ?", exam.id, exam.revision)

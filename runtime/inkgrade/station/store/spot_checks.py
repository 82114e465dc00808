"""A random sample of each question's automatic marks, for the teacher to confirm before finalising."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from dataclasses import dataclass

from inkgrade.errors import UsageError
from inkgrade.station.store import audit, exams, marks, teacher
from inkgrade.station.store.database import Store

# The sample of a question, and what is added to it for each mark that the teacher changes.
SAMPLE = 3
AUTOMATIC = ("auto", "blank")
_PRIME = 2**31 - 1


@dataclass(frozen=True)
class Tally:
    automatic: int
    checked: int
    changed: int

    @property
    def left(self) -> int:
        return max(0, min(self.automatic, SAMPLE * (1 + self.changed) - self.checked))


def tallies(store: Store, exam: int) -> dict[str, Tally]:
    """A check that was undone does not count."""
    outcomes: dict[str, dict[int, bool]] = defaultdict(dict)
    for question, script, changed in store.all(
        "SELECT question, script, mark != json_extract(details, '$.was') FROM audit CROSS JOIN teacher_marks"
        " ON script = json_extract(details, '$.script') AND question = json_extract(details, '$.question')"
        " WHERE exam = ? AND action = 'spot-check' AND mark IS NOT NULL ORDER BY id",
        exam,
    ):
        outcomes[question][script] = bool(changed)
    return {
        question: Tally(
            sum(counts.get(status, 0) for status in AUTOMATIC),
            len(outcomes[question]),
            sum(outcomes[question].values()),
        )
        for question, counts in marks.counts(store, exam).items()
    }


def next_row(store: Store, exam: exams.Exam, question: str) -> marks.Row | None:
    """The order is fixed by the exam and the question, so that loading the page again draws no other."""
    seed = hashlib.sha256(f"{exam.uid} {question}".encode()).digest()
    script = store.value(
        "SELECT script FROM marks WHERE exam = ? AND question = ? AND status IN ('auto', 'blank')"
        " ORDER BY (script * ? + ?) % ? LIMIT 1",
        exam.id,
        question,
        int.from_bytes(seed[:3], "big") << 7 | 1,
        int.from_bytes(seed[3:7], "big"),
        _PRIME,
    )
    return None if script is None else marks.get(store, script, question)


def confirm(store: Store, exam: int, script: int, question: str, mark: float, *, who: str = "") -> None:
    """The teacher's mark, whether or not it is the automatic one."""
    with store.writing():
        old = marks.get(store, script, question).mark
        teacher.set_marks(store, exam, question, [script], mark, who=who)
        if old.status in AUTOMATIC:
            audit.record(store, exam, who, "spot-check", script=script, question=question, was=old.mark)


def finalise(store: Store, exam: int, *, unchecked: bool = False, who: str = "") -> None:
    """Raises UsageError while the sample is unfinished, unless the teacher waives it with `unchecked`."""
    with store.writing():
        exams.finalise(store, exam, who=who)
        if left := sum(each.left for each in tallies(store, exam).values()):
            if not unchecked:
                raise UsageError("Finish the spot check first, or choose to finalise without it.")
            audit.record(store, exam, who, "waive spot-check", left=left)

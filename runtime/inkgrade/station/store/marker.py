"""The one service that reads what is pending, marks it, and learns from the teacher."""

from __future__ import annotations

import hashlib
import json
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import inkgrade.marking
from inkgrade.bundle import Bundle
from inkgrade.errors import InkgradeError, ScanError
from inkgrade.marking.booklets import refusal
from inkgrade.marking.key import Key
from inkgrade.marking.learning.entry import Entry
from inkgrade.marking.results import Answer
from inkgrade.marking.scorer import Scorer
from inkgrade.reading.reader import reading_fingerprint
from inkgrade.reading.results import PageReading
from inkgrade.station.store import answers, exams, pages, readings
from inkgrade.station.store.database import NotFoundError, Store
from inkgrade.station.store.learning import ExamLearner

if TYPE_CHECKING:
    from inkgrade.station.store.pages import StoredPage

# In place of the models' fingerprint, for results that another station finalised: they stand as they came.
FINAL_ELSEWHERE = "elsewhere"
_SCRIPTS_AT_ONCE = 8
# While scripts are waiting, marking a whole exam again may take this share of the time.
_LEARNING_SHARE = 0.1
_log = logging.getLogger(__name__)


class Marker:
    """For one thread. Several markers may share a store: at worst they do the same work twice."""

    def __init__(
        self,
        store: Store,
        models: str | Path | None = None,
        backend: str = "auto",
        reader: readings.JobReader | None = None,
    ) -> None:
        self.store, self._models, self._backend = store, models, backend
        self.reader = reader or readings.LocalReader(models, backend)
        bundle = Bundle.open(models)
        self.read_by = reading_fingerprint(bundle.model("recognizer"))
        self._marked_by = _marking_fingerprint(bundle, self.read_by)
        self._scorers: dict[tuple[str, float], Scorer] = {}
        self._checked: set[str] = set()
        self._learner: ExamLearner | None = None
        self._next_lesson = 0.0

    def run_pending(self) -> None:
        """Returns when every script is marked and everything is learnt."""
        while self.step():
            pass

    def step(self) -> bool:
        """Does a few seconds' work, and says whether there was any."""
        waiting = self._pending()
        for _ in self.mark(waiting):
            self._learn(busy=True)
        return self._learn(busy=bool(waiting)) or bool(waiting)

    def mark(self, script_ids: Iterable[int]) -> Iterator[int]:
        """Reads and marks these scripts by the key alone, and yields each when it is stored."""
        ids = list(script_ids)
        promised: set[tuple[str, int]] = set()
        asked: deque[tuple[readings.Job, int]] = deque()

        def jobs() -> Iterator[readings.Job]:
            for script in ids:
                unread = [p for p in self.unread(script) if (p.scan, p.number) not in promised]
                for (scan, name), run in groupby(unread, lambda page: (page.scan, page.source)):
                    job = readings.Job(scan, name, tuple(page.number for page in run))
                    promised.update((scan, number) for number in job.numbers)
                    asked.extend((job, number) for number in job.numbers)
                    yield job

        # One stream for all the scripts keeps every core busy across their ends.
        results = self.reader.read(self.store, jobs())
        for script in ids:
            needed = {(page.scan, page.number) for page in self.unread(script)}
            fresh: dict[tuple[str, int], PageReading] = {}
            while needed and (result := next(results, None)) is not None:
                job, number = asked.popleft()
                readings.save(self.store, job, number, self.read_by, result)
                if isinstance(result, PageReading):
                    fresh[job.scan, number] = result
                promised.discard((job.scan, number))
                needed.discard((job.scan, number))
            with suppress(NotFoundError):  # It was deleted meanwhile.
                self._mark(script, fresh)
            yield script

    def check(self, exam: exams.Exam) -> None:
        """Once for each exam: what other models or rules marked becomes pending."""
        if exam.uid not in self._checked and not exam.finalised:
            sql = "UPDATE scripts SET edition = marked + 1 WHERE exam = ? AND edition = marked"
            with self.store.writing(durable=False):
                self.store.run(
                    f"{sql} AND marked_by NOT IN (?, ?)", exam.id, self._marked_by, FINAL_ELSEWHERE
                )
            self._checked.add(exam.uid)

    def scorer(self, exam: exams.Exam) -> Scorer:
        if (setting := (exam.scorer, exam.caution)) not in self._scorers:
            self._scorers[setting] = Scorer(
                self._models, self._backend, method=exam.scorer, caution=exam.caution
            )
        return self._scorers[setting]

    def close(self) -> None:
        self.reader.close()
        for scorer in self._scorers.values():
            scorer.close()

    def __enter__(self) -> Marker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pending(self) -> list[int]:
        """First what someone is waiting at a screen for: a correction, or a practice script."""
        for exam in exams.listed(self.store):
            self.check(exam)
        rows = self.store.all(
            "SELECT s.id, exam FROM scripts s INDEXED BY scripts_pending JOIN keys USING (exam)"
            " JOIN exams e ON e.id = exam WHERE edition != marked AND NOT retired AND NOT finalised"
            " ORDER BY s.id IN (SELECT script FROM corrections) DESC, practice DESC, s.id LIMIT ?",
            _SCRIPTS_AT_ONCE,
        )
        for exam_id in {row["exam"] for row in rows}:
            self._count_usual_pages(exam_id)
        return [row["id"] for row in rows]

    def _count_usual_pages(self, exam: int) -> None:
        """A script with fewer pages than most may have lost one, whichever came first."""
        own = "scripts WHERE exam = ?1 AND pages AND NOT retired"
        sql = f"SELECT pages FROM {own} ORDER BY pages LIMIT 1 OFFSET (SELECT count(*) / 2 FROM {own})"
        usual = self.store.value(sql, exam) or 0
        with self.store.writing(durable=False):
            old = self.store.value("SELECT usual_pages FROM exams WHERE id = ?", exam)
            if old not in (None, usual):
                self.store.run("UPDATE exams SET usual_pages = ? WHERE id = ?", usual, exam)
                sql = "UPDATE scripts SET edition = edition + 1 WHERE exam = ? AND digest IS NULL"
                self.store.run(
                    f"{sql} AND marked_by != ? AND (pages < ?) != (pages < ?)",
                    exam,
                    FINAL_ELSEWHERE,
                    old,
                    usual,
                )

    def unread(self, script: int) -> list[StoredPage]:
        own = pages.of_script(self.store, script)
        return [page for page in own if not readings.has(self.store, page.scan, page.number, self.read_by)]

    def _mark(self, script: int, fresh: Mapping[tuple[str, int], PageReading]) -> None:
        """`fresh` are readings that were just stored, and need not be loaded again."""
        store = self.store
        sql = "SELECT s.*, usual_pages FROM scripts s JOIN exams e ON e.id = exam WHERE s.id = ?"
        # Whatever changes after this raises the edition, and the work is then thrown away.
        if (row := store.one(sql, script)) is None or row["edition"] == row["marked"]:
            return
        exam, key = exams.get(store, row["exam"]), exams.key(store, row["exam"])
        own = pages.of_script(store, script)
        loaded = [
            fresh.get((p.scan, p.number)) or readings.load(store, p.scan, p.number, self.read_by, p.source)
            for p in own
        ]
        if key is None or None in loaded:
            return
        good, errors = _sound_pages(own, loaded)
        if cause := refusal([reading for _, reading in good], key):
            errors.append(f"{own[0].source}: {cause}")
        short = row["digest"] is None and len(own) < row["usual_pages"]
        page_ids = [page.id for page, _ in good]
        try:
            found = find_answers(good, key, bool(row["incomplete"] or errors or short))
            found |= answers.corrected(store, script, page_ids)
            entries = self._entries(exam, key, found) if own else []
        except (InkgradeError, MemoryError):
            raise
        except Exception as fault:  # One strange script must not stop the rest of the class.
            _log.exception("Marking %s failed", row["name"])
            errors.append(f"{row['name']}: marking failed ({fault!r}); please report this")
            found = {each.name: Answer("", 0.0, "it could not be marked") for each in key.questions}
            entries = self._entries(exam, key, found)
        with store.writing(durable=False):
            if not exams.get(store, exam.id).finalised and store.run(
                "UPDATE scripts SET marked = edition, marked_by = ?, error = ? WHERE id = ? AND edition = ?",
                self._marked_by,
                "\n".join(errors),
                script,
                row["edition"],
            ):
                answers.save(store, exam.id, script, page_ids, found, entries)
                exams.revise(store, exam.id)

    def _entries(self, exam: exams.Exam, key: Key, found: dict[str, Answer]) -> list[Entry]:
        pairs = [(each, found[each.name]) for each in key.questions]
        scored = self.scorer(exam).score(pairs)
        return [Entry.of(*pair, each) for pair, each in zip(pairs, scored, strict=True)]

    def _learn(self, busy: bool) -> bool:
        behind = [
            each for each in exams.listed(self.store) if each.learnt != each.revision and not each.finalised
        ]
        for exam in behind:
            began = time.monotonic()
            whole = not busy or began >= self._next_lesson
            if (key := exams.key(self.store, exam.id)) is None:
                self.store.run("UPDATE exams SET learnt = ? WHERE id = ?", exam.revision, exam.id)
            elif whole or exam.focus:
                if self._learner is None or not self._learner.fits(exam, key):
                    self._learner = ExamLearner(self.store, exam, key)
                with suppress(NotFoundError):
                    self._learner.refresh(focus_only=not whole)
                if whole:
                    self._next_lesson = began + (time.monotonic() - began) / _LEARNING_SHARE
        return bool(behind)


def find_answers(
    read: Sequence[tuple[StoredPage, PageReading]], key: Key, incomplete: bool
) -> dict[str, Answer]:
    """An answer for every question. Its regions count their pages in the order of `read`."""
    from inkgrade.marking.assigning import assign

    if not read:
        return {each.name: Answer("", 0.0, "its scan could not be read") for each in key.questions}
    return assign([reading for _, reading in read], key, incomplete)


def _sound_pages(
    own: Sequence[StoredPage], loaded: Sequence[PageReading | ScanError | None]
) -> tuple[list[tuple[StoredPage, PageReading]], list[str]]:
    """And each damaged file's first error. The rest of such a file may hold answers cut short."""
    read, errors = [], {}
    for page, result in zip(own, loaded, strict=True):
        if isinstance(result, PageReading):
            read.append((page, result))
        elif page.scan not in errors:
            errors[page.scan] = str(result)
    return [each for each in read if each[0].scan not in errors], list(errors.values())


def _marking_fingerprint(bundle: Bundle, read_by: str) -> str:
    """Of the rules' own source too, so that no release can forget to say that they changed."""
    models = {name: [model.files, model.settings] for name, model in bundle.models.items()}
    digest = hashlib.sha256(json.dumps([read_by, models], sort_keys=True).encode())
    for source in sorted(Path(inkgrade.marking.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]

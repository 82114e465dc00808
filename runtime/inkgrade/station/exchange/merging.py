"""Merges an exchange file into a station. It only adds: what differs is a conflict for a person."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inkgrade.errors import InkgradeError, ScanError, UsageError
from inkgrade.marking.results import is_possible_mark
from inkgrade.marking.scripts import file_digest
from inkgrade.station.exchange import contents
from inkgrade.station.store import Store, audit, exams, marks, pages, scans, scripts, teacher
from inkgrade.station.store.marker import FINAL_ELSEWHERE

_FAULTS = (ValueError, KeyError, EOFError, RecursionError, NotImplementedError, zipfile.BadZipFile, ScanError)


@dataclass(frozen=True)
class Conflict:
    """What is `here` stands, unless the file's side was `taken`."""

    subject: str
    here: str
    there: str
    taken: bool = False

    def __str__(self) -> str:
        outcome = "took the file's" if self.taken else "left as it is here"
        text = f"{self.subject}: here {self.here}, in the file {self.there}; {outcome}"
        return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)


@dataclass
class Report:
    """`added` counts what changed here, by kind, and is empty if nothing did."""

    exam: int
    name: str
    added: Counter[str] = field(default_factory=Counter)
    conflicts: list[Conflict] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return ", ".join(f"{kind}: {count}" for kind, count in self.added.items()) or "nothing new"


class _NothingToDoError(Exception):
    """Rolls the transaction back."""


def import_exam(store: Store, path: Path, *, theirs: bool = False, who: str = "") -> Report:
    """All or nothing. Raises UsageError for a damaged file, or for news about a finalised exam.

    With `theirs`, the file wins the conflicts over the key, teachers' marks, corrections and students.
    """
    copied: list[str] = []
    try:
        incoming, key, identity = _unpack(store, path, copied)
        with suppress(_NothingToDoError), store.writing():
            report = _Merge(store, incoming, theirs, who).run(key)
            sql = "SELECT 1 FROM audit WHERE exam = ? AND action = 'import' AND instr(details, ?)"
            # The same file again must not bring back what a person has removed since.
            if not report.added or (store.one(sql, report.exam, identity) and not theirs):
                report.added.clear()
                raise _NothingToDoError
            audit.record(store, report.exam, who, "import", file=identity, added=report.added)
        return report
    finally:
        with suppress(InkgradeError):
            scans.drop_unused(store, copied)


def _unpack(store: Store, path: Path, copied: list[str]) -> tuple[contents.Exam, bytes, str]:
    """Checks everything, and stores the scans."""
    try:
        with (
            zipfile.ZipFile(path) as archive,
            tempfile.TemporaryDirectory(".tmp", ".", store.folder) as folder,
        ):
            exam = contents.read_exam(archive, path.stat().st_size)
            key = b"" if exam.key is None else archive.read(contents.KEY)
            _check_results(exam, key)
            last_pages: dict[str, int] = {}
            for page in exam.pages:
                last_pages[page.scan] = max(
                    last_pages.get(page.scan, 0), page.number if page.number > 0 else 10**9
                )
            for digest, last in last_pages.items():
                with archive.open(contents.SCANS + digest) as member, Path(folder, "scan").open("wb") as file:
                    shutil.copyfileobj(member, file)
                if file_digest(Path(folder, "scan")) != digest:
                    raise ValueError("a scan does not match its hash")
                if not scans.find(store, digest):
                    copied.append(digest)
                if scans.add(store, Path(folder, "scan"), digest).pages < last:
                    raise ValueError("it names a page that its scan lacks")
            return exam, key, hashlib.sha256(archive.read(contents.EXAM) + key).hexdigest()
    except OSError as error:
        raise UsageError(f"cannot import {path}: {error.strerror}") from error
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    except _FAULTS as error:
        raise UsageError(
            f"{path} is damaged or is not an exchange file ({error}); export it again"
        ) from error


def _check_results(exam: contents.Exam, key: bytes) -> None:
    questions = () if exam.key is None else exams.parse_key(exam.key, key).questions
    most = {question.name: question.marks for question in questions}
    for script in exam.scripts if exam.finalised else ():
        if script.pages and {row.question: row.max_marks for row in script.results} != most:
            raise ValueError(f"the results of {script.name!r} do not fit the key")


class _Merge:
    def __init__(self, store: Store, incoming: contents.Exam, theirs: bool, who: str) -> None:
        self._store, self._incoming, self._theirs, self._who = store, incoming, theirs, who
        known = store.value("SELECT id FROM exams WHERE uid = ?", incoming.uid)
        exam = (
            exams.get(store, known)
            if known
            else exams.create(store, who=who, uid=incoming.uid, **vars(incoming.options))
        )
        self._exam, self._new = exam.id, not known
        self._report = Report(exam.id, exam.name, Counter(() if known else ["exams"]))
        self._last_page = store.value("SELECT coalesce(max(id), 0) FROM pages")
        self._changes: list[teacher.Change] = []

    def run(self, key: bytes) -> Report:
        store, incoming = self._store, self._incoming
        same_key = self._merge_key(key)
        self._key = exams.key(store, self._exam)
        self._merge_roster()
        for script in incoming.scripts:
            self._merge_script(script, final=incoming.finalised and same_key)
        for page in incoming.loose:
            if not self._copies(page):
                self._add_page(page, None)
                self._report.added["pages to place"] += 1
        if self._changes:
            teacher.apply(store, self._exam, self._who, "mark", self._changes, undoable=False)
        if self._new and incoming.finalised:
            store.run("UPDATE scripts SET marked = edition WHERE exam = ?", self._exam)
            store.run("UPDATE exams SET finalised = 1, learnt = revision WHERE id = ?", self._exam)
        return self._report

    def _differs(self, subject: str, here: str, there: str, *, choice: bool = True) -> bool:
        """Notes a conflict, and says whether to take the file's side."""
        self._report.conflicts.append(Conflict(subject, here, there, choice and self._theirs))
        return choice and self._theirs

    def _merge_key(self, content: bytes) -> bool:
        """Whether the two sides now have the same key."""
        if (name := self._incoming.key) is None:
            return False
        here, there = exams.key(self._store, self._exam), exams.parse_key(name, content)
        if here is not None:
            if here.questions == there.questions:
                return True
            for label in dict.fromkeys(each.name for each in (*here.questions, *there.questions)):
                if (sides := [key.find(label) for key in (here, there)])[0] != sides[1]:
                    texts = (f"{' / '.join(q.answers)!r} for {q.marks:g}" if q else "nothing" for q in sides)
                    self._differs(f"The key, question {label}", *texts)
            if not self._theirs:
                return False
        exams.set_key(self._store, self._exam, name, content, who=self._who)
        self._report.added["keys"] += 1
        return True

    def _merge_roster(self) -> None:
        known, fresh = {each.roll: each for each in scripts.roster(self._store, self._exam)}, []
        for student in (scripts.Student(**vars(each)) for each in self._incoming.students):
            if (here := known.get(student.roll)) is None or (
                here != student
                and self._differs(
                    f"Student {here.roll}", *(f"{s.name} {s.email}".strip() for s in (here, student))
                )
            ):
                fresh.append(student)
        if fresh:
            scripts.enrol(self._store, self._exam, fresh, who=self._who)
            self._report.added["students"] += len(fresh)

    def _merge_script(self, script: contents.Script, final: bool) -> None:
        store = self._store
        here = scripts.with_uid(store, self._exam, script.uid)
        fresh = here is None
        if (here := here or self._add_script(script)) is None:
            return
        own = pages.of_script(store, here.id)
        if [(p.scan, p.number) for p in own] != [(p.scan, p.number) for p in script.pages]:
            # Marks are bound to the pages that they were given for.
            counts = f"{len(own)} pages", f"{len(script.pages)} with other contents, and their marks"
            self._differs(f"Script {here.name}", *counts, choice=False)
            return
        self._merge_student(here, script)
        page_ids = [page.id for page in own]
        changes = self._teachers_changes(here, script, page_ids)
        if not fresh:
            self._changes += changes
            return
        if changes:
            teacher.apply(store, self._exam, self._who, "mark", changes, undoable=False)
        if final:
            self._keep_results(here.id, script, page_ids)

    def _add_script(self, script: contents.Script) -> scripts.Script | None:
        store = self._store
        copies = [[p for p in self._copies(page) if p.id <= self._last_page] for page in script.pages]
        if placed := [copy.script for each in copies for copy in each if copy.script is not None]:
            other = f"its pages are in the script {scripts.get(store, placed[0]).name}"
            self._differs(f"Script {script.name}", other, "it is a script of its own", choice=False)
            return None
        added = scripts.create(store, self._exam, script.name, uid=script.uid, who=self._who)
        if added.name != script.name:
            there = f"another script, added as {added.name}"
            self._report.conflicts.append(Conflict(f"The name {script.name}", "one script", there, True))
        # `grade` knows its scripts by name, so one that was renamed is no longer among them.
        digest = script.digest if added.name == script.name else None
        store.run(
            "UPDATE scripts SET digest = ?, incomplete = ? WHERE id = ?", digest, script.incomplete, added.id
        )
        for page, waiting in zip(script.pages, copies, strict=True):
            if waiting:
                pages.place(store, waiting[0].id, added.id, who=self._who)
            else:
                self._add_page(replace(page, discarded=False), added.id)
        self._report.added["scripts"] += 1
        return added

    def _merge_student(self, here: scripts.Script, script: contents.Script) -> None:
        own, roll = here.student.roll if here.student else None, script.roll
        if roll is None or (own == roll and here.confirmed >= script.confirmed):
            return
        subject = f"The student of {here.name}"
        if own not in (None, roll) and not self._differs(subject, str(own), roll):
            return
        exams.require_open(self._store, self._exam)
        try:
            scripts.set_student(self._store, here.id, roll, confirmed=script.confirmed, who=self._who)
            self._report.added["students' scripts"] += 1
        except UsageError as error:
            self._differs(subject, str(error), roll, choice=False)

    def _teachers_changes(
        self, here: scripts.Script, script: contents.Script, page_ids: list[int]
    ) -> list[teacher.Change]:
        offered: list[tuple[str, str, list[Any]]] = [
            ("teacher_marks", g.question, [g.mark]) for g in script.given
        ]
        offered += [
            (
                "corrections",
                c.question,
                [c.text, c.confidence, _stored(c.outlines, page_ids), c.doubt, c.typed],
            )
            for c in script.corrections
        ]
        changes = []
        for table, question, values in offered:
            subject, is_mark = f"{here.name}, question {question}", table == "teacher_marks"
            asked = self._key.find(question) if self._key else None
            mark = (values[0] or 0) if is_mark else 0
            if asked is None or not is_possible_mark(mark, asked.marks):
                self._differs(subject, "the key has no room for it", _shown(values[0]), choice=False)
                continue
            old = teacher.stored(self._store, table, here.id, asked.name)
            if old is None or (
                old[0] != values[0] and self._differs(subject, _shown(old[0]), _shown(values[0]))
            ):
                changes.append(teacher.Change(table, here.id, asked.name, values))
                self._report.added["teacher's marks" if is_mark else "corrections"] += 1
        return changes

    def _keep_results(self, script_id: int, script: contents.Script, page_ids: list[int]) -> None:
        """Finalised results stand as they came, until something about the script changes here."""
        store = self._store
        for row in script.results:
            place = {"script": script_id, "question": row.question}
            cells = {name: getattr(row, name) for name in marks.COLUMNS if name != "priority"}
            store.insert("marks", exam=self._exam, **place, **cells, priority=0, wording="")
            regions = _stored(row.outlines, page_ids)
            store.insert(
                "answers", **place, text=row.text, confidence=row.confidence, regions=regions, entry=""
            )
        teacher.show(store, script_id)
        store.run(
            "UPDATE scripts SET marked = edition, marked_by = ? WHERE id = ?", FINAL_ELSEWHERE, script_id
        )

    def _copies(self, page: contents.Page) -> list[pages.StoredPage]:
        return pages.of_scan(self._store, self._exam, page.scan, page.number)

    def _add_page(self, page: contents.Page, script: int | None) -> None:
        store, details = self._store, json.loads(page.details)
        added = pages.add(
            store,
            self._exam,
            page.scan,
            page.number,
            page.source,
            script=script,
            waiting=page.waiting,
            details=details,
        )
        if page.discarded:
            store.run("UPDATE pages SET discarded = 1 WHERE id = ?", added)


def _stored(outlines: list[contents.Outline], page_ids: list[int]) -> str:
    return marks.dump_outlines(
        marks.Outline(page_ids[each.page], tuple((x, y) for x, y in each.polygon)) for each in outlines
    )


def _shown(value: float | str | None) -> str:
    return "held for review" if value is None else repr(value) if isinstance(value, str) else f"{value:g}"

"""The output folder of `grade`, whose marks table the teacher and the program both write."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.atomic import remove_drafts
from inkgrade.errors import UsageError
from inkgrade.marking.key import Key
from inkgrade.marking.results import Answer, MarkedScript, marks_table
from inkgrade.marking.scripts import Script
from inkgrade.marking.teacher import Place, named_as, read_marked, write_queue
from inkgrade.station.grading.edits import find_rows
from inkgrade.station.grading.ledger import Bound, Ledger
from inkgrade.station.store import Store, exams
from inkgrade.tables import format_table, read_table, write_atomically

if TYPE_CHECKING:
    from inkgrade.marking.grader import Grader

_TABLE_OWNER = "grade.table"


@dataclass(frozen=True)
class Saved:
    """`notes` are for the teacher: marks that were not used, and why."""

    results: list[MarkedScript]
    notes: list[str]


class OutputFolder:
    """Raises UsageError at once for a bad `marked` file or a bad edit, before any scan is read."""

    def __init__(
        self, store: Store, exam: int, key: Key, scripts: Sequence[Script], marked: Path | None = None
    ) -> None:
        self._store, self._exam, path = store, exam, store.folder
        self.table, self.queue = path / "marks.csv", path / "review.csv"
        self._set_aside = path / "set-aside.csv"
        self._key = key
        self._marked: dict[Place, float] = {}
        # Given the table itself, only its edits are the teacher's.
        if marked and marked.resolve() != self.table.resolve():
            self._marked = named_as(read_marked(marked, key), (script.name for script in scripts))
        self._scans = {script.name: script.digest() for script in scripts}
        with store.lock("tables"):
            self._take_over_table()
            self._merge(self._table_digest(), {})

    def save(self, grader: Grader, results: Sequence[MarkedScript]) -> Saved:
        """Teaches the grader, which has just marked `results`, and writes the tables."""
        automatic = {(each.script, mark.question): mark.mark for each in results for mark in each.marks}
        try:
            with self._store.lock("tables"):
                self._take_over_table()
                for path in (self.table, self.queue, self._set_aside):
                    remove_drafts(path)
                # The teacher may save the table at any moment, so it is looked at last of all.
                while True:
                    digest = self._table_digest()
                    ledger, scans, texts = self._merge(digest, automatic)
                    saved = self._teach(grader, results, ledger, scans, texts)
                    table = marks_table(saved.results)
                    ledger.record(saved.results, scans)
                    # The ledger goes first: it knows the old table as well as the new one.
                    ledger.save(self._store, self._exam)
                    if self._table_digest() == digest:
                        write_atomically(self.table, table, private=True)
                        break
                if note := write_queue(self.queue, grader.learner.queue()):
                    saved.notes.append(note)
        except OSError as error:
            raise UsageError(f"cannot write in {self.table.parent}: {error.strerror}") from error
        return saved

    def _take_over_table(self) -> None:
        """A folder has one marks table. Another exam's is put by, so that its marks are never taken."""
        store, own = self._store, exams.get(self._store, self._exam).uid
        if (last := store.setting(_TABLE_OWNER)) != own:
            with suppress(FileNotFoundError):
                if last:
                    self.table.replace(self.table.with_name(f"marks-{last[:8]}.csv"))
            store.set_setting(_TABLE_OWNER, own)
        if not self.table.exists():
            with suppress(FileNotFoundError):
                self.table.with_name(f"marks-{own[:8]}.csv").replace(self.table)

    def _merge(
        self, digest: str, automatic: Mapping[Place, float | None]
    ) -> tuple[Ledger, dict[str, str], dict[Place, str]]:
        """The ledger brought up to date, the scan that each name stands for, and the table's texts."""
        ledger = Ledger.load(self._store, self._exam, self._key)
        last = {script: ledger.history[script, question][-1].scan for script, question in ledger.order}
        scans = last | {name: scan or last.get(name, "") for name, scan in self._scans.items()}
        for (script, question), mark in self._marked.items():
            bound = (script, question, scans.get(script, ""))
            if script in self._scans and ledger.marked.get(bound) != mark:
                ledger.marked[bound] = ledger.teacher[bound] = mark
        texts: dict[Place, str] = {}
        edits: dict[Bound, float | None] = {}
        rows = read_table(self.table, ("script", "question", "mark"), garbled_ok=True) if digest else []
        for found in list(find_rows(rows, ledger.history, ledger.order, self._key)):
            texts[found.place] = found.row["text"]
            if not found.edited or digest == ledger.taken:
                continue
            if found.shown:
                versions = ledger.history[found.place]
                versions[:] = [
                    old._replace(mark=found.mark) if old is found.shown else old for old in versions
                ]
            elif found.row["status"] == "auto" and automatic.get(found.place, -1) == found.mark:
                continue
            script, question = found.place
            bound = (script, question, found.shown.scan if found.shown else scans.setdefault(script, ""))
            if edits.setdefault(bound, found.mark) != found.mark:
                raise found.row.error(f"{script} already has another mark for question {question}")
        ledger.teacher.update(edits)
        ledger.taken = digest
        # A mark typed in before its script could be scanned belongs to the first scan of that name.
        for script, question, scan in list(ledger.teacher):
            if not scan and scans.get(script):
                early = ledger.teacher.pop((script, question, scan))
                ledger.teacher.setdefault((script, question, scans[script]), early)
        for (script, name, scan), given in ledger.teacher.items():
            if (
                scan == scans.get(script)
                and given
                and (asked := self._key.find(name))
                and given > asked.marks
            ):
                raise UsageError(
                    f"{self.table}: the teacher gave {script} {given:g} for question {name}, which now has "
                    f"only {asked.marks:g}; correct that mark or the key"
                )
        return ledger, scans, texts

    def _teach(
        self,
        grader: Grader,
        results: Sequence[MarkedScript],
        ledger: Ledger,
        scans: dict[str, str],
        texts: Mapping[Place, str],
    ) -> Saved:
        for (script, question), mark in self._marked.items():
            grader.learner.teach(script, question, mark)
        taught, unused = set(), []
        for (script, question, scan), given in sorted(ledger.teacher.items(), key=lambda item: item[0]):
            if scan != scans.setdefault(script, scan) or not self._key.find(question):
                cause = "the question is not in the key" if scan == scans[script] else "the scan has changed"
                given_again = scan != scans[script] and (script, question, scans[script]) in ledger.teacher
                if given is not None and not given_again:
                    unused.append((script, question, f"{given:g}", cause))
            elif given is None:
                grader.learner.hold(script, question)
                taught.add(script)
            else:
                grader.learner.teach(script, question, given)
                taught.add(script)
        # A run on other scans must not drop what a teacher decided.
        absent = sorted(taught - self._scans.keys())
        results = [*results, *(MarkedScript(script, ()) for script in absent)]
        for result in results:
            if result.script in taught and not result.marks:
                answers = {
                    q.name: Answer(
                        texts.get((result.script, q.name), ""), 0.0, "its scan was not read in this run"
                    )
                    for q in self._key.questions
                }
                grader.add(result.script, answers)
        notes = []
        if unknown := sorted({script for script, _ in self._marked} - self._scans.keys() | set(absent)):
            notes.append(
                f"The teacher's marks name scripts that are not among the scans: {', '.join(unknown)}"
            )
        if unused:
            table = format_table(("script", "question", "mark", "cause"), unused)
            write_atomically(self._set_aside, table, private=True)
            notes.append(
                f"{len(unused)} of the teacher's marks were for another scan or key, and are kept in "
                f"{self._set_aside}. Give that file as --marked if they still apply."
            )
        return Saved([grader.revised(result) for result in results], notes)

    def _table_digest(self) -> str:
        try:
            content = self.table.read_bytes()
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise UsageError(f"cannot read {self.table}: {error.strerror}") from error
        return hashlib.sha256(content).hexdigest() if content.strip() else ""

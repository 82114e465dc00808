"""What `grade` remembers: the teacher's marks, bound to their scans, and the rows that it showed."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from inkgrade.marking.key import Key
from inkgrade.marking.results import MarkedScript
from inkgrade.marking.teacher import Place
from inkgrade.station.grading import registering
from inkgrade.station.grading.edits import Shown, fingerprint
from inkgrade.station.store import Store, teacher

_VERSIONS_KEPT = 4
# A script's name, a question's and the hash of the script's scans, which is empty if they were never seen.
Bound = tuple[str, str, str]


@dataclass
class Ledger:
    """`teacher` holds None for a mark that the teacher cleared, and `marked` what `--marked` last said.

    `taken` is the hash of the table whose edits are already here.
    """

    teacher: dict[Bound, float | None]
    marked: dict[Bound, float] = field(default_factory=dict)
    history: dict[Place, list[Shown]] = field(default_factory=dict)
    order: list[Place] = field(default_factory=list)
    taken: str = ""

    def __post_init__(self) -> None:
        self._loaded = dict(self.teacher)

    @classmethod
    def load(cls, store: Store, exam: int, key: Key) -> Ledger:
        def spelt(name: str) -> str:
            return names.get(name) or names.setdefault(name, q.name if (q := key.find(name)) else name)

        names: dict[str, str] = {}
        rows = store.all(
            "SELECT name, question, digest, mark FROM teacher_marks JOIN scripts ON id = script"
            " WHERE exam = ? AND digest IS NOT NULL",
            exam,
        )
        given = {(script, spelt(name), scan): mark for script, name, scan, mark in rows}
        if (content := store.value("SELECT content FROM ledgers WHERE exam = ?", exam)) is None:
            return cls(given)
        stored = json.loads(zlib.decompress(content))
        return cls(
            given,
            {(script, spelt(name), scan): mark for script, name, scan, mark in stored["marked"]},
            {(s, spelt(name)): [Shown(*each) for each in shown] for s, name, shown in stored["history"]},
            [(script, spelt(name)) for script, name in stored["order"]],
            stored["taken"],
        )

    def save(self, store: Store, exam: int) -> None:
        """Writes only the marks that changed here, so one that is set in the web app meanwhile stands."""
        stored = {
            "marked": [[*bound, mark] for bound, mark in self.marked.items()],
            "history": [[*place, shown] for place, shown in self.history.items()],
            "order": self.order,
            "taken": self.taken,
        }
        content = zlib.compress(json.dumps(stored, separators=(",", ":")).encode(), 1)
        changed: dict[Bound, list[float | None] | None] = dict.fromkeys(
            self._loaded.keys() - self.teacher.keys()
        )
        changed |= {bound: [mark] for bound, mark in self.teacher.items() - self._loaded.items()}
        with store.writing():
            changes = [
                teacher.Change(
                    "teacher_marks", registering.script_id(store, exam, name, scan), question, values
                )
                for (name, question, scan), values in sorted(changed.items(), key=lambda item: item[0])
            ]
            teacher.apply(store, exam, registering.WHO, "mark", changes, undoable=False)
            store.run("INSERT OR REPLACE INTO ledgers VALUES (?, ?)", exam, content)

    def record(self, results: Iterable[MarkedScript], scans: Mapping[str, str]) -> None:
        """Notes the rows that are about to be written."""
        self.order = []
        for result in results:
            for mark in result.marks:
                self.order.append(place := (result.script, mark.question))
                suggested = round(mark.suggested, 4)
                new = Shown(scans[result.script], mark.status, suggested, fingerprint(mark.text), mark.mark)
                versions = [old for old in self.history.get(place, ()) if old[:-1] != new[:-1]]
                like = [old for old in versions if (old.scan, old.status) == (new.scan, new.status)]
                if len(like) >= _VERSIONS_KEPT:
                    versions.remove(like[0])
                self.history[place] = [*versions, new]

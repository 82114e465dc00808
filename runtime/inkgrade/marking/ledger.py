"""What an output folder remembers: the teacher's marks, bound to their scans, and the rows it was shown."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.marking.edits import Shown, fingerprint
from inkgrade.marking.key import Key
from inkgrade.marking.results import MarkedScript
from inkgrade.marking.teacher import Place
from inkgrade.tables import write_atomically

_FORMAT = 1
_VERSIONS_KEPT = 4
# A script's name, a question's and the hash of the script's scans, which is empty if they were never seen.
Bound = tuple[str, str, str]


@dataclass
class Ledger:
    """`teacher` holds None for a mark that the teacher cleared, and `marked` what `--marked` last said.

    `taken` is the hash of the table whose edits are already here.
    """

    teacher: dict[Bound, float | None] = field(default_factory=dict)
    marked: dict[Bound, float] = field(default_factory=dict)
    history: dict[Place, list[Shown]] = field(default_factory=dict)
    order: list[Place] = field(default_factory=list)
    taken: str = ""

    @classmethod
    def load(cls, path: Path, key: Key) -> Ledger:
        def spelt(name: str) -> str:
            return names.get(name) or names.setdefault(name, q.name if (q := key.find(name)) else name)

        names: dict[str, str] = {}
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != _FORMAT:
                raise UsageError(f"{path} is from another version of Inkgrade")
            return cls(
                {(script, spelt(name), scan): mark for script, name, scan, mark in stored["teacher"]},
                {(script, spelt(name), scan): mark for script, name, scan, mark in stored["marked"]},
                {(s, spelt(name)): [Shown(*each) for each in shown] for s, name, shown in stored["history"]},
                [(script, spelt(name)) for script, name in stored["order"]],
                stored["taken"],
            )
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{path} is damaged; delete it, and the teacher's marks are taken from the marks table"
            ) from error

    def save(self, path: Path) -> None:
        stored = {
            "format": _FORMAT,
            "teacher": [[*bound, mark] for bound, mark in self.teacher.items()],
            "marked": [[*bound, mark] for bound, mark in self.marked.items()],
            "history": [[*place, shown] for place, shown in self.history.items()],
            "order": self.order,
            "taken": self.taken,
        }
        write_atomically(path, json.dumps(stored, separators=(",", ":")))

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

"""Takes files in, from wherever they came, and accounts for every page."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from inkgrade.errors import ScanError
from inkgrade.pages.finding import is_clutter, natural_key
from inkgrade.station.intake.examining import examine
from inkgrade.station.intake.splitting import Sorter, Split
from inkgrade.station.store import Store, exams, pages, scans
from inkgrade.station.store.pages import StoredPage

FRONT = "it is a front that waits for its back"
UNPAIRED = "the fronts and the backs differ in number"


@dataclass(frozen=True)
class Incoming:
    """`name` is what a person calls the file, with its folders before it."""

    path: Path
    name: str


@dataclass
class Receipt:
    """Each of `pages` is in one of `scripts`, `waiting` or `set_aside`. `known` files had come before."""

    pages: list[int] = field(default_factory=list)
    scripts: list[int] = field(default_factory=list)
    waiting: int = 0
    set_aside: int = 0
    known: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


_Examined = tuple[str, int, str, dict[str, Any]]


def take_in(
    store: Store, exam: int, files: Iterable[Incoming], split: Split, *, hold: str = "", who: str = ""
) -> Receipt:
    """All of the batch is stored, or none. With `hold`, every page waits in the queue for that reason."""
    receipt = Receipt()
    examined = _examine(store, exam, files, receipt)
    with store.writing():
        batch = _add(store, exam, examined, hold, receipt)
        if not hold:
            # Pages that are left out may be from the middle of a count.
            lost = [*receipt.refused, *(receipt.known if split.by == "pages" else ())]
            Sorter(store, exam, split, who, lost).sort(batch)
        return _settle(store, exam, batch, receipt)


def take_in_backs(
    store: Store, exam: int, files: Iterable[Incoming], split: Split, *, who: str = ""
) -> Receipt:
    """The stack whose fronts wait as `FRONT` has been turned over whole, so its last back comes first."""
    receipt = Receipt()
    examined = _examine(store, exam, files, receipt)
    with store.writing():
        fronts = waiting_fronts(store, exam)
        backs = _add(store, exam, examined[::-1], "", receipt)
        if len(fronts) == len(backs):
            batch = [page for pair in zip(fronts, backs, strict=True) for page in pair]
            Sorter(store, exam, split, who).sort(batch)
        else:
            batch = fronts + backs
            for page in batch:
                pages.unplace(store, page.id, UNPAIRED, who=who)
        return _settle(store, exam, batch, receipt)


def sort_held(store: Store, exam: int, held: Sequence[StoredPage], *, who: str = "") -> Receipt:
    """Pages that came one at a time are one script, unless their QR codes say otherwise."""
    with store.writing():
        batch = [page for page in held if page.script is None]
        if batch:
            as_one_file = [replace(page, source=batch[0].source, scan=batch[0].scan) for page in batch]
            Sorter(store, exam, Split("file"), who).sort(as_one_file)
        return _settle(store, exam, batch, Receipt())


def in_order(files: Iterable[Incoming]) -> list[Incoming]:
    """By name, and without what systems leave in a folder, as though the folder were on this machine."""
    kept = [
        file
        for file in files
        if "/" not in file.name or not any(is_clutter(file.path / part) for part in file.name.split("/")[1:])
    ]
    return sorted(kept, key=lambda file: [natural_key(part) for part in file.name.split("/")])


def waiting_fronts(store: Store, exam: int) -> list[StoredPage]:
    return [page for page in pages.queue(store, exam) if page.waiting == FRONT]


def last_receipt(store: Store, exam: int) -> Receipt | None:
    stored = store.value("SELECT receipt FROM intakes WHERE exam = ?", exam)
    return Receipt(**json.loads(stored)) if stored else None


def _examine(store: Store, exam: int, files: Iterable[Incoming], receipt: Receipt) -> list[_Examined]:
    exams.require_open(store, exam)
    examined: list[_Examined] = []
    for file in files:
        try:
            scan = scans.add(store, file.path)
        except ScanError as error:
            receipt.refused[file.name] = str(error).replace(str(file.path), file.name)
            continue
        numbers = range(1, scan.pages + 1)
        details = [examine(page) for page in scans.decode(store, scan.hash, numbers, file.name)]
        if all("error" in each for each in details):
            receipt.refused[file.name] = details[0]["error"]
            scans.drop_unused(store, [scan.hash])
        else:
            examined += [(scan.hash, number, file.name, each) for number, each in enumerate(details, 1)]
    return examined


def _add(
    store: Store, exam: int, examined: Sequence[_Examined], hold: str, receipt: Receipt
) -> list[StoredPage]:
    """The same file under the same name changes nothing, so that a batch may be sent again."""
    files = dict.fromkeys((scan, name) for scan, _, name, _ in examined)
    sql = "SELECT 1 FROM pages WHERE scan = ? AND source = ? AND +exam = ? AND NOT discarded"
    known = {file for file in files if store.one(sql, *file, exam)}
    receipt.known = [name for scan, name in files if (scan, name) in known]
    return [
        pages.get(store, pages.add(store, exam, scan, number, name, waiting=hold, details=details))
        for scan, number, name, details in examined
        if (scan, name) not in known
    ]


def _settle(store: Store, exam: int, batch: Sequence[StoredPage], receipt: Receipt) -> Receipt:
    now = [pages.get(store, page.id) for page in batch]
    receipt.pages = [page.id for page in now]
    receipt.scripts = list(dict.fromkeys(page.script for page in now if page.script is not None))
    receipt.set_aside = sum(page.discarded for page in now)
    receipt.waiting = sum(page.script is None for page in now) - receipt.set_aside
    store.run("INSERT OR IGNORE INTO intakes (exam) VALUES (?)", exam)
    store.run("UPDATE intakes SET receipt = ? WHERE exam = ?", json.dumps(asdict(receipt)), exam)
    return receipt

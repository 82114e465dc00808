"""Takes in what appears in a folder, once it has been written. It never moves or changes a file."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import InkgradeError, ScanError, UsageError
from inkgrade.marking.scripts import file_digest, printable
from inkgrade.pages import find_scans, read_pages
from inkgrade.station.intake.batches import Incoming, take_in
from inkgrade.station.intake.splitting import Split
from inkgrade.station.store import Store, audit, exams

CHANGED = "its file changed after it was taken in"
# Seconds: how long a file must lie unchanged, and how long a broken file or a short count is waited for.
SETTLING, PATIENCE = 5.0, 120.0
_POLL_SECONDS = 2.0
_MOST_FILES = 50_000
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".filepart", "~")
_WHO = "watched folder"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Watch:
    folder: Path
    split: Split
    trouble: str
    refusals: list[str]


def watch(store: Store, exam: int, folder: str, split: Split, *, who: str = "") -> None:
    """An empty `folder` stops the watching."""
    if folder:
        folder = str(_checked(store, exam, folder))
    with store.writing():
        store.run("INSERT OR IGNORE INTO intakes (exam) VALUES (?)", exam)
        sql = "UPDATE intakes SET folder = ?, split = ?, pages_each = ?, trouble = '' WHERE exam = ?"
        store.run(sql, folder, split.by, split.pages_each, exam)
        audit.record(store, exam, who, "watch folder", folder=folder)


def watch_of(store: Store, exam: int) -> Watch | None:
    if (row := store.one("SELECT * FROM intakes WHERE exam = ? AND folder != ''", exam)) is None:
        return None
    refused = store.all("SELECT refusal FROM watched_files WHERE exam = ? AND refusal != '' LIMIT 20", exam)
    split = Split(row["split"], row["pages_each"], row["folder"])
    return Watch(Path(row["folder"]), split, row["trouble"], [each[0] for each in refused])


class Watcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        # By exam and file: its stamp and when that was first seen, by our clock, since a share's may differ.
        self._seen: dict[int, dict[Path, tuple[str, float]]] = {}
        self._counts: dict[tuple[Path, str], int] = {}

    def poll(self, now: float) -> None:
        for exam in exams.listed(self._store):
            if not exam.finalised and (watched := watch_of(self._store, exam.id)):
                trouble = ""
                try:
                    self._look(exam.id, watched, now)
                except (InkgradeError, OSError) as error:
                    trouble = printable(str(error))
                if trouble != watched.trouble:
                    self._store.run("UPDATE intakes SET trouble = ? WHERE exam = ?", trouble, exam.id)

    def _look(self, exam: int, watched: Watch, now: float) -> None:
        rows = self._store.all("SELECT path, stamp, scan FROM watched_files WHERE exam = ?", exam)
        done = {Path(os.fsdecode(row["path"])): row for row in rows}
        before, seen = self._seen.get(exam, {}), {}
        for path, stamp in _stamps(watched.folder):
            if path not in done or done[path]["stamp"] != stamp:
                seen[path] = before[path] if before.get(path, ("",))[0] == stamp else (stamp, now)
        self._seen[exam] = seen
        ready = self._ready(seen, watched.split, now)
        files = {
            path: Incoming(path, printable(path.relative_to(watched.folder).as_posix())) for path in ready
        }
        digests = {path: file_digest(path) for path in ready}
        changed = [path for path in ready if path in done and done[path]["scan"] not in ("", digests[path])]
        for paths, hold in (([path for path in ready if path not in changed], ""), (changed, CHANGED)):
            if not paths:
                continue
            refused = take_in(
                self._store, exam, map(files.__getitem__, paths), watched.split, hold=hold, who=_WHO
            ).refused
            outcomes = [(path, refused.get(files[path].name, "")) for path in paths]
            self._store.run_many(
                "INSERT OR REPLACE INTO watched_files VALUES (?, ?, ?, ?, ?)",
                [
                    (exam, bytes(path), seen[path][0], "" if why else digests[path], why)
                    for path, why in outcomes
                ],
            )
            for path in paths:
                self._counts.pop((path, seen[path][0]), None)

    def _ready(self, seen: dict[Path, tuple[str, float]], split: Split, now: float) -> list[Path]:
        """Where a script spans files, nothing is taken until all of them lie still."""
        ages = {path: now - since for path, (_, since) in seen.items()}
        counts = {path: self._count(path, seen[path][0]) for path in seen if ages[path] >= SETTLING}
        ready = [path for path, count in counts.items() if count or ages[path] >= PATIENCE]
        if split.by == "file" or not ready:
            return ready
        short = split.by == "pages" and list(counts.values()).count(1) % split.pages_each
        return [] if len(ready) < len(seen) or (short and min(ages.values()) < PATIENCE) else ready

    def _count(self, path: Path, stamp: str) -> int:
        """0 unless it decodes to its end, as a file whose writer has stalled does not."""
        if (path, stamp) not in self._counts:
            try:
                self._counts[path, stamp] = sum(1 for _ in read_pages(path))
            except ScanError:
                self._counts[path, stamp] = 0
        return self._counts[path, stamp]


@contextmanager
def watching(store: Store) -> Iterator[None]:
    stopping = threading.Event()

    def work() -> None:
        watcher = Watcher(store)
        while not stopping.wait(_POLL_SECONDS):
            try:
                watcher.poll(time.monotonic())
            except Exception:  # The thread must outlive a full disk, or scans would pile up unseen.
                _log.exception("The watched folders could not be looked at")

    threading.Thread(target=work, name="watcher", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _checked(store: Store, exam: int, typed: str) -> Path:
    folder = Path(os.path.expanduser(typed.strip().strip("\"'")))  # noqa: PTH111 (never raises)
    if not folder.is_absolute() or not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise UsageError(f"{typed} is not a folder on the station; give its whole path")
    folder = folder.resolve()
    if store.folder.resolve().is_relative_to(folder) or Path.home().is_relative_to(folder):
        raise UsageError(f"{folder} holds much besides scans; make a folder for this exam's alone")
    sql = "SELECT name, folder FROM intakes JOIN exams ON id = exam WHERE folder != '' AND exam != ?"
    for name, other in store.all(sql, exam):
        if folder.is_relative_to(other) or Path(other).is_relative_to(folder):
            raise UsageError(f"{other} is being watched for the exam '{name}'; stop that first")
    return folder


def _stamps(folder: Path) -> Iterator[tuple[Path, str]]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not there; is its disk or share connected?")
    if len(found := find_scans([folder])) > _MOST_FILES:
        raise UsageError(f"{folder} has more than {_MOST_FILES:,} files; move some away")
    for path in found:
        with suppress(OSError):  # It was renamed meanwhile.
            if path.is_file() and not path.name.lower().endswith(_UNFINISHED):
                status = path.stat()
                yield path, f"{status.st_size} {status.st_mtime_ns}"

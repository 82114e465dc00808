"""Each page's reading, bound to the scan's hash and the recognizer's, so that nothing is read twice."""

from __future__ import annotations

import io
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from inkgrade.errors import ScanError
from inkgrade.reading.results import Evidence, Line, PageReading, Word
from inkgrade.station.store import scans
from inkgrade.station.store.database import NotFoundError, Store

if TYPE_CHECKING:
    from inkgrade.pages import PendingPage
    from inkgrade.reading import Reader
    from inkgrade.station.store.pages import StoredPage


@dataclass(frozen=True)
class Job:
    """Pages of one stored scan. `name` is for messages."""

    scan: str
    name: str
    numbers: tuple[int, ...]


class JobReader(Protocol):
    @property
    def description(self) -> str: ...

    def read(self, store: Store, jobs: Iterable[Job]) -> Iterator[PageReading | ScanError]:
        """One result for each page of each job, in order."""

    def close(self) -> None: ...


class LocalReader:
    """Loads the recognizer only when there is something to read."""

    def __init__(self, models: str | Path | None = None, backend: str = "auto") -> None:
        self._models, self._backend = models, backend
        self._reader: Reader | None = None

    @property
    def description(self) -> str:
        return self.loaded().description

    def read(self, store: Store, jobs: Iterable[Job]) -> Iterator[PageReading | ScanError]:
        yield from self.loaded().read_decoded(page for job in jobs for page in _fetched(store, job))

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()
        self._reader = None

    def loaded(self) -> Reader:
        from inkgrade.reading import Reader

        if self._reader is None:
            self._reader = Reader(self._models, self._backend)
        return self._reader


def has(store: Store, scan: str, number: int, reader: str) -> bool:
    return bool(
        store.one("SELECT 1 FROM readings WHERE (scan, number, reader) = (?, ?, ?)", scan, number, reader)
    )


def save(store: Store, job: Job, number: int, reader: str, result: PageReading | ScanError) -> None:
    """An error is kept without the file's name, since the same bytes may come again under another."""
    error = str(result).removeprefix(job.name) if isinstance(result, ScanError) else ""
    content = b"" if isinstance(result, ScanError) else _dump(result)
    with store.writing(durable=False):
        sql = "INSERT OR REPLACE INTO readings SELECT hash, ?, ?, ?, ? FROM scans WHERE hash = ?"
        store.run(sql, number, reader, error, content, job.scan)


def load(store: Store, scan: str, number: int, reader: str, name: str) -> PageReading | ScanError | None:
    """None if the page has not been read. A damaged reading is dropped, to be made again."""
    place = "FROM readings WHERE (scan, number, reader) = (?, ?, ?)"
    if (row := store.one(f"SELECT error, content {place}", scan, number, reader)) is None:
        return None
    if row["error"]:
        return ScanError(name + row["error"])
    try:
        return _parse(row["content"], name)
    except (ValueError, KeyError, TypeError, zlib.error):
        store.run(f"DELETE {place}", scan, number, reader)
        return None


def latest(store: Store, page: StoredPage) -> PageReading | None:
    """By whichever recognizer read the page last. None if it has not been read, or could not be."""
    sql = "SELECT reader FROM readings WHERE scan = ? AND number = ? ORDER BY rowid DESC LIMIT 1"
    found = load(store, page.scan, page.number, store.value(sql, page.scan, page.number) or "", page.source)
    return found if isinstance(found, PageReading) else None


def _fetched(store: Store, job: Job) -> Iterator[PendingPage | ScanError]:
    from inkgrade.pages import fetch_numbered

    try:
        with scans.open_file(store, job.scan) as file:
            yield from fetch_numbered(file, job.name, job.numbers)
    except NotFoundError:
        yield from (ScanError(f"{job.name}: it was deleted") for _ in job.numbers)


def _dump(page: PageReading) -> bytes:
    """A line of JSON, and then the words' evidence, whose alphabet is stored once."""
    kept = [word.evidence for line in page.lines for word in line.words if word.evidence]
    lines = [vars(line) | {"words": [_word_row(word) for word in line.words]} for line in page.lines]
    head = json.dumps(
        [kept[0].alphabet if kept else (), vars(page) | {"lines": lines}], separators=(",", ":")
    )
    # For the checksum alone: compressing probabilities takes long, and saves little beside the scan's size.
    return zlib.compress(b"".join([head.encode(), b"\n", *(each.frames for each in kept)]), 0)


def _word_row(word: Word) -> tuple[object, ...]:
    size = word.evidence and len(word.evidence.frames)
    return word.text, word.confidence, word.left, word.right, word.struck, size


def _parse(content: bytes, source: str) -> PageReading:
    stream = io.BytesIO(zlib.decompress(content))
    tokens, page = json.loads(stream.readline())
    alphabet = tuple(tokens)

    def word(row: list[Any]) -> Word:
        text, confidence, left, right, struck, size = row
        evidence = None if size is None else Evidence(alphabet, stream.read(size))
        return Word(text, confidence, left, right, struck, evidence)

    def line(stored: dict[str, Any]) -> Line:
        stored["polygon"], stored["words"] = (
            tuple(map(tuple, stored["polygon"])),
            tuple(map(word, stored["words"])),
        )
        return Line(**stored)

    return PageReading(**page | {"source": source, "lines": tuple(map(line, page["lines"]))})

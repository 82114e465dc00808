"""Each page's reading, bound to the scan's hash and the recognizer's, so that nothing is read twice."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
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
        return self._loaded().description

    def read(self, store: Store, jobs: Iterable[Job]) -> Iterator[PageReading | ScanError]:
        yield from self._loaded().read_decoded(page for job in jobs for page in _fetched(store, job))

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()
        self._reader = None

    def _loaded(self) -> Reader:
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
    failed = isinstance(result, ScanError)
    error, content = (str(result).removeprefix(job.name), b"") if failed else ("", _dump(result))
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
        stored = json.loads(zlib.decompress(row["content"]))
        alphabet = tuple(stored["alphabet"])
        lines = tuple(_line(line, alphabet) for line in stored["page"]["lines"])
        return PageReading(**stored["page"] | {"source": name, "lines": lines})
    except (ValueError, KeyError, TypeError, zlib.error):
        store.run(f"DELETE {place}", scan, number, reader)
        return None


def _fetched(store: Store, job: Job) -> Iterator[PendingPage | ScanError]:
    from inkgrade.pages import fetch_numbered

    try:
        with scans.open_file(store, job.scan) as file:
            yield from fetch_numbered(file, job.name, job.numbers)
    except NotFoundError:
        yield from (ScanError(f"{job.name}: it was deleted") for _ in job.numbers)


def _dump(page: object) -> bytes:
    """Compressed JSON. The alphabet, which all the words' evidence shares, is stored once."""
    alphabet: Sequence[str] = ()

    def plain(value: Any) -> Any:
        nonlocal alphabet
        if not isinstance(value, Evidence):
            return vars(value)
        alphabet = value.alphabet
        return base64.b64encode(value.frames).decode()

    body = json.dumps(page, default=plain)
    return zlib.compress(f'{{"alphabet": {json.dumps(alphabet)}, "page": {body}}}'.encode(), 1)


def _line(line: dict[str, Any], alphabet: tuple[str, ...]) -> Line:
    for word in line["words"]:
        word["evidence"] = word["evidence"] and Evidence(alphabet, base64.b64decode(word["evidence"]))
    line["polygon"] = tuple((x, y) for x, y in line["polygon"])
    line["words"] = tuple(Word(**word) for word in line["words"])
    return Line(**line)

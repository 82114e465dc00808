"""Scan files, stored once each under the hash of their content."""

from __future__ import annotations

import hashlib
import io
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from inkgrade.errors import ScanError
from inkgrade.station.store.database import NotFoundError, Store

if TYPE_CHECKING:
    from inkgrade.pages import Page

# A transaction for each, so that a large upload never holds up a teacher's mark.
_CHUNK = 1 << 20
_ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Scan:
    hash: str
    size: int
    pages: int


def find(store: Store, digest: str) -> Scan | None:
    row = store.one("SELECT hash, size, pages FROM scans WHERE hash = ? AND whole", digest)
    return None if row is None else Scan(*row)


def add(store: Store, path: Path, digest: str = "") -> Scan:
    """Copies a file in, unless its content is there. Raises ScanError if it is not a scan."""
    from inkgrade.marking.scripts import file_digest
    from inkgrade.pages import count_pages

    digest = digest or file_digest(path)
    if known := find(store, digest):
        return known
    pages = count_pages(path)
    try:
        with path.open("rb") as file:
            return copy_in(store, file, str(path), digest, pages)
    except OSError as error:
        raise ScanError(f"{path}: cannot be read: {error.strerror}") from error


def copy_in(store: Store, file: BinaryIO, name: str, digest: str, pages: int) -> Scan:
    """Raises ScanError, and keeps nothing, unless the content has that `digest`."""
    seen, size = hashlib.sha256(), 0
    with store.writing(durable=False):
        store.run("INSERT OR IGNORE INTO scans VALUES (?, 0, ?, 0, ?)", digest, pages, time.time())
    for number, chunk in enumerate(iter(partial(file.read, _CHUNK), b"")):
        seen.update(chunk)
        size += len(chunk)
        with store.writing(durable=False):
            sql = "INSERT OR REPLACE INTO chunks SELECT hash, ?, ? FROM scans WHERE hash = ? AND NOT whole"
            store.run(sql, number, chunk, digest)
    with store.writing(durable=False):
        if seen.hexdigest() == digest:
            store.run("DELETE FROM chunks WHERE scan = ? AND number * ? >= ?", digest, _CHUNK, size)
            if store.value("SELECT sum(length(content)) FROM chunks WHERE scan = ?", digest) == size:
                store.run("UPDATE scans SET size = ?, whole = 1 WHERE hash = ?", size, digest)
                return Scan(digest, size, pages)
        store.run("DELETE FROM scans WHERE hash = ? AND NOT whole", digest)
    raise ScanError(f"{name}: it changed while it was being copied; try again when it is complete")


def open_file(store: Store, digest: str) -> BinaryIO:
    """The scan's bytes, fetched as they are read."""
    if (scan := find(store, digest)) is None:
        raise NotFoundError("There is no such scan")
    return io.BufferedReader(_Chunks(store, scan), 1 << 16)


def decode(
    store: Store, digest: str, numbers: Iterable[int], name: str = "scan"
) -> Iterator[Page | ScanError]:
    """One result for each of these pages, counted from 1."""
    from inkgrade.pages import decode_pages

    with open_file(store, digest) as file:
        yield from decode_pages(file, name, numbers)


def image(store: Store, digest: str, number: int) -> Page:
    """One page, decoded. Raises ScanError."""
    (page,) = decode(store, digest, [number])
    if isinstance(page, ScanError):
        raise page
    return page


def drop_unused(store: Store, digests: Iterable[str] = ()) -> None:
    """Of `digests`, and of the scans that an interrupted intake left long ago, those in no exam."""
    unused = "DELETE FROM scans WHERE NOT EXISTS (SELECT 1 FROM pages WHERE scan = hash)"
    store.run_many(f"{unused} AND hash = ?", ((digest,) for digest in digests))
    store.run(f"{unused} AND added < ?", time.time() - _ABANDONED_SECONDS)


class _Chunks(io.RawIOBase):
    def __init__(self, store: Store, scan: Scan) -> None:
        self._store, self._scan, self._at = store, scan, 0
        self._number, self._chunk = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._scan.size)[whence]) < 0:
            raise OSError("a position before the start of the file")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        number, start = divmod(min(self._at, self._scan.size), _CHUNK)
        if number != self._number:
            sql = "SELECT content FROM chunks WHERE scan = ? AND number = ?"
            self._number, self._chunk = number, self._store.value(sql, self._scan.hash, number) or b""
        part = self._chunk[start : start + len(buffer)]
        buffer[: len(part)] = part
        self._at += len(part)
        return len(part)

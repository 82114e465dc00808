"""Keeps each scan's reading, so that a run resumes and a corrected key costs no reading."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inkgrade.errors import ScanError
from inkgrade.marking.scripts import file_digest
from inkgrade.reading.results import Evidence, Line, PageReading, Word
from inkgrade.tables import write_atomically

if TYPE_CHECKING:
    from inkgrade.reading import Reader


def read_scans(
    reader: Reader, scans: Sequence[Path], folder: Path | None
) -> Iterator[list[PageReading] | ScanError]:
    """Each scan's pages, or why it was refused, in order."""
    entries = [_entry(folder, scan, reader.fingerprint) if folder else None for scan in scans]
    stored = [entry is not None and entry.exists() for entry in entries]
    fresh = reader.read_many([scan for scan, known in zip(scans, stored, strict=True) if not known])
    for scan, entry, known in zip(scans, entries, stored, strict=True):
        if entry and known and (pages := _load(entry, scan)) is not None:
            yield pages
            continue
        _, result = next(reader.read_many([scan]) if known else fresh)
        if entry and not isinstance(result, ScanError):
            write_atomically(entry, _dump(result))
        yield result


def _entry(folder: Path, scan: Path, fingerprint: str) -> Path | None:
    digest = file_digest(scan, fingerprint)
    return folder / f"{digest}.reading" if digest else None


def _dump(pages: list[PageReading]) -> bytes:
    """Compressed JSON. The alphabet, which all the words' evidence shares, is stored once."""
    alphabet: list[str] = []

    def plain(value: Any) -> Any:
        if not isinstance(value, Evidence):
            return vars(value)
        alphabet[:] = value.alphabet
        return base64.b64encode(value.frames).decode()

    body = json.dumps(pages, default=plain)
    return zlib.compress(f'{{"alphabet": {json.dumps(alphabet)}, "pages": {body}}}'.encode(), 1)


def _load(entry: Path, scan: Path) -> list[PageReading] | None:
    try:
        stored = json.loads(zlib.decompress(entry.read_bytes()))
        alphabet = tuple(stored["alphabet"])
        return [
            PageReading(
                **page
                | {"source": str(scan), "lines": tuple(_line(line, alphabet) for line in page["lines"])}
            )
            for page in stored["pages"]
        ]
    except (OSError, ValueError, KeyError, TypeError, zlib.error):
        return None


def _line(line: dict[str, Any], alphabet: tuple[str, ...]) -> Line:
    for word in line["words"]:
        word["evidence"] = word["evidence"] and Evidence(alphabet, base64.b64decode(word["evidence"]))
    line["polygon"] = tuple((x, y) for x, y in line["polygon"])
    line["words"] = tuple(Word(**word) for word in line["words"])
    return Line(**line)

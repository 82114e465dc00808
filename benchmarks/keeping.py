"""A reader that keeps its readings in a store, so that measuring the marking again costs no reading."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from inkgrade.errors import ScanError
from inkgrade.reading import PageReading, Reader
from inkgrade.station.store import Store, readings, scans


class KeepingReader(Reader):
    def __init__(self, folder: Path, models: Path | None = None) -> None:
        super().__init__(models)
        self._store = Store(folder)

    def read_many(self, paths: Iterable[str | Path]) -> Iterator[tuple[Path, list[PageReading] | ScanError]]:
        store, reader = self._store, self.fingerprint
        for path in map(Path, paths):
            scan = scans.add(store, path)
            job = readings.Job(scan.hash, str(path), tuple(range(1, scan.pages + 1)))
            pages = [readings.load(store, scan.hash, number, reader, job.name) for number in job.numbers]
            if None in pages:
                pages = list(self.read(path))
                for page in pages:
                    readings.save(store, job, page.page, reader, page)
            yield path, pages

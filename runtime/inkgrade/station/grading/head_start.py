"""Reads a first run's scans from their own files, while the store is filled and marking loads and works."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from inkgrade.errors import ScanError
from inkgrade.marking.scripts import Script, printable
from inkgrade.reading.results import PageReading
from inkgrade.station.store import Store
from inkgrade.station.store.readings import Job, LocalReader

# A reading is small, and this many keep the cores busy for as long as marking takes to load.
_PAGES_AHEAD = 64


class HeadStart:
    """A `JobReader`, made before the scripts are hashed, whose jobs come in the order of the scripts.

    A file that is not as it was then, and a page that failed, is read again from the store's copy.
    """

    def __init__(self, scripts: Sequence[Script], reader: LocalReader) -> None:
        self._scripts, self._reader = scripts, reader
        files = (file for script in scripts for file in script.files)
        self._files = {printable(str(file)): (place, file, _stamp(file)) for place, file in enumerate(files)}
        self._thread = ThreadPoolExecutor(1, "inkgrade-ahead")
        self._coming: deque[Future[PageReading | None]] = deque()
        self._pages: Iterator[PageReading] = iter(())

    def start(self) -> None:
        hashing = [self._thread.submit(Script.digest, script) for script in self._scripts]
        # The recognizer loads meanwhile, on the caller's thread, where Ctrl-C can stop an engine's build.
        reader = self._reader.loaded()
        wait(hashing)
        results = reader.read_all(_distinct_files(self._scripts))
        self._pages = (each for each in results if isinstance(each, PageReading))
        for _ in range(_PAGES_AHEAD):
            self._ask()

    @property
    def description(self) -> str:
        return self._reader.description

    def read(self, store: Store, jobs: Iterable[Job]) -> Iterator[PageReading | ScanError]:
        for job in jobs:
            for done, number in enumerate(job.numbers):
                if (page := self._take(job.name, number)) is None:
                    yield from self._reader.read(store, [replace(job, numbers=job.numbers[done:])])
                    break
                yield page

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._pages = iter(())  # Dropping the stream cancels the pages that it has asked for.
        self._reader.close()

    def _ask(self) -> None:
        self._coming.append(self._thread.submit(next, self._pages, None))

    def _take(self, name: str, number: int) -> PageReading | None:
        """Passes over earlier pages, which another run has stored or whose file was refused."""
        if name not in self._files:
            return None
        place, file, stamp = self._files[name]
        while self._coming and (page := self._coming[0].result()):
            found = self._files[printable(page.source)][0], page.page
            if found > (place, number):
                break
            self._coming.popleft()
            self._ask()
            if found == (place, number):
                return replace(page, source=name) if stamp and stamp == _stamp(file) else None
        return None


def _distinct_files(scripts: Sequence[Script]) -> list[Path]:
    firsts: dict[str, Path] = {}
    for script in scripts:
        for file, digest in zip(script.files, script.file_digests, strict=True):
            firsts.setdefault(digest, file)
    return [file for digest, file in firsts.items() if digest]


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

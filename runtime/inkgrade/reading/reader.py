"""Reads scans, a page at a time, on all the cores."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from inkgrade.bundle import Bundle, Model
from inkgrade.errors import ScanError
from inkgrade.pages import Page, PendingPage, fetch_pages, finish_page
from inkgrade.reading.booklet.form import DAMAGED
from inkgrade.reading.booklet.locating import DamagedError, Located, locate
from inkgrade.reading.decoding import Symbol, split_words
from inkgrade.reading.orientation import View, read_line, read_upright
from inkgrade.reading.recognizer import Recognizer
from inkgrade.reading.results import Evidence, Line, PageReading, Word, to_polygon
from inkgrade.reading.script import STRUCK, to_text
from inkgrade.reading.strips import Strip
from inkgrade.reading.workers import Workers

# Raise this when a change to the code alters what is read, so that stored readings are made again.
_READING_VERSION = 7

_Item = Page | PendingPage | ScanError | None


class Reader:
    """`Reader().read(path)` yields the text of each page. With `line`, each image is one word or line."""

    def __init__(
        self, models: str | Path | None = None, backend: str = "auto", *, line: bool = False
    ) -> None:
        model = Bundle.open(models).model("recognizer")
        self._workers = Workers()
        self._recognizer = Recognizer(model, backend, self._workers)
        self._one_line = line
        self.description = self._recognizer.runner.description
        self.fingerprint = reading_fingerprint(model, line)

    @property
    def recognizer(self) -> Recognizer:
        return self._recognizer

    def read(self, path: str | Path) -> Iterator[PageReading]:
        """Raises ScanError at the first page that cannot be read."""
        for result in self.read_all([path]):
            if isinstance(result, ScanError):
                raise result
            yield result

    def read_all(self, paths: Iterable[str | Path]) -> Iterator[PageReading | ScanError]:
        """Every page of every file in order, with an error in the place of what cannot be read."""
        return self.read_decoded(_pages_of([Path(path) for path in paths]))

    def read_decoded(self, pages: Iterable[_Item]) -> Iterator[PageReading | ScanError]:
        """One result for each page, in order. An error passes through, and None is left out."""
        return (result for result in self._stream(pages) if result is not None)

    def read_many(self, paths: Iterable[str | Path]) -> Iterator[tuple[Path, list[PageReading] | ScanError]]:
        """Each file's pages, or why it was refused, in the order given."""
        files = [Path(path) for path in paths]
        results = self._stream(_pages_of(files))
        for path in files:
            outcomes = list(iter(results.__next__, None))
            errors = [outcome for outcome in outcomes if isinstance(outcome, ScanError)]
            yield path, errors[0] if errors else [page for page in outcomes if isinstance(page, PageReading)]

    def close(self) -> None:
        self._recognizer.runner.close()

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stream(self, items: Iterable[_Item]) -> Iterator[PageReading | ScanError | None]:
        """Results in order, with None after each file. Only a few pages are in memory at once."""
        return self._workers.stream(None if item is None else partial(self._finish, item) for item in items)

    def _finish(self, item: Page | PendingPage | ScanError) -> PageReading | ScanError:
        page = finish_page(item)
        return page if isinstance(page, ScanError) else self._read_page(page)

    def _read_page(self, page: Page) -> PageReading | ScanError:
        try:
            if not self._one_line and (located := locate(page.grey)):
                return self._read_booklet(page, located)
            view, readings = (read_line if self._one_line else read_upright)(page, self._recognizer)
        except DamagedError:
            return PageReading(page.source, page.number, page.width, page.height, (), code=DAMAGED)
        except ValueError as error:
            return ScanError(f"{page.source}: page {page.number} does not look like writing: {error}")
        lines = [self._line(view, *read) for read in zip(view.strips, readings, strict=True)]
        found = tuple(filter(None, lines))
        return PageReading(page.source, page.number, page.width, page.height, found, view.degrees)

    def _read_booklet(self, page: Page, located: Located) -> PageReading:
        from inkgrade.reading.booklet.boxes import boxed_view

        def unread(outline: np.ndarray) -> Line:
            return Line("", 0.0, to_polygon(view.to_input(outline)), ())

        view = boxed_view(page, located, self._recognizer.rules)
        readings = self._recognizer.recognize([strip.ink for strip in view.strips])
        lines = [
            replace(self._line(view, strip, symbols) or unread(strip.polygon), box=box)
            for strip, symbols, box in zip(view.strips, readings, view.boxes, strict=True)
        ]
        lines += [replace(unread(outline), box=box) for outline, box in view.unread]
        size = page.width, page.height
        return PageReading(page.source, page.number, *size, tuple(lines), view.degrees, located.sheet.code)

    def _line(self, view: View, strip: Strip, symbols: list[Symbol]) -> Line | None:
        runs = list(split_words(symbols))
        if not runs:
            return None
        confidence = self._recognizer.decoder.confidence
        reach = strip.ink.shape[0] / 6  # about half a letter
        edges = [column for run in runs for column in (run[0].position - reach, run[-1].position + reach)]
        xs = np.interp(edges, np.arange(len(strip.columns)), strip.columns)
        points = view.to_upright(np.column_stack([xs, np.full(len(xs), strip.polygon[:, 1].mean())]))
        words = []
        for run, (left, right) in zip(runs, points[:, 0].reshape(-1, 2).tolist(), strict=True):
            struck = run[0].token == STRUCK
            text = "" if struck else to_text([symbol.token for symbol in run])
            frames = b"".join(symbol.frames for symbol in run)
            evidence = Evidence(self._recognizer.rules.alphabet, frames) if frames else None
            words.append(Word(text, confidence(run), round(left), round(right), struck, evidence))
        return Line(
            " ".join(word.text for word in words if word.text),
            confidence([symbol for run in runs for symbol in run]),
            to_polygon(view.to_input(strip.polygon)),
            tuple(words),
            crossed_out=strip.crossed_out,
        )


def reading_fingerprint(recognizer: Model, line: bool = False) -> str:
    """The same only where the same page gives the same reading."""
    identity = json.dumps([_READING_VERSION, line, recognizer.files, recognizer.settings], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()


def _pages_of(paths: list[Path]) -> Iterator[_Item]:
    for path in paths:
        try:
            yield from fetch_pages(path)
        except ScanError as error:
            yield error
        yield None

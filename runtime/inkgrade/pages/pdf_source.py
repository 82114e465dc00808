"""A file as PDFium reads it: through a callback, which loses any error and leaves the page half drawn."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inkgrade.interrupts import held_interrupt


class Source:
    def __init__(self, file: Any) -> None:
        self.seek, self.tell, self.read = file.seek, file.tell, file.read
        self._file = file
        self._failure: Exception | None = None

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._file.readinto(buffer))
        except Exception as error:
            self._failure = error
            return 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Raises what the callback met, for later pages too: PDFium keeps an object as it first read it."""
        with held_interrupt():
            try:
                yield
            finally:
                if self._failure is not None:
                    raise self._failure

"""Tesseract behind the reader's interface. It is slow, so each output is kept."""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from inkgrade.pages import Page, read_pages
from inkgrade.reading import Line, PageReading
from inkgrade.reading.results import to_polygon
from inkgrade.tables import write_atomically

_WORD_LEVEL = "5"


class Tesseract:
    """It is given the same decoded pages as Inkgrade, since it reads no PDF."""

    def __init__(self, cache: Path, *, line: bool) -> None:
        if not shutil.which("tesseract"):
            raise SystemExit("Tesseract is missing: apt install tesseract-ocr tesseract-ocr-tel")
        cache.mkdir(parents=True, exist_ok=True)
        self._cache = cache
        self._command = [
            "tesseract",
            "stdin",
            "stdout",
            "-l",
            "tel+eng",
            "--psm",
            "7" if line else "3",
            "tsv",
        ]
        self._version = subprocess.run(["tesseract", "--version"], capture_output=True, check=True).stdout

    def read_many(self, paths: Iterable[Path]) -> Iterator[tuple[Path, list[PageReading]]]:
        return ((path, [self._read(page) for page in read_pages(path)]) for path in paths)

    def _read(self, page: Page) -> PageReading:
        rows = [row.split("\t") for row in self._table(page).splitlines()]
        words = [row for row in rows if row[0] == _WORD_LEVEL and row[-1].strip()]
        lines = []
        for _, group in itertools.groupby(words, lambda row: row[2:5]):
            line = list(group)
            boxes = [map(int, row[6:10]) for row in line]
            corners = [
                corner for x, y, width, height in boxes for corner in ((x, y), (x + width, y + height))
            ]
            lines.append(Line(" ".join(row[-1] for row in line), 1.0, to_polygon(page.to_input(corners)), ()))
        return PageReading(page.source, page.number, page.width, page.height, tuple(lines))

    def _table(self, page: Page) -> str:
        image = io.BytesIO()
        Image.fromarray(page.grey).save(image, "PPM")
        digest = hashlib.sha256(self._version + " ".join(self._command).encode() + image.getvalue())
        kept = self._cache / f"{digest.hexdigest()}.tsv"
        if not kept.exists():
            env = {**os.environ, "OMP_THREAD_LIMIT": "1"}
            done = subprocess.run(
                self._command, input=image.getvalue(), capture_output=True, env=env, check=True
            )
            write_atomically(kept, done.stdout)
        return kept.read_text("utf-8")

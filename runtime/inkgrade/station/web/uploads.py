"""Uploaded files, laid on disk for the length of a request."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import UploadFile

from inkgrade.errors import UsageError
from inkgrade.station.intake.batches import Incoming
from inkgrade.station.store import Store

_LONGEST_NAME = 240


@contextmanager
def saved(store: Store, files: Iterable[UploadFile]) -> Iterator[list[Incoming]]:
    """A browser's name for a file is only ever a label. Errors about the files name them by it."""
    with tempfile.TemporaryDirectory(dir=store.folder, prefix=".upload-") as folder:
        incoming = []
        try:
            for number, file in enumerate(each for each in files if each.filename):
                parts = str(file.filename).replace("\\", "/").split("/")
                name = "/".join(part for part in parts if part.strip(".")) or "scan"
                incoming.append(Incoming(Path(folder, f"{number}.upload"), name[-_LONGEST_NAME:]))
                with incoming[-1].path.open("wb") as copy:
                    shutil.copyfileobj(file.file, copy)
        except OSError as error:
            raise UsageError(f"The upload cannot be stored: {error.strerror}") from error
        if not incoming:
            raise UsageError("Choose a file first.")
        try:
            yield incoming
        except UsageError as error:
            if str(incoming[0].path) not in str(error):
                raise
            raise UsageError(str(error).replace(str(incoming[0].path), incoming[0].name)) from error

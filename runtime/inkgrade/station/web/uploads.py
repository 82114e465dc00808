"""Uploaded files, laid on disk for the length of a request."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
from fastapi import UploadFile

from inkgrade.atomic import replace_file
from inkgrade.errors import ScanError, UsageError
from inkgrade.pages import read_pages
from inkgrade.station.intake import camera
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


def flatten_photograph(frame: Incoming) -> bool:
    """Replaces a camera's frame by the page in it, if the page's edges are found."""
    try:
        flat = camera.flatten(next(read_pages(frame.path)).grey)
    except ScanError as error:
        raise ScanError(str(error).replace(str(frame.path), frame.name)) from error
    if flat is not None:
        replace_file(frame.path, cv2.imencode(".jpg", flat, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes())
    return flat is not None

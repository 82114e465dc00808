"""Replaces a file in one step."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def replace_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """A power cut leaves the old file or the new one, never a part. Makes the folder; raises OSError."""
    with drafting(path, private=private) as draft:
        draft.write_bytes(content)


@contextmanager
def drafting(path: Path, *, private: bool = False) -> Iterator[Path]:
    """An empty file that takes the place of `path` if all goes well. Only its owner reads a `private` one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        draft.touch(0o600 if private else 0o666)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Clears up after a writer of `path` that was killed. No other may be at work."""
    for draft in path.parent.glob(f".{path.name}.*.tmp"):
        draft.unlink(missing_ok=True)

"""Turns the paths that a user gives into a list of scans."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}
# Only what cannot be a scan is passed over. Anything else is tried, and named if it is refused.
_COMPANION_SUFFIXES = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".xls",
    ".ods",
    ".txt",
    ".md",
    ".json",
    ".jsonl",
    ".xml",
    ".log",
    ".db",
    ".db-wal",
    ".db-shm",
}


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts page2 before page10, whatever the case."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def find_scans(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """List files as given, and the scans under each folder in natural order.

    A missing path, a folder that cannot be listed and a given folder without scans stay in the
    list, so that reading them raises the error that names them.
    """
    scans: list[Path] = []
    for path in map(Path, paths):
        scans += list(_walk(path, frozenset())) or [path]
    return scans


def _walk(path: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    try:
        children = sorted(path.iterdir(), key=lambda child: (natural_key(child.stem), child.suffix))
    except OSError:
        yield path
        return
    real = path.resolve()
    if real in ancestors:  # A link to a folder above.
        return
    for child in children:
        if not is_clutter(child):
            yield from _walk(child, ancestors | {real})


def is_clutter(path: Path) -> bool:
    name = path.name.casefold()
    if name.startswith(".") or name in _SYSTEM_NAMES:
        return True
    return path.suffix.casefold() in _COMPANION_SUFFIXES and not os.path.isdir(path)  # noqa: PTH112 (never raises)

"""Groups scans into scripts and names them."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from inkgrade.pages import find_scans


@dataclass(frozen=True)
class Script:
    name: str
    files: tuple[Path, ...]

    @cached_property
    def file_digests(self) -> list[str]:
        return [file_digest(file) for file in self.files]

    def digest(self) -> str:
        """Tells this script from another of the same name. Empty if a file cannot be opened."""
        digests = self.file_digests
        return hashlib.sha256("".join(digests).encode()).hexdigest()[:24] if all(digests) else ""


def file_digest(path: Path) -> str:
    """Empty if the file cannot be opened: reading it names the cause."""
    digest = hashlib.sha256()
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()


def printable(name: str) -> str:
    """A file's name need not be valid UTF-8, but what is stored or shown must be."""
    return name.encode("utf-8", "backslashreplace").decode()


def find_scripts(paths: Iterable[str | Path], per_folder: bool = False) -> list[Script]:
    """Scripts that would share a name are named by their paths, so that two students never merge."""
    groups: dict[Path, dict[Path, Path]] = {}
    for scan in find_scans(paths):
        whole = Path(os.path.abspath(scan))  # noqa: PTH100 (a link keeps its own name)
        home = whole.parent if per_folder and not whole.is_dir() else whole
        groups.setdefault(home, {}).setdefault(whole, scan)
    names = {home: printable(home.name if per_folder else home.stem) for home in groups}
    while clashes := [name for name, count in Counter(names.values()).items() if count > 1]:
        for clash in clashes:
            homes = [home for home in groups if names[home] == clash]
            root = os.path.commonpath([home.parent for home in homes])
            longer = {home: printable(home.relative_to(root).as_posix()) for home in homes}
            taken = set(names.values()) & set(longer.values()) - {clash}
            names.update({home: printable(home.as_posix()) for home in homes} if taken else longer)
    return [Script(names[home], tuple(files.values())) for home, files in groups.items()]

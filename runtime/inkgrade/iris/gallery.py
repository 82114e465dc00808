"""The one folder that holds everything made from people's irises, readable only by its owner."""

from __future__ import annotations

import hashlib
import io
import logging
import os
import shutil
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from inkgrade.atomic import replace_file
from inkgrade.bundle import Bundle, Model
from inkgrade.errors import BundleError, UsageError
from inkgrade.iris.eye import COLUMNS, ROWS
from inkgrade.iris.features import MODEL

log = logging.getLogger(__name__)

_NOTICE = "inkgrade-iris.txt"
_NOTICE_TEXT = (
    "Biometric data. Do not copy or back up this folder: `inkgrade iris forget` cannot reach copies.\n"
)
_LONGEST_NAME = 40  # as for a roll number at the kiosk


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    strips: np.ndarray


def tidy_name(name: str) -> str:
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(tidy) <= _LONGEST_NAME or {unicodedata.category(each) for each in tidy} & {"Cc", "Cs"}:
        raise UsageError(
            f"{name[:60]!r} cannot name a person: give 1 to {_LONGEST_NAME} printable characters"
        )
    return tidy


def key_of(name: str) -> str:
    """Names the person's file and their output of the network. Case does not count."""
    return hashlib.sha256(tidy_name(name).casefold().encode()).hexdigest()[:24]


class Gallery:
    """`people/` has their strips, `network/` the bundle and its engines, `training/` a run's state."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser()
        self.network, self.training = self.folder / "network", self.folder / "training"
        self._people = self.folder / "people"
        # Its permissions are changed and its subfolders deleted, so it must be no one else's.
        if (
            self.folder.exists()
            and not self.exists()
            and (self.folder.is_file() or any(self.folder.iterdir()))
        ):
            raise UsageError(f"{self.folder} is not an iris gallery; give a new or empty folder")

    def exists(self) -> bool:
        return (self.folder / _NOTICE).is_file()

    def enrolled(self) -> list[str]:
        """Everyone's key."""
        return sorted(path.stem for path in self._people.glob("[!.]*.npz"))

    def person(self, key: str) -> Person | None:
        path = self._path(key)
        try:
            with path.open("rb") as file, np.load(file) as saved:
                person = Person(str(saved["name"]), saved["strips"])
            if person.strips.shape[1:] != (ROWS, COLUMNS) or not len(person.strips):
                raise ValueError("it holds no strips")
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UsageError(
                f"{path} is damaged. Delete it, run `inkgrade iris train`, and enrol that person again."
            ) from error
        return person

    def people(self) -> list[Person]:
        """In the order of their keys."""
        return [person for key in self.enrolled() if (person := self.person(key))]

    def model(self) -> Model:
        if not self.enrolled():
            raise UsageError(f"Nobody is enrolled in {self.folder}. Run: inkgrade iris enrol NAME IMAGE...")
        try:
            return Bundle.open(self.network).model(MODEL)
        except BundleError as error:
            raise BundleError(f"{self.folder} has no trained network. Run: inkgrade iris train") from error

    def is_trained(self) -> bool:
        """Whether the network knows just the people who are enrolled."""
        try:
            return set(self.model().settings.get("people", ())) == set(self.enrolled())
        except (UsageError, BundleError):
            return False

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold it for all writing. It waits for any other writer, and clears up after one that was killed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        previous = os.umask(0o077)
        try:
            if not self.exists():
                (self.folder / _NOTICE).write_text(_NOTICE_TEXT)
            with self.lock():
                for draft in self.folder.rglob(".*.tmp"):
                    draft.unlink()
                yield
        finally:
            os.umask(previous)

    @contextmanager
    def lock(self) -> Iterator[None]:
        lock = FileLock(self.folder / "lock", mode=0o600)
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            log.warning("Waiting for another `inkgrade iris` command to finish.")
            held = lock.acquire()
        with held:
            yield

    def save(self, person: Person) -> None:
        content = io.BytesIO()
        np.savez(content, name=person.name, strips=person.strips)
        replace_file(self._path(key_of(person.name)), content.getvalue(), private=True)

    def forget(self, keys: Iterable[str]) -> None:
        """The weights go first, so that they never outlast the record of who is in them."""
        files = [path for key in keys if (path := self._path(key)).exists()]
        remove_folder(self.training)
        if files or not self.is_trained():
            remove_folder(self.network)
        for path in files:
            path.unlink()

    def _path(self, key: str) -> Path:
        return self._people / f"{key}.npz"


def remove_folder(folder: Path) -> None:
    """Raises OSError if any of it stays."""
    if folder.exists():
        shutil.rmtree(folder)

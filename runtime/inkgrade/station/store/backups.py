"""A backup is a whole copy of the database in one file, safe to take while the station is in use."""

from __future__ import annotations

import hashlib
import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path

from filelock import Timeout

from inkgrade.atomic import drafting
from inkgrade.errors import UsageError
from inkgrade.station.store import audit
from inkgrade.station.store.database import APPLICATION, FILE_NAME, Store, StoreError, check_format, schema

_PARTS = "SELECT type, name FROM sqlite_master"


def back_up(store: Store, target: Path) -> Path:
    """Into a folder, it takes a dated name. It replaces nothing but an earlier backup."""
    if target.is_dir():
        target /= f"inkgrade-{_moment()}.db"
    if target.name.startswith(FILE_NAME) and target.resolve().parent == store.folder.resolve():
        raise UsageError(f"{target} is the database itself; give the backup another name")
    try:
        if target.exists() and not _is_backup(target):
            raise UsageError(f"{target} is not a backup, so it is not replaced; give another name")
        with drafting(target, private=True) as draft, closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            store.copy_to(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if copy.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise StoreError(f"{store.path} is damaged, so no backup was made of it")
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"cannot back up to {target}: {getattr(error, 'strerror', error)}") from error
    return target


def restore(backup: Path, folder: Path, *, force: bool = False) -> Path | None:
    """Checks the whole backup first. With `force` it replaces a store, and returns where that is kept."""
    with closing(_checked(backup)) as source, ExitStack() as stack:
        if (path := folder / FILE_NAME).exists() and path.samefile(backup):
            raise UsageError(f"{backup} is the database itself; give a backup of it")
        try:
            store = stack.enter_context(Store(folder))
            used = bool(store.one("SELECT 1 FROM exams"))
        except StoreError:
            store, used = None, True
        if used and not force:
            raise UsageError(f"{folder} already has a database; --force replaces it and keeps a copy")
        kept = folder / f"before-restore-{_moment()}" if used else None
        try:
            if store is not None:
                stack.enter_context(store.lock("serve").acquire(timeout=0))
            if kept:
                kept.mkdir(mode=0o700)
                store = _put_aside(store, folder, kept)
                # Beside an older database, a later table's automatic marks would pass for a teacher's edits.
                for table in folder.glob("marks*.csv"):
                    table.replace(kept / table.name)
        except Timeout:
            raise UsageError(f"A station is running on {folder}; stop it first") from None
        except OSError as error:
            raise UsageError(f"cannot write in {folder}: {error.strerror}") from error
        store = store or stack.enter_context(Store(folder))
        store.copy_from(source)
        audit.record(store, None, "", "restore", kept=kept and kept.name)
        return kept


def _put_aside(store: Store | None, folder: Path, aside: Path) -> Store | None:
    """A sound database is copied, and stays open. A damaged one is moved as it is."""
    if store is not None:
        with suppress(StoreError):
            back_up(store, aside / FILE_NAME)
            return store
        store.close()
    for part in folder.glob(f"{FILE_NAME}*"):
        if part.name.removeprefix(FILE_NAME) in ("", "-wal", "-shm"):
            part.replace(aside / part.name)
    return None


def _checked(backup: Path) -> sqlite3.Connection:
    if not backup.is_file():
        raise UsageError(f"{backup}: there is no such file")
    try:
        source = sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)
        source.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
        check_format(source, backup)
        with closing(sqlite3.connect(":memory:")) as fresh:
            fresh.executescript(schema())
            # A trigger or a view in a file from elsewhere would run as part of every later change.
            if set(source.execute(_PARTS)) != set(fresh.execute(_PARTS)):
                raise sqlite3.DatabaseError("its tables are not Inkgrade's")
        if source.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("it fails SQLite's check")
        _check_scans(source)
    except sqlite3.Error as error:
        raise StoreError(f"{backup} is damaged or is not a backup: {error}") from error
    return source


def _check_scans(source: sqlite3.Connection) -> None:
    """They are nearly all of the file, and SQLite's own check does not look inside them."""
    for (digest,) in source.execute("SELECT hash FROM scans WHERE whole"):
        seen = hashlib.sha256()
        for (chunk,) in source.execute(
            "SELECT CAST(content AS BLOB) FROM chunks WHERE scan = ? ORDER BY number", [digest]
        ):
            seen.update(chunk)
        if seen.hexdigest() != digest:
            raise sqlite3.DatabaseError("a scan does not match its hash")


def _is_backup(path: Path) -> bool:
    """By SQLite's header: Inkgrade's mark, and no write-ahead log, which a database in use has."""
    with path.open("rb") as file:
        header = file.read(72)
    return header[68:] == APPLICATION and header[18] == 1


def _moment() -> str:
    return datetime.now().strftime("%Y-%m-%d-%H%M%S-%f")[:-3]

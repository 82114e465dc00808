"""The connection, its transactions and the format of the file."""

from __future__ import annotations

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inkgrade.errors import InkgradeError, UsageError

if TYPE_CHECKING:
    from filelock import FileLock

FILE_NAME = "inkgrade.db"
FORMAT = 1
APPLICATION = b"Inkg"
_APPLICATION_ID = int.from_bytes(APPLICATION, "big")
_PATIENCE_SECONDS = 120
_CURES = {
    "disk is full": "the disk is full; make room and do the same again, which resumes",
    "disk I/O error": "the disk is full or failing; make room and do the same again, which resumes",
    "locked": "another program has kept it locked for minutes; close that and try again",
    "readonly": "it cannot be written; check who owns it, and that the disk is not read-only",
    "unable to open": "it cannot be opened; check who owns it, and that the disk has room",
    "malformed": "it is damaged; use `inkgrade restore --force` with a backup",
    "not a database": "it is damaged or is not Inkgrade's; move it away, or use `inkgrade restore --force`",
}


class StoreError(InkgradeError):
    """The database cannot be used as it is. What was committed before is safe."""


class NotFoundError(UsageError):
    """No such exam, script, page or answer."""


class _Connection(sqlite3.Connection):
    """A subclass can be weakly referenced, so a thread's connection ends with the thread."""


class Store:
    """The database of one output folder. Any number of threads and processes may use it at once."""

    def __init__(self, folder: str | Path, *, create: bool = True) -> None:
        self.folder = Path(folder)
        self.path = self.folder / FILE_NAME
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        if not create and not self.path.is_file():
            raise UsageError(
                f"{self.folder} has no {FILE_NAME}; give the folder that `grade` or `serve` used"
            )
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Switching to a write-ahead log does not wait for another process that is doing the same.
            with self.lock("open"):
                # Closing a descriptor would drop the locks of this process's other connections.
                if not self.path.exists():
                    os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
                self._prepare()
        except StoreError:
            self.close()
            raise
        except OSError as error:
            raise UsageError(f"cannot use {self.folder} as the output folder: {error.strerror}") from error

    def lock(self, purpose: str) -> FileLock:
        """For work that spans transactions. It is released when its process dies."""
        from filelock import FileLock

        return FileLock(self.folder / f".{purpose}.lock", mode=0o600)

    def all(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def one(self, sql: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.all(sql, *values)), None)

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        row = self.one(sql, *values)
        return None if row is None else row[0]

    def run(self, sql: str, *values: Any) -> int:
        """Returns how many rows changed. Outside `writing` it is a transaction of its own."""
        with self.writing():
            return self._connection.execute(sql, values).rowcount

    def insert(self, table: str, **columns: Any) -> int:
        """Returns the new row's id. The names come from the code, never from a user."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self.writing():
            return self._connection.execute(sql, tuple(columns.values())).lastrowid or 0

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.writing():
            self._connection.executemany(sql, rows)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing, and one writer at a time, so keep it short. An inner one joins the outer.

        What can be worked out again need not be `durable`: a power cut may undo it, whole.
        """
        with self._transaction(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}", "BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Several queries see one moment, and hold up no writer."""
        with self._transaction("BEGIN"):
            yield

    def setting(self, name: str) -> str:
        return self.value("SELECT value FROM settings WHERE name = ?", name) or ""

    def set_setting(self, name: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)

    def shrink(self) -> None:
        """Gives deleted rows' space back, and takes their last traces out of the log."""
        with self._explained():
            self._connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, target: sqlite3.Connection) -> None:
        self._connection.backup(target)

    def copy_from(self, source: sqlite3.Connection) -> None:
        with self._explained():
            source.backup(self._connection)

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close()
        self._local = threading.local()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _connection(self) -> sqlite3.Connection:
        if (connection := getattr(self._local, "connection", None)) is None:
            connection = sqlite3.connect(
                self.path,
                timeout=_PATIENCE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
            connection.row_factory = sqlite3.Row
            connection.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;"
                "PRAGMA journal_size_limit = 16777216"
            )
            self._local.connection = connection
            self._connections.add(connection)
        return connection

    @contextmanager
    def _transaction(self, *opening: str) -> Iterator[None]:
        with self._explained():
            connection = self._connection
            if connection.in_transaction:
                yield
                return
            try:
                for statement in opening:
                    connection.execute(statement)
                yield
                connection.commit()
            finally:
                connection.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if cure := next((cure for sign, cure in _CURES.items() if sign in str(error)), None):
                raise StoreError(f"{self.path}: {cure}") from error
            raise

    def _prepare(self) -> None:
        with self._explained():
            if self.value("SELECT count(*) FROM sqlite_master"):
                check_format(self._connection, self.path)
                return
            self._connection.executescript(
                "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                f"BEGIN IMMEDIATE; {schema()}"
                f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
            )


def schema() -> str:
    return Path(__file__).with_name("schema.sql").read_text("utf-8")


def check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StoreError(f"{path} is not an Inkgrade database")
    if (found := connection.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
        raise StoreError(
            f"{path} is of format {found}, and this release reads format {FORMAT}. Upgrade Inkgrade."
        )

"""The station's two passwords, kept as Argon2 hashes in a file that only its owner can read."""

from __future__ import annotations

import hashlib
import json
import secrets
import unicodedata
from contextlib import suppress
from pathlib import Path

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from filelock import FileLock

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError

ROLES = ("teacher", "operator")
SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 200


class Accounts:
    """Reads the file at each use, so that a reset takes effect on a running station."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "accounts.json"
        self._hasher = PasswordHasher()

    def exists(self, role: str) -> bool:
        return role in self._read()

    def stamp(self, role: str) -> str:
        """Changes with the password, which ends every log-in made with the old one."""
        hashed = self._read().get(role)
        return hashlib.sha256(hashed.encode()).hexdigest()[:24] if hashed else ""

    def verify(self, role: str, password: str) -> bool:
        with suppress(KeyError, VerificationError, InvalidHashError):
            return role in ROLES and self._hasher.verify(self._read()[role], _as_typed(password))
        return False

    def set_password(self, role: str, password: str) -> None:
        if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
            raise UsageError("A password needs 8 to 200 characters.")
        if any(self.verify(other, password) for other in ROLES if other != role):
            raise UsageError("The teacher and the operator need different passwords.")
        self._write(role, self._hasher.hash(_as_typed(password)))

    def remove(self, role: str) -> None:
        self._write(role, "")

    def signing_key(self) -> str:
        if "signing_key" not in self._read():
            self._write("signing_key", secrets.token_hex(32))
        return self._read()["signing_key"]

    def _read(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(
                f"{self._path} cannot be read ({error}); delete it and set the passwords again"
            ) from error

    def _write(self, name: str, value: str) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock"), mode=0o600):
                entries = {key: each for key, each in {**self._read(), name: value}.items() if each}
                replace_file(self._path, json.dumps(entries).encode(), private=True)
        except OSError as error:
            raise UsageError(f"cannot write {self._path}: {error.strerror}") from error


def _as_typed(password: str) -> bytes:
    """Two keyboards can type one Telugu vowel as different code points."""
    return unicodedata.normalize("NFC", password).encode("utf-8", "replace")

"""Who is asking: signed log-ins, held in a cookie or sent as a bearer token."""

from __future__ import annotations

import secrets
import threading
import time
from dataclasses import astuple, dataclass

from fastapi import HTTPException
from itsdangerous import BadData, URLSafeTimedSerializer

from inkgrade.station.web.accounts import Accounts

LIFETIME = 12 * 3600
_ATTEMPTS, _WINDOW = 5, 60.0


@dataclass(frozen=True)
class Login:
    """The role `kiosk` is a teacher's log-in given up for one `exam`'s kiosk screen."""

    role: str
    stamp: str
    id: str
    exam: str = ""


class Logins:
    def __init__(self, accounts: Accounts) -> None:
        self.accounts = accounts
        self._signer = URLSafeTimedSerializer(accounts.signing_key(), salt="login")
        self._ended: set[str] = set()
        self._failures: dict[str, list[float]] = {}
        self._one_at_a_time = threading.Lock()

    def check_password(self, role: str, password: str, address: str) -> None:
        """Raises 401 for a wrong password, and 429 after too many from one address."""
        with self._one_at_a_time:
            since = time.monotonic() - _WINDOW
            self._failures = {each: times for each, times in self._failures.items() if times[-1] > since}
            recent = [moment for moment in self._failures.get(address, []) if moment > since]
            if len(recent) >= _ATTEMPTS:
                message = "Too many wrong passwords. Wait a minute and try again."
                raise HTTPException(429, message, {"Retry-After": f"{_WINDOW:.0f}"})
            if not self.accounts.verify(role, password):
                self._failures[address] = [*recent, time.monotonic()]
                raise HTTPException(401, "That password is wrong.")

    def issue(self, role: str, exam: str = "") -> str:
        return self._signer.dumps(astuple(Login(role, self._stamp(role), secrets.token_hex(12), exam)))

    def read(self, token: str) -> Login | None:
        try:
            login = Login(*self._signer.loads(token, max_age=LIFETIME))
        except BadData:
            return None
        current = login.stamp and login.stamp == self._stamp(login.role) and login.id not in self._ended
        return login if current else None

    def end(self, login: Login) -> None:
        self._ended.add(login.id)

    def _stamp(self, role: str) -> str:
        return self.accounts.stamp("teacher" if role == "kiosk" else role)

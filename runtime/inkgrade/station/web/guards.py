"""The checks that every request passes: host, size, CSRF and role."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Collection
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.responses import PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inkgrade.station.web.logins import Login, Logins

LOOPBACK = ("localhost", "127.0.0.1", "::1")
MEGABYTE = 1 << 20
_STRANGER_LIMIT, _KIOSK_LIMIT = 16 << 10, 50 * MEGABYTE
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; "
    "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # The Back button must not show the next person a key or someone's marks.
    "Cache-Control": "no-store",
}


class Gate:
    """Refuses other host names and large bodies before anything is parsed, and finds who is logged in."""

    def __init__(self, app: ASGIApp, logins: Logins, hosts: Collection[str], upload_limit: int) -> None:
        self._app, self._logins, self._upload_limit = app, logins, upload_limit
        self._hosts = {host.lower().strip("[]") for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        if _host_name(request.headers.get("host", "")) not in self._hosts:
            refusal = "This station does not answer to that name. Start it with --allow-host NAME."
            return await PlainTextResponse(refusal, 400)(scope, receive, send)
        login = request.state.login = self._logins.read(_bearer(request) or request.session.get("login", ""))
        limit, received = self._limit(login), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            declared = request.headers.get("content-length", "")
            if not declared.isdecimal() or int(declared) <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            if login is None:
                raise HTTPException(401, "Log in first.")
            raise HTTPException(413, f"An upload may be {limit / MEGABYTE:g} MB at most. Send it in parts.")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith(("/static/", "/fonts/")):
                    headers["Cache-Control"] = "no-cache"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive_within_limit, send_with_headers)

    def _limit(self, login: Login | None) -> int:
        if login is None:
            return _STRANGER_LIMIT
        return min(self._upload_limit, _KIOSK_LIMIT) if login.role == "kiosk" else self._upload_limit


def csrf_token(request: Request) -> str:
    if "csrf" not in request.session:
        request.session["csrf"] = secrets.token_urlsafe(24)
    return str(request.session["csrf"])


async def check_csrf(request: Request) -> None:
    """A browser never adds a bearer token by itself, so only a cookie needs the proof."""
    if request.method in ("GET", "HEAD") or _bearer(request) or request.url.path == "/api/token":
        return
    if request.url.path.startswith("/api/") and request.state.login is None:
        raise HTTPException(401, "Log in first.")
    given = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    if not isinstance(given, str) or not secrets.compare_digest(given.encode(), csrf_token(request).encode()):
        raise HTTPException(403, "This page is out of date. Load it again.")


def needs(*roles: str) -> Callable[[Request], object]:
    async def logged_in(request: Request) -> Login:
        login: Login | None = request.state.login
        if login is None:
            raise HTTPException(401, "Log in first.")
        if login.role not in roles:
            raise HTTPException(403, "Only the teacher can do that.")
        return login

    return logged_in


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _host_name(header: str) -> str:
    header = header.lower()
    return header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]


TEACHER = Depends(needs("teacher"))
# The operator scans, and must never be shown a key, a reason or a mark.
STAFF = Depends(needs("teacher", "operator"))
Staff = Annotated[Login, STAFF]

"""Puts the web app together."""

from __future__ import annotations

import importlib
from collections.abc import Collection
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from inkgrade.errors import InkgradeError
from inkgrade.station.reports.pdf import FONTS
from inkgrade.station.store import NotFoundError, Store, StoreError
from inkgrade.station.web.accounts import Accounts
from inkgrade.station.web.guards import LOOPBACK, MEGABYTE, Gate, check_csrf
from inkgrade.station.web.logins import LIFETIME, Logins
from inkgrade.station.web.recent_pages import RecentPages
from inkgrade.station.web.rendering import redirect, render
from inkgrade.station.web.routes import api, monitoring

# Modules of `routes`.
SCREENS = (
    "access",
    "exams",
    "intake",
    "queue",
    "students",
    "key",
    "scripts",
    "review",
    "results",
    "kiosk",
    "exchange",
)


def create_app(
    store: Store,
    *,
    hosts: Collection[str] = (),
    upload_limit: int = 500 * MEGABYTE,
    https: bool = False,
    iris: Path | None = None,
) -> FastAPI:
    """It answers to loopback names and to `hosts`. Marking is done beside it: see `store.background`.

    `iris` is the gallery of those who may check in by iris at the kiosk.
    """
    app = FastAPI(
        title="Inkgrade station",
        version=_version(),
        openapi_url="/api/openapi.json",
        # The interactive pages load their code from the internet.
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(check_csrf)],
    )
    accounts = Accounts(store.folder)
    app.state.store, app.state.logins = store, Logins(accounts)
    app.state.recent_pages, app.state.metrics = RecentPages(store), monitoring.new_registry(store)
    app.state.turns, app.state.check_ins, app.state.iris = {}, {}, iris
    for name in SCREENS:
        app.include_router(_router(name), include_in_schema=False)
    app.include_router(api.router)
    app.include_router(monitoring.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.mount("/fonts", StaticFiles(directory=FONTS))
    for kind in (HTTPException, RequestValidationError, InkgradeError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Gate, logins=app.state.logins, hosts=(*LOOPBACK, *hosts), upload_limit=upload_limit)
    app.add_middleware(
        SessionMiddleware,
        secret_key=accounts.signing_key(),
        session_cookie="inkgrade",
        max_age=LIFETIME,
        same_site="strict",
        https_only=https,
    )
    app.add_middleware(monitoring.Timing, registry=app.state.metrics)
    return app


def _router(name: str) -> APIRouter:
    return importlib.import_module(f"inkgrade.station.web.routes.{name}").router


def _explain(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, cause = 422, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:5])
    else:
        status = 404 if isinstance(error, NotFoundError) else 503 if isinstance(error, StoreError) else 400
        cause = str(error)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": cause}, status, headers)
    if status == 401:
        return redirect(request, "/login")
    return render(request, "error.html", status, cause=cause)


def _version() -> str:
    try:
        return version("inkgrade")
    except PackageNotFoundError:
        return "unknown"

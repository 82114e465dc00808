"""The first password, logging in and out, changing passwords, and the choice of language."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from inkgrade.errors import UsageError
from inkgrade.station.web.context import Text
from inkgrade.station.web.guards import LOOPBACK, TEACHER, address_of
from inkgrade.station.web.logins import Logins
from inkgrade.station.web.rendering import redirect, render

router = APIRouter()
Role = Annotated[Literal["teacher", "operator"], Form()]


def become(request: Request, role: str | None, exam: str = "") -> None:
    """Ends the browser's log-in, and starts one for `role`."""
    logins: Logins = request.app.state.logins
    if request.state.login:
        logins.end(request.state.login)
    request.session.clear()
    if role:
        request.session["login"] = logins.issue(role, exam)


@router.get("/login")
def login_page(request: Request) -> Response:
    return _login_form(request)


@router.post("/login")
def log_in(request: Request, role: Role = "teacher", password: Text = "") -> Response:
    try:
        request.app.state.logins.check_password(role, password, address_of(request))
    except HTTPException as refusal:
        return _login_form(request, refusal.status_code, refusal.detail)
    become(request, role)
    return redirect(request, "/")


@router.post("/setup")
def set_first_password(request: Request, password: Text = "", again: Text = "") -> Response:
    if request.app.state.logins.accounts.exists("teacher"):
        return redirect(request, "/login")
    if address_of(request) not in LOOPBACK:
        raise HTTPException(403, "Set the first password on the station itself.")
    try:
        _set_password(request, "teacher", password, again)
    except UsageError as error:
        return _login_form(request, 400, str(error))
    become(request, "teacher")
    return redirect(request, "/")


@router.post("/logout")
def log_out(request: Request) -> Response:
    become(request, None)
    return redirect(request, "/login")


@router.get("/passwords", dependencies=[TEACHER])
def passwords_page(request: Request) -> Response:
    return _passwords_form(request)


@router.post("/passwords", dependencies=[TEACHER])
def change_password(
    request: Request, role: Role, current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    try:
        request.app.state.logins.check_password("teacher", current, address_of(request))
        _set_password(request, role, password, again)
    except HTTPException as refusal:
        return _passwords_form(request, refusal.status_code, refusal.detail)
    except UsageError as error:
        return _passwords_form(request, 400, str(error))
    become(request, "teacher")
    return redirect(request, "/passwords", "The password is saved.")


@router.post("/passwords/remove-operator", dependencies=[TEACHER])
def remove_operator(request: Request) -> Response:
    request.app.state.logins.accounts.remove("operator")
    return redirect(request, "/passwords", "The operator can no longer log in.")


@router.get("/language/{language}")
def choose_language(request: Request, language: Literal["en", "te"], back: str = "/") -> Response:
    response = redirect(request, back if re.fullmatch(r"/(?!/)[\w/?&=%.+\-]*", back) else "/")
    response.set_cookie("language", language, max_age=365 * 86400, samesite="lax", httponly=True)
    return response


def _login_form(request: Request, status: int = 200, error: str = "") -> Response:
    accounts = request.app.state.logins.accounts
    template = "login.html" if accounts.exists("teacher") else "setup.html"
    return render(request, template, status, error=error, has_operator=accounts.exists("operator"))


def _passwords_form(request: Request, status: int = 200, error: str = "") -> Response:
    has_operator = request.app.state.logins.accounts.exists("operator")
    return render(request, "passwords.html", status, error=error, has_operator=has_operator)


def _set_password(request: Request, role: str, password: str, again: str) -> None:
    if password != again:
        raise UsageError("The two passwords differ.")
    request.app.state.logins.accounts.set_password(role, password)

"""Turns templates into responses, in the reader's language."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from inkgrade.station.web.guards import csrf_token
from inkgrade.station.web.language import LANGUAGES, translate, translate_error, translate_reason

TEMPLATES = Path(__file__).with_name("templates")
# A message waits in the cookie, which holds 4 KB.
_LONGEST_MESSAGE = 300

_environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters["number"] = lambda value: "" if value is None else f"{round(value, 2):g}"


def language_of(request: Request) -> str:
    asked = request.cookies.get("language") or request.headers.get("accept-language", "")[:2]
    return asked if asked in LANGUAGES else "en"


def render(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """Templates get `_` to translate, `csrf` for their forms, and the `role` of whoever is logged in."""
    language, login = language_of(request), request.state.login
    shared = {
        "_": partial(translate, language),
        "reason": partial(translate_reason, language),
        "explain": partial(translate_error, language),
        "language": language,
        "csrf": csrf_token(request),
        "role": login.role if login else "",
        "path": request.url.path,
        "here": f"{request.url.path}?{request.url.query}" if request.method == "GET" else "/",
        "message": request.session.pop("message", ""),
        "error": "",
        "exam": None,
    }
    return HTMLResponse(_environment.get_template(template).render(shared | values), status)


def redirect(request: Request, url: str, message: str = "", /, **values: object) -> Response:
    """`message` is translated, and shown once at the top of the next page."""
    if message:
        language = language_of(request)
        if "cause" in values:
            values["cause"] = translate_error(language, str(values["cause"]))
        request.session["message"] = translate(language, message, **values)[:_LONGEST_MESSAGE]
    return RedirectResponse(url, 303)


def attachment(name: str) -> dict[str, str]:
    """The header that makes a response a download."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}

"""The screen at which students hand in their own scripts, and look up marks that have been released."""

from __future__ import annotations

import hmac
import logging
import re
import secrets
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile

from inkgrade.errors import InkgradeError, ScanError, UsageError
from inkgrade.pages import count_pages
from inkgrade.station.intake import scanner
from inkgrade.station.intake.batches import Incoming, Receipt, take_in
from inkgrade.station.intake.splitting import Split
from inkgrade.station.intake.students import coded_roll
from inkgrade.station.store import NotFoundError, Store, exams, pages, scripts
from inkgrade.station.web.context import Text, TheExam, TheStore, script_of
from inkgrade.station.web.guards import TEACHER, needs
from inkgrade.station.web.logins import Login
from inkgrade.station.web.rendering import redirect, render
from inkgrade.station.web.routes.access import become
from inkgrade.station.web.routes.scripts import marked
from inkgrade.station.web.uploads import flatten_photograph, saved

log = logging.getLogger(__name__)
router = APIRouter()
Kiosk = Annotated[Login, Depends(needs("kiosk"))]
# The screen clears after this long untouched. The station forgets whose turn it is a while later.
_IDLE_SECONDS, _TURN_SECONDS = 45, 300
_MOST_PAGES, _LONGEST_ROLL = 60, 40


def _exam(store: TheStore, login: Kiosk) -> exams.Exam:
    return exams.get(store, int(login.exam))


KioskExam = Annotated[exams.Exam, Depends(_exam)]


@router.post("/exams/{exam_id}/kiosk", dependencies=[TEACHER])
def start(
    request: Request, exam: TheExam, source: Annotated[str, Form(max_length=300)] = "files"
) -> Response:
    """`source` is `files`, `camera`, or a scanner's feed and device with a space between."""
    become(request, "kiosk", str(exam.id))
    request.session["source"] = source
    return redirect(request, "/kiosk")


@router.get("/kiosk")
def welcome(request: Request, exam: KioskExam) -> Response:
    return _welcome(request, exam)


@router.post("/kiosk")
def hand_in(
    request: Request,
    store: TheStore,
    exam: KioskExam,
    files: Annotated[list[UploadFile], File(default_factory=list)],
    roll: Text = "",
) -> Response:
    source, _, device = request.session["source"].partition(" ")
    try:
        if device:
            taken, _ = scanner.scan(store, exam.id, device, source, Split("folder"), who="kiosk")
        else:
            taken = _take_files(store, exam, files, photographs=source == "camera")
    except (ScanError, UsageError) as error:
        return _welcome(request, exam, str(error))
    roll = " ".join(roll.split())[:_LONGEST_ROLL]
    checked_in, when = request.app.state.check_ins.pop(request.state.login.id, ("", 0.0))
    by_iris = roll == checked_in and time.monotonic() - when <= _TURN_SECONDS
    if (script := _claim(store, taken, roll, by_iris)) is None:
        return _welcome(request, exam, "Those pages are kept, but are not one new script. Call the teacher.")
    return _begin_turn(request, script)


@router.get("/kiosk/check-in")
def offer_check_in(request: Request, exam: KioskExam) -> Response:
    return _check_in_screen(request, exam)


@router.post("/kiosk/check-in")
def check_in(request: Request, exam: KioskExam, eye: Annotated[UploadFile | None, File()] = None) -> Response:
    """The picture is never stored, and no outcome stands in the way of handing in."""
    if request.app.state.iris is None or eye is None:
        return _check_in_screen(request, exam)
    from inkgrade.iris.gallery import Gallery
    from inkgrade.iris.identifier import Identifier
    from inkgrade.iris.pictures import decode_strip

    try:
        strip = decode_strip(eye.file, "The picture")
        # Opened for each picture, so that someone forgotten is gone from a running station too.
        with Identifier(Gallery(request.app.state.iris), "cpu") as identifier:
            person = identifier.identify(strip).person
    except ScanError:
        return _check_in_screen(request, exam, "No clear eye was found. Try again, or type your roll number.")
    except (InkgradeError, OSError) as error:
        log.warning("Check-in by iris is not working: %s", error)
        return _welcome(request, exam, "Check-in is not working. Type your roll number.")
    if person is None:
        return _check_in_screen(request, exam, "Not recognised. Try again, or type your roll number.")
    return _welcome(request, exam, checked_in=person)


@router.post("/kiosk/look-up")
def look_up(request: Request, store: TheStore, exam: KioskExam, code: Text = "") -> Response:
    if match := re.fullmatch(r"([0-9]{1,12})[\s-]+([0-9a-f]+)", code.strip().lower()):
        with suppress(NotFoundError):
            script = script_of(store, exam, int(match[1]))
            if hmac.compare_digest(_code(request, script).lower(), f"{match[1]}-{match[2]}"):
                return _begin_turn(request, script)
    return _welcome(request, exam, "No receipt has that number.")


@router.get("/kiosk/receipt")
def receipt(request: Request, store: TheStore, exam: KioskExam, login: Kiosk) -> Response:
    script_id, began = request.app.state.turns.get(login.id, (0, 0.0))
    if not script_id or time.monotonic() - began > _TURN_SECONDS:
        return redirect(request, "/kiosk")
    script = script_of(store, exam, script_id)
    return render(
        request,
        "receipt.html",
        exam=exam,
        script=script,
        code=_code(request, script),
        time=f"{datetime.fromisoformat(script.created).astimezone():%Y-%m-%d %H:%M}",
        marked=marked(store, script) if exam.practice or exam.released else None,
        idle=_IDLE_SECONDS,
    )


def _welcome(request: Request, exam: exams.Exam, error: str = "", checked_in: str = "") -> Response:
    _end_turn(request)
    if checked_in:
        request.app.state.check_ins[request.state.login.id] = checked_in, time.monotonic()
    source = request.session["source"]
    return render(
        request,
        "kiosk.html",
        400 if error else 200,
        exam=exam,
        source=source,
        error=error,
        idle=_IDLE_SECONDS,
        iris=request.app.state.iris is not None,
        checked_in=checked_in,
    )


def _check_in_screen(request: Request, exam: exams.Exam, error: str = "") -> Response:
    if request.app.state.iris is None:
        raise NotFoundError("There is no such page")
    _end_turn(request)
    status, from_file = 400 if error else 200, request.session["source"] == "files"
    return render(
        request, "check_in.html", status, exam=exam, from_file=from_file, error=error, idle=_IDLE_SECONDS
    )


def _end_turn(request: Request) -> None:
    for held in (request.app.state.turns, request.app.state.check_ins):
        held.pop(request.state.login.id, None)


def _begin_turn(request: Request, script: scripts.Script) -> Response:
    _end_turn(request)
    request.app.state.turns[request.state.login.id] = script.id, time.monotonic()
    return redirect(request, "/kiosk/receipt")


def _code(request: Request, script: scripts.Script) -> str:
    """Nobody can work out another student's from their own."""
    key = request.app.state.logins.accounts.signing_key().encode()
    return f"{script.id}-{hmac.new(key, f'receipt {script.uid}'.encode(), 'sha256').hexdigest()[:8].upper()}"


def _take_files(store: Store, exam: exams.Exam, files: list[UploadFile], photographs: bool) -> Receipt:
    """A bad file refuses them all, since the student is still there to try again."""
    folder = f"kiosk-{secrets.token_hex(4)}"
    with saved(store, files) as incoming:
        count = 0
        for file in incoming:
            try:
                count += count_pages(file.path)
            except ScanError as error:
                raise UsageError(str(error).replace(str(file.path), file.name)) from error
            if count > _MOST_PAGES:
                raise UsageError("That is more than 60 pages. Ask the teacher to scan it.")
            if photographs:
                flatten_photograph(file)
        named = [Incoming(file.path, f"{folder}/{folder}-{at}") for at, file in enumerate(incoming, 1)]
        return take_in(store, exam.id, named, Split("folder"), who="kiosk")


def _claim(store: Store, taken: Receipt, roll: str, by_iris: bool) -> scripts.Script | None:
    """The one script that these pages began. A typed roll number is left for the teacher to confirm."""
    if len(taken.scripts) != 1:
        return None
    with store.writing():
        script = scripts.get(store, taken.scripts[0])
        if any(page.id not in taken.pages for page in pages.of_script(store, script.id)):
            return None
        if roll and not script.confirmed:
            name = scripts.free_name(store, script.exam, roll)
            store.run("UPDATE scripts SET name = ? WHERE id = ?", name, script.id)
            with suppress(UsageError):  # The kiosk must not say who is on the roster.
                scripts.set_student(store, script.id, roll, confirmed=False, who="kiosk")
                # Pages that bear another student's code are for the teacher to settle.
                if by_iris and coded_roll(store, script.id) in ("", roll):
                    scripts.set_student(store, script.id, roll, who="iris")
    return script

"""The screen at which students hand in their own scripts, and look up marks that have been released."""

from __future__ import annotations

import hmac
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response, UploadFile

from inkgrade.errors import ScanError, UsageError
from inkgrade.station.store import NotFoundError, Store, exams, pages, scans, scripts
from inkgrade.station.web.context import Text, TheExam, TheStore, script_of
from inkgrade.station.web.guards import TEACHER, needs
from inkgrade.station.web.logins import Login
from inkgrade.station.web.rendering import redirect, render
from inkgrade.station.web.routes.access import become
from inkgrade.station.web.routes.scripts import marked

router = APIRouter()
Kiosk = Annotated[Login, Depends(needs("kiosk"))]
# The screen clears after this long untouched. The station forgets whose turn it is a while later.
_IDLE_SECONDS, _TURN_SECONDS = 45, 300
_MOST_PAGES, _LONGEST_ROLL = 60, 40


def _exam(store: TheStore, login: Kiosk) -> exams.Exam:
    return exams.get(store, int(login.exam))


KioskExam = Annotated[exams.Exam, Depends(_exam)]


@router.post("/exams/{exam_id}/kiosk", dependencies=[TEACHER])
def start(request: Request, exam: TheExam) -> Response:
    become(request, "kiosk", str(exam.id))
    return redirect(request, "/kiosk")


@router.get("/kiosk")
def welcome(request: Request, exam: KioskExam) -> Response:
    return _welcome(request, exam)


@router.post("/kiosk")
def hand_in(
    request: Request, store: TheStore, exam: KioskExam, files: list[UploadFile], roll: Text = ""
) -> Response:
    with tempfile.TemporaryDirectory(dir=store.folder, prefix=".kiosk-") as folder:
        paths = [Path(folder, f"file {number}") for number, _ in enumerate(files, 1)]
        for path, file in zip(paths, files, strict=True):
            with path.open("wb") as copy:
                shutil.copyfileobj(file.file, copy)
        try:
            script = _store_script(store, exam, paths, " ".join(roll.split())[:_LONGEST_ROLL])
        except (ScanError, UsageError) as error:
            return _welcome(request, exam, str(error).replace(f"{folder}/", ""))
    return _begin_turn(request, script)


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


def _welcome(request: Request, exam: exams.Exam, error: str = "") -> Response:
    request.app.state.turns.pop(request.state.login.id, None)
    return render(request, "kiosk.html", 400 if error else 200, exam=exam, error=error, idle=_IDLE_SECONDS)


def _begin_turn(request: Request, script: scripts.Script) -> Response:
    request.app.state.turns[request.state.login.id] = script.id, time.monotonic()
    return redirect(request, "/kiosk/receipt")


def _code(request: Request, script: scripts.Script) -> str:
    """Nobody can work out another student's from their own."""
    key = request.app.state.logins.accounts.signing_key().encode()
    return f"{script.id}-{hmac.new(key, f'receipt {script.uid}'.encode(), 'sha256').hexdigest()[:8].upper()}"


def _store_script(store: Store, exam: exams.Exam, paths: Sequence[Path], roll: str) -> scripts.Script:
    """All or nothing. A roll number is only the student's word, so the teacher confirms it later."""
    exams.require_open(store, exam.id)
    stored = list({scan.hash: scan for scan in (scans.add(store, path) for path in paths)}.values())
    if sum(scan.pages for scan in stored) > _MOST_PAGES:
        raise UsageError("That is more than 60 pages. Ask the teacher to scan it.")
    with store.writing():
        if any(pages.of_scan(store, exam.id, scan.hash) for scan in stored):
            raise UsageError("That scan has been handed in already.")
        script = scripts.create(store, exam.id, roll or "kiosk", who="kiosk")
        for scan in stored:
            for number in range(1, scan.pages + 1):
                pages.add(store, exam.id, scan.hash, number, "kiosk", script=script.id)
        if any(each.roll == roll for each in scripts.roster(store, exam.id)):
            scripts.set_student(store, script.id, roll, confirmed=False, who="kiosk")
    return script

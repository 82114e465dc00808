"""Carrying an exam to or from another station on a USB stick."""

from __future__ import annotations

import tempfile
from pathlib import Path

from fastapi import APIRouter, Request, Response, UploadFile
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from inkgrade.errors import UsageError
from inkgrade.station.exchange import Report, export_exam, import_exam
from inkgrade.station.reports.archive import file_name
from inkgrade.station.store import exams
from inkgrade.station.web.context import TheExam, TheStore, Tick, Who
from inkgrade.station.web.guards import TEACHER
from inkgrade.station.web.rendering import attachment, render
from inkgrade.station.web.uploads import saved

router = APIRouter(dependencies=[TEACHER])


@router.get("/exchange")
def show(request: Request, store: TheStore) -> Response:
    return render(request, "exchange.html", listed=exams.listed(store), report=None)


@router.post("/exchange")
def take(request: Request, store: TheStore, who: Who, file: UploadFile, theirs: Tick = False) -> Response:
    try:
        report = import_file(store, who, file, theirs)
    except UsageError as error:
        return render(
            request, "exchange.html", 400, listed=exams.listed(store), report=None, error=str(error)
        )
    return render(request, "exchange.html", listed=exams.listed(store), report=report)


@router.get("/exams/{exam_id}/exchange")
def export_file(store: TheStore, who: Who, exam: TheExam, blank: bool = False) -> Response:
    """The exam as one file. A `blank` one has only the key and the roster."""
    # If the download is broken off, the folder goes when this object does.
    folder = tempfile.TemporaryDirectory(".tmp", ".", store.folder)
    path = Path(folder.name, "exam")
    export_exam(store, exam.id, path, blank=blank, who=who)
    headers, after = attachment(f"{file_name(exam.name)}.inkgrade"), BackgroundTask(folder.cleanup)
    return FileResponse(path, headers=headers, media_type="application/octet-stream", background=after)


def import_file(store: TheStore, who: Who, file: UploadFile, theirs: bool = False) -> Report:
    """Merges an exchange file. With `theirs` it wins the conflicts, which are listed either way."""
    with saved(store, [file]) as (copy,):
        return import_exam(store, copy.path, theirs=theirs, who=who)

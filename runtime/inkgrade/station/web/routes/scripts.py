"""An exam's scripts, one script's marks, and the pictures of its writing."""

from __future__ import annotations

import math
from itertools import groupby

from fastapi import APIRouter, Request, Response

from inkgrade.marking.results import MarkedScript
from inkgrade.station.reports.upright import as_jpeg, stacked
from inkgrade.station.store import NotFoundError, Store, exams, marks, pages, scripts
from inkgrade.station.web.context import Id, PageNumber, TheExam, TheScript, TheStore
from inkgrade.station.web.guards import TEACHER
from inkgrade.station.web.rendering import render

router = APIRouter(prefix="/exams/{exam_id}/scripts", dependencies=[TEACHER])
PER_PAGE = 50
_AROUND = 0.012


def marked(store: Store, script: scripts.Script) -> MarkedScript:
    return MarkedScript(script.name, tuple(row.mark for row in marks.of_script(store, script.id)))


@router.get("")
def list_scripts(request: Request, store: TheStore, exam: TheExam, page: PageNumber = 1) -> Response:
    listed = [
        (each, marked(store, each))
        for each in scripts.listed(store, exam.id, PER_PAGE, (page - 1) * PER_PAGE)
    ]
    last = math.ceil(exams.progress(store, exam.id).scripts / PER_PAGE)
    return render(request, "scripts.html", exam=exam, listed=listed, page=page, pages=last)


@router.get("/{script_id}")
def show_script(request: Request, store: TheStore, exam: TheExam, script: TheScript) -> Response:
    own = pages.of_script(store, script.id)
    return render(request, "script.html", exam=exam, script=script, marked=marked(store, script), pages=own)


@router.get("/{script_id}/writing.jpg")
def writing(request: Request, store: TheStore, script: TheScript, question: str) -> Response:
    cuts = []
    for page_id, lines in groupby(marks.get(store, script.id, question).outlines, lambda each: each.page):
        page = request.app.state.recent_pages.get(pages.get(store, page_id))
        cuts.append(page.cut(page.box((each.polygon for each in lines), _AROUND)))
    if not cuts:
        raise NotFoundError("No writing was found for this question.")
    return Response(as_jpeg(stacked(cuts)), media_type="image/jpeg")


@router.get("/{script_id}/pages/{page_id}.jpg")
def whole_page(request: Request, store: TheStore, script: TheScript, page_id: Id) -> Response:
    if (stored := pages.get(store, page_id)).script != script.id:
        raise NotFoundError("There is no such page")
    return Response(as_jpeg(request.app.state.recent_pages.get(stored).cut()), media_type="image/jpeg")

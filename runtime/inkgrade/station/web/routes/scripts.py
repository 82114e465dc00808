"""An exam's scripts, one script's marks, and the pictures of its writing."""

from __future__ import annotations

import math
from itertools import groupby

from fastapi import APIRouter, Request, Response

from inkgrade.marking.results import MarkedScript
from inkgrade.reading.booklet import form
from inkgrade.station.intake.students import HEADER_SHARE
from inkgrade.station.reports.upright import UprightPage, as_jpeg, stacked
from inkgrade.station.store import NotFoundError, Store, exams, marks, pages, scripts
from inkgrade.station.web.context import Id, PageNumber, TheExam, TheScript, TheStore
from inkgrade.station.web.guards import TEACHER
from inkgrade.station.web.rendering import render

router = APIRouter(prefix="/exams/{exam_id}/scripts", dependencies=[TEACHER])
PER_PAGE = 50
_AROUND = 0.012
_COVER = 190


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
def whole_page(
    request: Request, store: TheStore, exam: TheExam, script: TheScript, page_id: Id, uncovered: bool = False
) -> Response:
    if (stored := pages.get(store, page_id)).script != script.id:
        raise NotFoundError("There is no such page")
    page = request.app.state.recent_pages.get(stored)
    picture = page.cut()
    if exam.hides_names and not uncovered:
        picture[: round(_name_share(store, script, stored.id, page) * len(picture))] = _COVER
    return Response(as_jpeg(picture), media_type="image/jpeg")


def _name_share(store: Store, script: scripts.Script, page_id: int, page: UprightPage) -> float:
    """How far down the page a name may be. No answer that was found is covered."""
    if page.reading and page.reading.code:
        share = form.TOP / form.HEIGHT
    elif pages.of_script(store, script.id)[0].id == page_id:
        share = HEADER_SHARE
    else:
        return 0
    outlines = (outline for row in marks.of_script(store, script.id) for outline in row.outlines)
    polygons = [outline.polygon for outline in outlines if outline.page == page_id]
    return min(share, page.box(polygons, _AROUND)[1] / page.size[1]) if polygons else share

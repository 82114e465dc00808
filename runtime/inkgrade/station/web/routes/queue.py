"""Where a person places the pages that wait, and moves those that are in the wrong script."""

from __future__ import annotations

from typing import Annotated, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Form, Query, Request, Response

from inkgrade.errors import UsageError
from inkgrade.station.intake import batches, placing
from inkgrade.station.intake.examining import sheet_of
from inkgrade.station.reports.upright import as_jpeg
from inkgrade.station.store import NotFoundError, Store, exams, pages, scans, scripts
from inkgrade.station.web.context import Id, PageNumber, Text, TheExam, TheStore, script_of
from inkgrade.station.web.guards import STAFF, Staff
from inkgrade.station.web.rendering import redirect, render

router = APIRouter(prefix="/exams/{exam_id}/queue", dependencies=[STAFF])
_PER_PAGE = 600


def picture(grey: np.ndarray, width: int) -> Response:
    scale = min(1, width / grey.shape[1])
    size = max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale))
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return Response(as_jpeg(np.asarray(small, np.uint8)), media_type="image/jpeg")


@router.get("")
def waiting(request: Request, store: TheStore, exam: TheExam, page: PageNumber = 1) -> Response:
    return _show(request, store, exam, pages.queue(store, exam.id), page, "waiting")


@router.get("/aside")
def set_aside(request: Request, store: TheStore, exam: TheExam, page: PageNumber = 1) -> Response:
    return _show(request, store, exam, pages.queue(store, exam.id, discarded=True), page, "aside")


@router.get("/scripts/{script_id}")
def of_script(
    request: Request, store: TheStore, exam: TheExam, script_id: Id, page: PageNumber = 1
) -> Response:
    script = script_of(store, exam, script_id)
    return _show(request, store, exam, pages.of_script(store, script.id), page, "script", script)


@router.get("/pages/{page_id}.jpg")
def page_picture(
    store: TheStore, exam: TheExam, page_id: Id, width: Annotated[int, Query(ge=1, le=2000)] = 1400
) -> Response:
    page = _page(store, exam, page_id)
    return picture(scans.image(store, page.scan, page.number).grey, width)


@router.post("")
def place(
    request: Request,
    store: TheStore,
    exam: TheExam,
    login: Staff,
    action: Annotated[Literal["add", "new", "count", "aside", "queue", "finish"], Form()],
    page: Annotated[tuple[int, ...], Form()] = (),
    script: Text = "",
    each: Annotated[int, Form(ge=1)] = 1,
) -> Response:
    with store.writing():
        if not (chosen := [_page(store, exam, number) for number in dict.fromkeys(page)]):
            raise UsageError("Tick some pages first.")
        if login.role != "teacher" and any(placing.is_settled(store, each.script) for each in chosen):
            raise UsageError("Only the teacher can do that.")
        if action == "finish":
            batches.sort_held(store, exam.id, chosen, who=login.role)
            return redirect(request, f"/exams/{exam.id}/scan/camera?finished=1")
        if action == "add":
            if (target := scripts.named(store, exam.id, script.strip())) is None:
                raise UsageError("Choose a script from the list.")
            placing.add_to(store, chosen, target.id, who=login.role)
        elif action in ("new", "count"):
            placing.make_scripts(store, chosen, each if action == "count" else 0, who=login.role)
        else:
            placing.take_out(store, chosen, set_aside=action == "aside", who=login.role)
    return redirect(request, f"/exams/{exam.id}/queue", "Saved.")


def _page(store: Store, exam: exams.Exam, page_id: int) -> pages.StoredPage:
    if page_id.bit_length() > 63 or (page := pages.get(store, page_id)).exam != exam.id:
        raise NotFoundError("There is no such page")
    return page


def _show(
    request: Request,
    store: Store,
    exam: exams.Exam,
    listed: list[pages.StoredPage],
    page: int,
    view: str,
    script: scripts.Script | None = None,
) -> Response:
    return render(
        request,
        "queue.html",
        exam=exam,
        view=view,
        script=script,
        listed=[(each, sheet_of(each)) for each in listed[(page - 1) * _PER_PAGE : page * _PER_PAGE]],
        page=page,
        pages=-(-len(listed) // _PER_PAGE),
        choices=scripts.listed(store, exam.id) if listed else [],
        short=placing.short_scripts(store, exam.id) if view == "waiting" else [],
        aside=len(pages.queue(store, exam.id, discarded=True)),
    )

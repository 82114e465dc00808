"""The roster, whose each script is, and booklets to print. No mark is shown beside a name here."""

from __future__ import annotations

import io
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from inkgrade.errors import UsageError
from inkgrade.station.intake import students
from inkgrade.station.intake.roster import read_roster
from inkgrade.station.sheets import write_booklets
from inkgrade.station.store import scripts
from inkgrade.station.web.context import PageNumber, Text, TheExam, TheKey, TheScript, TheStore, Tick
from inkgrade.station.web.guards import STAFF, TEACHER, Staff
from inkgrade.station.web.rendering import attachment, redirect, render
from inkgrade.station.web.routes.queue import picture
from inkgrade.station.web.uploads import saved

router = APIRouter(prefix="/exams/{exam_id}/students", dependencies=[STAFF])
_PER_PAGE, _HEADER_WIDTH = 12, 1100


@router.get("")
def show(request: Request, store: TheStore, exam: TheExam, page: PageNumber = 1) -> Response:
    roster = scripts.roster(store, exam.id)
    # By name, since the order of arrival would give away the numbers that marking shows.
    listed = sorted(scripts.listed(store, exam.id), key=lambda each: (each.confirmed, each.name))
    taken = {each.student for each in listed if each.confirmed}
    free = [each for each in roster if each not in taken]
    rows = [
        (each, students.suggest(store, each, free), students.coded_roll(store, each.id))
        for each in listed[(page - 1) * _PER_PAGE : page * _PER_PAGE]
    ]
    return render(
        request,
        "students.html",
        exam=exam,
        roster=roster,
        free=free,
        rows=rows,
        unconfirmed=len(listed) - len(taken),
        page=page,
        pages=-(-len(listed) // _PER_PAGE),
    )


@router.post("/roster", dependencies=[TEACHER])
def upload_roster(request: Request, store: TheStore, exam: TheExam, file: UploadFile) -> Response:
    with saved(store, [file]) as (table,):
        students.enrol(store, exam.id, read_roster(table.path), who="teacher")
    return redirect(request, f"/exams/{exam.id}/students", "Saved.")


@router.post("/booklets", dependencies=[TEACHER])
def booklets(
    store: TheStore,
    exam: TheExam,
    key: TheKey,
    for_roster: Tick = False,
    copies: Annotated[int, Form()] = 0,
    duplex: Tick = False,
) -> Response:
    pdf, roster = io.BytesIO(), scripts.roster(store, exam.id) if for_roster else []
    write_booklets(pdf, key, exam.name, students=roster, copies=copies, duplex=duplex)
    return Response(pdf.getvalue(), media_type="application/pdf", headers=attachment("booklets.pdf"))


@router.get("/{script_id}/header.jpg")
def header(store: TheStore, script: TheScript) -> Response:
    return picture(students.header_image(store, script.id), _HEADER_WIDTH)


@router.post("/{script_id}")
def confirm(request: Request, store: TheStore, script: TheScript, login: Staff, roll: Text = "") -> Response:
    if script.confirmed and login.role != "teacher":  # That would hand one student's marks to another.
        raise UsageError("Only the teacher can do that.")
    scripts.set_student(store, script.id, roll.strip() or None, who=login.role)
    return redirect(request, f"/exams/{script.exam}/students")

"""The list of exams, and one exam's progress and settings."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response

from inkgrade.errors import UsageError
from inkgrade.station.store import Store, background, exams, marks
from inkgrade.station.web.context import LONGEST_NAME, Text, TheExam, TheStore, Tick
from inkgrade.station.web.guards import STAFF, TEACHER
from inkgrade.station.web.rendering import redirect, render

router = APIRouter()


@router.get("/")
def home(request: Request, store: TheStore) -> Response:
    if (login := request.state.login) is None or login.role == "kiosk":
        return redirect(request, "/kiosk" if login else "/login")
    listed = [(each, exams.progress(store, each.id), _count(store, each)) for each in exams.listed(store)]
    return render(request, "home.html", listed=listed)


@router.post("/exams", dependencies=[TEACHER])
def create(request: Request, store: TheStore, name: Text = "", practice: Tick = False) -> Response:
    exam = exams.create(store, name.strip()[:LONGEST_NAME], who="teacher", practice=practice)
    return redirect(request, f"/exams/{exam.id}/key")


@router.get("/exams/{exam_id}", dependencies=[STAFF])
def overview(request: Request, store: TheStore, exam: TheExam) -> Response:
    return render(
        request,
        "overview.html",
        exam=exam,
        progress=exams.progress(store, exam.id),
        answers=_count(store, exam),
        has_key=exams.key_file(store, exam.id) is not None,
        scanners=getattr(request.app.state, "scanners", ()),
        backend=store.setting(background.BACKEND),
        trouble=store.setting(background.TROUBLE),
    )


@router.post("/exams/{exam_id}/settings", dependencies=[TEACHER])
def change(
    request: Request,
    store: TheStore,
    exam: TheExam,
    name: Text = "",
    practice: Tick = False,
    anonymous: Tick = False,
    released: Tick = False,
) -> Response:
    options = {"practice": practice, "anonymous": anonymous, "released": released}
    exams.update(store, exam.id, who="teacher", name=name.strip()[:LONGEST_NAME], **options)
    return redirect(request, f"/exams/{exam.id}", "Saved.")


@router.post("/exams/{exam_id}/delete", dependencies=[TEACHER])
def delete(request: Request, store: TheStore, exam: TheExam, name: Text = "") -> Response:
    if name.split() != exam.name.split():
        raise UsageError("That is not the exam's name, so nothing was deleted.")
    exams.delete(store, exam.id, who="teacher")
    return redirect(request, "/", "The exam and its scans are deleted.")


def _count(store: Store, exam: exams.Exam) -> dict[str, int]:
    by_question = marks.counts(store, exam.id).values()
    statuses = ("auto", "review", "blank", "teacher")
    return {status: sum(each.get(status, 0) for each in by_question) for status in statuses}

"""One answer at a time: the review queue of a question, or its spot check."""

from __future__ import annotations

import math
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response

from inkgrade.marking.key import Key, Question
from inkgrade.station.store import NotFoundError, Store, exams, marks, pages, scripts, spot_checks, teacher
from inkgrade.station.store.similar import similar
from inkgrade.station.web.context import Text, TheExam, TheKey, TheStore, Tick, script_of
from inkgrade.station.web.guards import TEACHER
from inkgrade.station.web.rendering import redirect, render

router = APIRouter(prefix="/exams/{exam_id}", dependencies=[TEACHER])
Mode = Literal["review", "check", "script"]
ModeField = Annotated[Mode, Form()]
Number = Annotated[int, Form(ge=0, le=10**15)]
Count = Annotated[int, Query(ge=0, le=10**15)]
# As many as fit in sight, since nobody should mark an answer unseen.
_TOGETHER = 3
_MOST_BUTTONS = 11


@router.get("/review")
def review(
    request: Request,
    store: TheStore,
    exam: TheExam,
    key: TheKey,
    question: str = "",
    script: Count = 0,
    skip: Count = 0,
    mode: Mode = "review",
) -> Response:
    """Shows the answer of `script` or else the next one, moving on when a question has none left."""
    with store.snapshot():
        left = _left(store, exam, key, mode)
        asked = key.find(question)
        if not script:
            asked = _next_question(key, asked, left)
        elif asked is None:
            raise NotFoundError("There is no such answer")
        if asked is None:
            if mode == "check":
                return redirect(request, f"/exams/{exam.id}/check")
            return render(request, "reviewed.html", exam=exam, progress=exams.progress(store, exam.id))
        skip = skip % max(1, left[asked.name]) if asked.name == question else 0
        row: marks.Row | None
        if script:
            row = marks.get(store, script_of(store, exam, script).id, asked.name)
        elif mode == "check":
            row = spot_checks.next_row(store, exam, asked.name)
        else:
            (row,) = marks.of_question(store, exam.id, asked.name, limit=1, offset=skip)
        assert row is not None  # The snapshot has just counted it.
        together = similar(store, exam.id, row, _TOGETHER) if row.mark.status == "review" else []
        own_pages = [] if row.outlines else pages.of_script(store, row.script)
    return render(
        request,
        "review.html",
        exam=exam,
        key=key,
        question=asked,
        row=row,
        mode=mode,
        skip=skip,
        left=left,
        together=together,
        pages=own_pages,
        pending=row.corrected and scripts.get(store, row.script).pending,
        offered=_offered(asked, row),
        choices=_choices(asked.marks),
    )


@router.post("/review/mark")
def give_mark(
    request: Request,
    store: TheStore,
    exam: TheExam,
    script: Number,
    question: Text,
    mark: Annotated[float, Form()],
    also: Annotated[list[int], Form(default_factory=list, max_length=_TOGETHER)],
    mode: ModeField = "review",
    skip: Number = 0,
) -> Response:
    with store.writing():
        # Someone else may have marked one of the others since this page was drawn.
        rows = [marks.get(store, script_of(store, exam, each).id, question) for each in also]
        others = [row.script for row in rows if row.mark.status != "teacher"]
        if mode == "check" and not others:
            spot_checks.confirm(store, exam.id, script, question, mark, who="teacher")
        else:
            teacher.set_marks(store, exam.id, question, [script, *others], mark, who="teacher")
    if mode == "script":
        return redirect(request, f"/exams/{exam.id}/scripts/{script}")
    return _show(request, exam, mode, question, skip=skip)


@router.post("/review/undo")
def undo(request: Request, store: TheStore, exam: TheExam, mode: ModeField = "review") -> Response:
    for script, question in teacher.undo(store, exam.id, who="teacher"):
        return _show(request, exam, mode, question, "Undone.", script=script)
    return _show(request, exam, mode, "", "There is nothing to undo.")


@router.post("/review/correct")
def correct(
    request: Request,
    store: TheStore,
    exam: TheExam,
    script: Number,
    question: Text,
    text: Text = "",
    mode: ModeField = "review",
) -> Response:
    teacher.correct(store, exam.id, script, question, text, who="teacher")
    return _show(request, exam, mode, question, script=script)


@router.post("/review/move")
def move(
    request: Request,
    store: TheStore,
    exam: TheExam,
    script: Number,
    question: Text,
    to: Text,
    swap: Tick = False,
    mode: ModeField = "review",
) -> Response:
    teacher.move(store, exam.id, script, question, to, swap=swap, who="teacher")
    return _show(request, exam, mode, to, script=script)


@router.get("/check")
def check(request: Request, store: TheStore, exam: TheExam, key: TheKey) -> Response:
    tallies = spot_checks.tallies(store, exam.id)
    return render(
        request,
        "check.html",
        exam=exam,
        tallies={each.name: tallies[each.name] for each in key.questions if each.name in tallies},
        to_review=sum(_left(store, exam, key, "review").values()),
        progress=exams.progress(store, exam.id),
    )


@router.post("/finalise")
def finalise(request: Request, store: TheStore, exam: TheExam, unchecked: Tick = False) -> Response:
    spot_checks.finalise(store, exam.id, unchecked=unchecked, who="teacher")
    return redirect(request, f"/exams/{exam.id}/results", "The exam is finalised and its marks are frozen.")


@router.post("/reopen")
def reopen(request: Request, store: TheStore, exam: TheExam) -> Response:
    exams.reopen(store, exam.id, who="teacher")
    return redirect(request, f"/exams/{exam.id}/check")


def _show(
    request: Request, exam: exams.Exam, mode: Mode, question: str, message: str = "", **place: int
) -> Response:
    query = urlencode({"mode": mode, "question": question, **place})
    return redirect(request, f"/exams/{exam.id}/review?{query}", message)


def _left(store: Store, exam: exams.Exam, key: Key, mode: Mode) -> dict[str, int]:
    if mode == "check":
        left = {name: tally.left for name, tally in spot_checks.tallies(store, exam.id).items()}
        return {each.name: left.get(each.name, 0) for each in key.questions}
    sql = "SELECT count(*) FROM marks WHERE exam = ? AND question = ? AND status = 'review'"
    return {each.name: store.value(sql, exam.id, each.name) for each in key.questions}


def _next_question(key: Key, current: Question | None, left: dict[str, int]) -> Question | None:
    start = key.questions.index(current) if current else 0
    return next((each for each in key.questions[start:] + key.questions[:start] if left[each.name]), None)


def _offered(question: Question, row: marks.Row) -> float | None:
    """What Enter gives. Where nothing was read or nothing can be judged, a key press must not give zero."""
    if row.mark.mark is not None:
        return row.mark.mark
    if question.type == "manual" or not row.mark.text:
        return None
    return min(question.marks, math.floor(2 * row.mark.suggested + 0.5) / 2)


def _choices(most: float) -> list[float]:
    """Every half mark if they fit, or else whole ones, and the rest are typed."""
    halves = int(2 * most) + 1
    if halves <= _MOST_BUTTONS:
        return [count / 2 for count in range(halves)]
    return [*range(min(math.ceil(most), _MOST_BUTTONS - 1)), most]

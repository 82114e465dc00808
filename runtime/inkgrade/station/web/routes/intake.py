"""Bringing pages in: by upload, from a watched folder, from a scanner and from a camera."""

from __future__ import annotations

import time
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile

from inkgrade.station.intake import batches, scanner, watching
from inkgrade.station.intake.batches import Incoming
from inkgrade.station.intake.splitting import Split
from inkgrade.station.store import exams
from inkgrade.station.web.context import Text, TheExam, TheStore
from inkgrade.station.web.guards import STAFF, TEACHER, Staff
from inkgrade.station.web.rendering import redirect, render
from inkgrade.station.web.uploads import flatten_photograph, saved

router = APIRouter(prefix="/exams/{exam_id}/scan", dependencies=[STAFF])
PHOTOGRAPHED = "it was photographed, and its script was not finished"


def _split(by: Text = "file", pages_each: Annotated[int, Form()] = 1) -> Split:
    return Split(by, pages_each)


TheSplit = Annotated[Split, Depends(_split)]


@router.get("")
def show(request: Request, store: TheStore, exam: TheExam) -> Response:
    by, pages_each = request.session.get("split", ("file", 1))
    return render(
        request,
        "scan.html",
        exam=exam,
        split=Split(by, pages_each),
        receipt=batches.last_receipt(store, exam.id),
        progress=exams.progress(store, exam.id),
        watch=watching.watch_of(store, exam.id),
        scanners=getattr(request.app.state, "scanners", None),
        feed="backs" if batches.waiting_fronts(store, exam.id) else request.session.get("feed", "feeder"),
    )


@router.post("/upload")
def upload(
    request: Request,
    store: TheStore,
    exam: TheExam,
    login: Staff,
    split: TheSplit,
    files: Annotated[list[UploadFile], File()],
) -> Response:
    with saved(store, files) as incoming:
        batches.take_in(store, exam.id, batches.in_order(incoming), split, who=login.role)
    return _back(request, exam, split)


@router.post("/watch", dependencies=[TEACHER])
def watch(request: Request, store: TheStore, exam: TheExam, split: TheSplit, folder: Text = "") -> Response:
    watching.watch(store, exam.id, folder.strip(), split, who="teacher")
    return _back(request, exam, split)


@router.post("/scanners")
def find_scanners(request: Request, exam: TheExam, split: TheSplit) -> Response:
    """Only when asked: it takes seconds, and some drivers call out on the local network."""
    request.app.state.scanners = scanner.find_scanners()
    return _back(request, exam, split)


@router.post("/scanner")
def scan(
    request: Request, store: TheStore, exam: TheExam, login: Staff, split: TheSplit, device: Text, feed: Text
) -> Response:
    _, trouble = scanner.scan(store, exam.id, device, feed, split, who=login.role)
    request.session["feed"] = "fronts" if feed == "backs" else feed
    return _back(request, exam, split, trouble and "The scanner stopped: {cause}", cause=trouble)


@router.get("/camera")
def show_camera(request: Request, store: TheStore, exam: TheExam, finished: bool = False) -> Response:
    receipt = batches.last_receipt(store, exam.id) if finished else None
    waiting = exams.progress(store, exam.id).waiting
    return render(request, "camera.html", exam=exam, receipt=receipt, waiting=waiting)


@router.post("/camera")
def photograph(store: TheStore, exam: TheExam, login: Staff, file: UploadFile) -> dict[str, Any]:
    """The page waits in the queue, so that closing the browser loses nothing."""
    with saved(store, [file]) as (frame,):
        flattened = flatten_photograph(frame)
        photo = Incoming(frame.path, f"camera-{time.strftime('%m%d-%H%M%S')}.jpg")
        receipt = batches.take_in(store, exam.id, [photo], Split(), hold=PHOTOGRAPHED, who=login.role)
    return asdict(receipt) | {"flattened": flattened}


def _back(request: Request, exam: exams.Exam, split: Split, message: str = "", **values: object) -> Response:
    request.session["split"] = split.by, split.pages_each
    return redirect(request, f"/exams/{exam.id}/scan", message, **values)

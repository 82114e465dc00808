"""Uploading a key, and editing it as a table."""

from __future__ import annotations

import tempfile
from pathlib import Path, PureWindowsPath

from fastapi import APIRouter, Request, Response, UploadFile
from pydantic import TypeAdapter, ValidationError

from inkgrade.errors import UsageError
from inkgrade.station.store import Store, exams
from inkgrade.station.web.context import Text, TheExam, TheStore
from inkgrade.station.web.guards import MEGABYTE, TEACHER
from inkgrade.station.web.rendering import redirect, render
from inkgrade.tables import format_table, read_table

router = APIRouter(prefix="/exams/{exam_id}/key", dependencies=[TEACHER])
_REQUIRED = ("question", "answer", "marks")
_ALWAYS = (*_REQUIRED, "type", "prompt")
_COLUMNS = (*_ALWAYS, "section", "tolerance")
_LARGEST = 2 * MEGABYTE
Rows = list[dict[str, str]]


@router.get("")
def show(request: Request, store: TheStore, exam: TheExam) -> Response:
    return _editor(request, store, exam, _stored_rows(store, exam))


@router.post("")
def save(request: Request, store: TheStore, exam: TheExam, table: Text) -> Response:
    """`table` is JSON, since a long key has more cells than a form may have fields."""
    try:
        rows = TypeAdapter(Rows).validate_json(table)
    except ValidationError as error:
        raise UsageError("This page is out of date. Load it again.") from error
    content = format_table(_COLUMNS, ([row.get(name, "") for name in _COLUMNS] for row in rows))
    try:
        exams.set_key(store, exam.id, "key.csv", content.encode("utf-8-sig"), who="teacher")
    except UsageError as error:
        return _editor(request, store, exam, rows, str(error).removeprefix("key.csv, "))
    return redirect(request, f"/exams/{exam.id}/key", "The key is saved.")


@router.post("/upload")
def upload(request: Request, store: TheStore, exam: TheExam, file: UploadFile) -> Response:
    try:
        set_uploaded_key(store, exam, file, "teacher")
    except UsageError as error:
        return _editor(request, store, exam, _stored_rows(store, exam), str(error))
    return redirect(request, f"/exams/{exam.id}/key", "The key is saved.")


def set_uploaded_key(store: Store, exam: exams.Exam, file: UploadFile, who: str) -> None:
    if len(content := file.file.read(_LARGEST + 1)) > _LARGEST:
        raise UsageError("A key may be 2 MB at most.")
    name = PureWindowsPath(file.filename or "key.csv").name[-100:]
    exams.set_key(store, exam.id, name, content, who=who)


def _stored_rows(store: Store, exam: exams.Exam) -> Rows:
    """The rows as they were typed, so that saving them again changes nothing."""
    if (stored := exams.key_file(store, exam.id)) is None:
        return [{"question": str(number), "marks": "1"} for number in (1, 2, 3)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "key")
        path.write_bytes(stored[1])
        return [row.cells for row in read_table(path, _REQUIRED) if any(map(row.cells.get, _COLUMNS))]


def _editor(request: Request, store: Store, exam: exams.Exam, rows: Rows, error: str = "") -> Response:
    return render(
        request,
        "key.html",
        400 if error else 200,
        exam=exam,
        key=exams.key(store, exam.id),
        rows=rows,
        columns=[name for name in _COLUMNS if name in _ALWAYS or any(row.get(name) for row in rows)],
        error=error,
    )

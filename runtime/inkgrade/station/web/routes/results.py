"""The class's results, and every download."""

from __future__ import annotations

import mimetypes
from collections.abc import Iterable

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from inkgrade.station.reports import spreadsheets
from inkgrade.station.reports.annotated import annotated_pdf, annotated_pdfs, pdf_name
from inkgrade.station.reports.archive import file_name, zipped
from inkgrade.station.reports.statistics import Spread
from inkgrade.station.reports.totals import caveat, student_of
from inkgrade.station.reports.training import training_files
from inkgrade.station.store import NotFoundError, marks, scripts
from inkgrade.station.web.context import TheExam, TheKey, TheScript, TheStore
from inkgrade.station.web.guards import TEACHER
from inkgrade.station.web.rendering import attachment, render

router = APIRouter(prefix="/exams/{exam_id}", dependencies=[TEACHER])
_TABLES = {
    "results.xlsx": spreadsheets.results_xlsx,
    "totals.csv": spreadsheets.totals_csv,
    "marks.csv": spreadsheets.marks_csv,
    "gradebook.csv": spreadsheets.gradebook_csv,
}
_ARCHIVES = {"scripts.zip": annotated_pdfs, "training.zip": training_files}


@router.get("/results")
def results(request: Request, store: TheStore, exam: TheExam, key: TheKey) -> Response:
    given: dict[str, list[float | None]] = {each.name: [] for each in key.questions}
    totals: list[float | None] = []
    out_of, unconfirmed = 0.0, 0
    for script, marked in marks.results(store, exam.id):
        totals.append(None if caveat(script, marked) else marked.total)
        out_of = max(out_of, marked.out_of)
        unconfirmed += not student_of(script).roll
        for mark in marked.marks:
            given.get(mark.question, []).append(mark.mark)
    return render(
        request,
        "results.html",
        exam=exam,
        scripts=len(totals),
        total=Spread.of(totals, out_of),
        questions=[(each, Spread.of(given[each.name], each.marks)) for each in key.questions],
        unconfirmed=unconfirmed if scripts.roster(store, exam.id) else 0,
    )


@router.get("/downloads/{name}")
def download(store: TheStore, exam: TheExam, name: str) -> Response:
    """`results.xlsx`, `totals.csv`, `marks.csv`, `gradebook.csv`, `scripts.zip` or `training.zip`."""
    if name not in _TABLES | _ARCHIVES:
        raise NotFoundError("There is no such download")
    parts = [_TABLES[name](store, exam.id)] if name in _TABLES else zipped(_ARCHIVES[name](store, exam.id))
    return _file(f"{file_name(exam.name)} {name}", parts)


@router.get("/scripts/{script_id}/annotated.pdf")
def annotated(store: TheStore, script: TheScript) -> Response:
    """The script's pages, with each mark beside its answer."""
    return _file(pdf_name(script), [annotated_pdf(store, script)])


def _file(name: str, parts: Iterable[bytes]) -> Response:
    kind = mimetypes.guess_type(name[name.rindex(".") - 1 :])[0] or "application/octet-stream"
    return StreamingResponse(iter(parts), media_type=kind, headers=attachment(name))

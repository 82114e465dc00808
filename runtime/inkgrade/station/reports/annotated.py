"""A script as the student gets it back: its marks, then its pages with each mark beside its answer."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence

from reportlab.lib.colors import Color, HexColor, black
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from inkgrade.errors import ScanError
from inkgrade.marking.results import Mark, MarkedScript
from inkgrade.station.reports.archive import file_name
from inkgrade.station.reports.pdf import LEADING, draw_text, new_pdf, wrap
from inkgrade.station.reports.totals import student_of, total_line
from inkgrade.station.reports.upright import UprightPage, as_jpeg
from inkgrade.station.store import Store, exams, marks, pages, scripts

_WIDTH, _HEIGHT = A4
_EDGE, _MARGIN, _ROW = 40, 105, 15
_FULL, _SHORT, _REVIEW, _QUIET = map(HexColor, ("#17693f", "#b3261e", "#b86400", "#5b647d"))


def annotated_pdf(store: Store, script: scripts.Script) -> bytes:
    """Reasons reveal the key, so they are printed only once the exam is released."""
    exam, rows, file = exams.get(store, script.exam), marks.of_script(store, script.id), io.BytesIO()
    canvas = new_pdf(file, f"{exam.name}: {script.name}")
    _summary(canvas, exam, script, [row.mark for row in rows])
    for stored in pages.of_script(store, script.id):
        try:
            _page(canvas, UprightPage.load(store, stored), stored.id, rows)
        except ScanError:
            draw_text(canvas, _EDGE, _HEIGHT / 2, "The scan of this page could not be read.", 12)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def annotated_pdfs(store: Store, exam: int) -> Iterator[tuple[str, bytes]]:
    for script in scripts.listed(store, exam):
        yield pdf_name(script), annotated_pdf(store, script)


def pdf_name(script: scripts.Script) -> str:
    return f"{file_name(student_of(script).roll or script.name)}-{script.id}.pdf"


def _summary(canvas: Canvas, exam: exams.Exam, script: scripts.Script, given: Sequence[Mark]) -> None:
    y = _HEIGHT - _EDGE

    def write(text: str, size: float, colour: Color = black, bold: bool = False, indent: float = 0) -> None:
        nonlocal y
        for line in wrap(text, _WIDTH - 2 * _EDGE - indent, size, bold=bold):
            if y < _EDGE + size:
                canvas.showPage()
                y = _HEIGHT - _EDGE
            y -= size * LEADING
            canvas.setFillColor(colour)
            draw_text(canvas, _EDGE + indent, y, line, size, bold=bold)

    student = student_of(script)
    write(exam.name, 18, bold=True)
    write(f"{student.roll} {student.name}".strip() or script.name, 13)
    write(f"Total {total_line(script, MarkedScript(script.name, tuple(given)))}", 14, bold=True)
    if not exam.finalised:
        write("Provisional: the teacher has not finalised this exam.", 10, _REVIEW)
    y -= _ROW
    for mark in given:
        write(_caption(mark) + ("" if mark.counted else " (not counted)"), 11, _colour(mark), bold=True)
        if exam.released:
            write(mark.reason, 9.5, _QUIET, indent=14)
    canvas.showPage()


def _page(canvas: Canvas, page: UprightPage, page_id: int, rows: Sequence[marks.Row]) -> None:
    """Marks go in a margin of their own, so that they never cover the writing."""
    width, height = page.size
    scale, edge = min((_WIDTH - _MARGIN - _EDGE / 2) / width, (_HEIGHT - _EDGE) / height), _EDGE / 2
    top = _HEIGHT - edge
    picture = ImageReader(io.BytesIO(as_jpeg(page.cut())))
    canvas.drawImage(picture, edge, top - height * scale, width * scale, height * scale)
    boxes = [
        (page.box(polygons, 0.003), row.mark)
        for row in rows
        if (polygons := [each.polygon for each in row.outlines if each.page == page_id])
    ]
    spacing, baseline = min(_ROW, (top - edge) / max(1, len(boxes))), top
    for index, (box, mark) in enumerate(sorted(boxes, key=lambda each: each[0][1])):
        left, upper, right, lower = (side * scale for side in box)
        canvas.setStrokeColor(_colour(mark))
        canvas.setFillColor(_colour(mark))
        canvas.roundRect(edge + left, top - lower, right - left, lower - upper, 3)
        room_for_the_rest = edge + spacing * (len(boxes) - 1 - index)
        baseline = max(min(baseline - spacing, top - upper - _ROW), room_for_the_rest)
        draw_text(canvas, _WIDTH - _MARGIN + 8, baseline, _caption(mark), spacing * 0.7, bold=True)


def _caption(mark: Mark) -> str:
    outcome = "to review" if mark.mark is None else f"{mark.mark:g} / {mark.max_marks:g}"
    return f"{'Q' if mark.question[0].isdigit() else ''}{mark.question}: {outcome}"


def _colour(mark: Mark) -> Color:
    return _REVIEW if mark.mark is None else _FULL if mark.mark == mark.max_marks else _SHORT

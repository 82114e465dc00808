"""The files that a teacher takes away."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pypdfium2
import pytest
from PIL import Image
from store_samples import add_script

from inkgrade.cli.demo import SAMPLES
from inkgrade.station.reports import spreadsheets
from inkgrade.station.reports.archive import file_name, zipped
from inkgrade.station.reports.statistics import Spread
from inkgrade.station.reports.training import training_files
from inkgrade.station.reports.upright import UprightPage
from inkgrade.station.store import exams, marks, pages, scripts, teacher
from inkgrade.station.store.marker import Marker


@pytest.fixture
def store(marked_store):
    """Script 1 has 5 marks, and script 2 has 4 and one answer in review."""
    for question in "12345":
        teacher.set_marks(marked_store, 1, question, [1, 2], 1)
    teacher.set_marks(marked_store, 1, "4", [2], None)
    return marked_store


def rows_of(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def test_totals_say_when_reviews_are_pending(store):
    header, first, second, _ = rows_of(spreadsheets.totals_csv(store, 1))
    assert header[3:7] == ["total", "out_of", "note", "Q1"]
    assert first[3:6] == ["5", "7", ""]
    assert second[3:] == ["4", "7", "so far; 1 to review", "1", "1", "1", "review", "1"]


def test_the_gradebook_has_each_student_once_and_no_unfinished_grade(store):
    exams.update(store, 1, name="=Science")
    scripts.enrol(store, 1, [scripts.Student(f"00{n}", "అనిత", f"{n}@school.example") for n in (1, 2, 3)])
    for script in (1, 2, 3):
        scripts.set_student(store, script, f"00{script}", confirmed=script < 3)
    assert rows_of(spreadsheets.gradebook_csv(store, 1)) == [
        ["ID number", "Email address", "Full name", "'=Science", "'=Science (Feedback)"],
        ["001", "1@school.example", "అనిత", "5", "5 / 7"],
        ["002", "2@school.example", "అనిత", "", "4 / 7 so far; 1 to review"],
        ["003", "3@school.example", "అనిత", "", "No script"],
    ]


def test_a_workbook_keeps_telugu_and_runs_no_formula(store):
    teacher.correct(store, 1, 1, "1", "=1+1 తెలుగు\x07")
    book = openpyxl.load_workbook(io.BytesIO(spreadsheets.results_xlsx(store, 1)))
    assert (book["Marks"]["H2"].value.strip(), book["Marks"]["H2"].data_type) == ("=1+1 తెలుగు", "s")
    assert [cell.value for cell in book["Totals"][2]][3:6] == [5, 7, "so far; not marked yet"]


def test_an_annotated_script_gives_reasons_only_once_released(store):
    pytest.importorskip("reportlab")
    from inkgrade.station.reports.annotated import annotated_pdf

    def texts():
        pdf = pypdfium2.PdfDocument(annotated_pdf(store, scripts.get(store, 2)))
        return [page.get_textpage().get_text_range() for page in pdf]

    summary, page = texts()
    assert "4 / 7 so far; 1 to review" in summary and "Provisional" in summary
    assert "Q4: to review" in page and "Q5: 1 / 2" in page
    assert "the teacher's mark" not in summary
    exams.update(store, 1, released=True, name="విజ్ఞానం")
    assert "the teacher's mark" in texts()[0] and "విజ్ఞానం" in texts()[0]


def test_a_conjunct_is_shaped_and_not_spelt_out():
    pytest.importorskip("reportlab")
    from inkgrade.station.reports.pdf import text_width

    assert text_width("(స్త్రీ", 10) < 0.7 * text_width("(సతర", 10)


def test_corrections_export_as_images_without_the_questions_number(store):
    teacher.correct(store, 1, 2, "4", "A sun does not rise")
    teacher.correct(store, 1, 2, "5", "రెండు వరుసలు")
    with Marker(store, backend="cpu") as marker:
        marker.run_pending()
    archive = zipfile.ZipFile(io.BytesIO(b"".join(zipped(training_files(store, 1)))))
    listed = [line.split(" ", 1) for line in archive.read("labels.txt").decode().splitlines()]
    assert [text for _, text in listed] == ["A sun does not rise", "రెండు వరుసలు"]
    one_line, two_lines = (Image.open(archive.open(name)) for name, _ in listed)
    assert two_lines.width > 8 * two_lines.height
    (outline,) = marks.get(store, 2, "4").outlines
    with_number = np.ptp(np.array(outline.polygon)[:, 0])
    assert 0.8 * with_number < one_line.width - one_line.height / 2 < with_number - 20


@pytest.mark.parametrize("turn", [90, 180])
def test_writing_is_cut_upright_from_a_turned_page(store, tmp_path, turn):
    Image.open(SAMPLES / "david.png").rotate(turn, expand=True).save(tmp_path / "turned.png")
    turned = add_script(store, 1, "turned", tmp_path / "turned.png")
    with Marker(store, backend="cpu") as marker:
        marker.run_pending()
    cuts = []
    for script in (2, turned):
        page = UprightPage.load(store, pages.of_script(store, script)[0])
        cut = page.cut(page.box(each.polygon for each in marks.get(store, script, "4").outlines))
        cuts.append(np.array(Image.fromarray(cut).resize((120, 8))).ravel())
    assert np.corrcoef(*cuts)[0, 1] > 0.9


def test_a_plot_counts_every_decided_mark_once():
    rng = np.random.default_rng(0)
    for out_of in (0.5, 1, 5, 7.5, 33, 100):
        given = [out_of, None, *(rng.integers(0, 2 * out_of + 1, 50) / 2)]
        spread = Spread.of(given, out_of)
        assert (sum(count for _, count in spread.bars), spread.pending) == (51, 1)
        assert len(spread.bars) <= 11


def test_a_name_never_becomes_a_path():
    assert [file_name(name) for name in ("../a/b", "..", "C:\\అ")] == ["_a_b", "_", "C_అ"]

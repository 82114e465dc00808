"""What the station's screens and API do, on the synthetic samples."""

import io
import json
import re
import string
import subprocess
import sys
import zipfile

import cv2
import numpy as np
import pypdfium2
import pytest
from station_samples import PASSWORD, Browser, open_station
from store_samples import KEY, add_script

from inkgrade.cli.demo import SAMPLES
from inkgrade.station.store import Store, audit, exams, marks, scripts, spot_checks, teacher
from inkgrade.station.store.marker import Marker

pytest.importorskip("fastapi")


@pytest.fixture
def browser(marked_store):
    return open_station(marked_store)


def catch_up(store):
    with Marker(store, backend="cpu") as marker:
        marker.run_pending()


def shown(response):
    return dict(re.findall(r'name="(script|question|mode)" value="(.*?)"', response.text))


def test_users_text_stays_text(browser, marked_store):
    risky = "<img src=x onerror=alert(1)>{0}"
    browser.post("/exams/1/settings", name=risky)
    browser.post("/exams/1/review/correct", script=1, question="4", text=risky)
    browser.get("/language/te")
    for url in ("/", "/exams/1", "/exams/1/scripts/1", "/exams/1/review?question=4&script=1", "/exchange"):
        page = browser.get(url)
        assert "&lt;img src=x" in page.text and "<img src=x" not in page.text
        assert "default-src 'self'" in page.headers["content-security-policy"]


def test_names_are_hidden_until_the_teacher_asks(browser):
    urls = ("/exams/1/scripts", "/exams/1/scripts/1", "/exams/1/review?question=4&script=1")
    assert not any("anitha" in browser.get(url).text for url in urls)
    browser.post("/exams/1/settings", name="Science")
    assert all("anitha" in browser.get(url).text for url in urls)


def test_the_top_of_a_page_is_covered_while_names_are_hidden_but_no_answer_is(
    browser, marked_store, tmp_path
):
    named = np.pad(cv2.imread(str(SAMPLES / "ravi.png"), 0), ((90, 0), (0, 0)), constant_values=255)
    cv2.putText(named, "Name", (400, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 0, 2)
    cv2.imwrite(str(tmp_path / "named.png"), named)
    script = add_script(marked_store, 1, "named", tmp_path / "named.png")
    catch_up(marked_store)
    link, source = re.search(
        r'href="(\S+)"><img src="(\S+jpg)"', browser.get(f"/exams/1/scripts/{script}").text
    ).groups()

    def ink(url):
        dark = cv2.imdecode(np.frombuffer(browser.get(url).content, np.uint8), 0) < 120
        edge = 90 * len(dark) // len(named)
        return dark[:edge].sum(), dark[edge:].sum()

    name, answers = ink(link)
    assert name > 100 and ink(source) == (0, pytest.approx(answers, rel=0.005))
    browser.post("/exams/1/settings", name="Science")
    assert ink(source) == (name, answers)


def test_a_scripts_error_does_not_give_its_name_away(browser, marked_store):
    marked_store.run("UPDATE scripts SET error = 'anitha.pdf, page 2: the file is empty' WHERE id = 1")
    page = browser.get("/exams/1/scripts/1").text
    assert "the file is empty" in page and "anitha" not in page


def test_a_files_name_and_a_key_stay_text_and_never_become_a_path(browser, marked_store):
    risky = "../../<u>{0}=1+1"
    good, bad = (f"{risky}.png", (SAMPLES / "ravi.png").read_bytes() + b" "), (f"{risky}.pdf", b"x")
    exam = exams.create(marked_store, risky, anonymous=False).id
    url, key = f"/exams/{exam}", f"question,answer,marks,prompt\n1,{risky},1,{risky}".encode()
    texts = [browser.post(f"{url}/key/upload", files={"file": (f"{risky}.csv", key)}).text]
    texts += [browser.post(f"{url}/scan/upload", files=[("files", good), ("files", bad)]).text]
    catch_up(marked_store)
    (script,) = scripts.listed(marked_store, exam)
    tabs = ("scripts", f"scripts/{script.id}", "students", "results", f"review?question=1&script={script.id}")
    for text in texts + [browser.get(f"{url}/{tab}").text for tab in tabs]:
        assert "&lt;u&gt;{0}=1+1" in text and "<u>" not in text
    download = browser.get(f"{url}/downloads/scripts.zip")
    assert "%2F" not in download.headers["content-disposition"]
    archive = zipfile.ZipFile(io.BytesIO(download.content))
    assert archive.namelist() == [f"_u_{{0}}=1+1-{script.id}.pdf"]
    with pypdfium2.PdfDocument(archive.read(archive.namelist()[0])) as pdf:
        assert risky in pdf[0].get_textpage().get_text_range()
    assert not list(marked_store.folder.parent.rglob("*=1+1*"))


def test_errors_are_in_telugu_and_keep_their_values(browser):
    from inkgrade.station.web.language import translate_error

    browser.get("/language/te")
    page = browser.post("/exams/1/key/upload", files={"file": ("a.csv", b"question,answer,marks\n1,B,0")})
    assert "a.csv, వరుస 2: మార్కులు 0 కంటే ఎక్కువ ఉండాలి" in page.text
    assert "అలాంటి డౌన్‌లోడ్ లేదు" in browser.get("/exams/1/downloads/nothing").text
    for message in (
        "7.pdf, page 2: the PDF is damaged (a part of it is lost); copy or scan it again",
        "7: the file is empty; copy or scan it again",
        "row 7: the answer is empty; give one, or set the type to manual",
        "First settle what is left: 7 to review, 0 to place",
        "The exam '7: 1' is finalised; reopen it to change it",
        "The upload cannot be stored: No space left on device",
    ):
        said = translate_error("te", message)
        assert not re.search("[a-z]", re.sub("pdf|manual", "", said)), said
        assert re.findall(r"\d", said) == re.findall(r"\d", message)
    assert translate_error("te", "a.png: something {new}") == "a.png: something {new}"


def test_a_bad_key_is_named_and_what_was_typed_is_kept(browser, marked_store):
    table = [
        {"question": "1", "answer": "=జవాబు", "marks": "1"},
        {"question": "2", "answer": "x", "marks": "lots"},
    ]
    page = browser.post("/exams/1/key", table=json.dumps(table))
    assert page.status_code == 400 and "row 3" in page.text and "=జవాబు" in page.text
    assert exams.key_file(marked_store, 1)[1] == KEY
    assert browser.post("/exams/1/key", table=json.dumps(table[:1])).status_code == 200
    assert exams.key(marked_store, 1).questions[0].answers == ("=జవాబు",)


def test_only_answers_with_the_very_same_words_are_ticked(browser, marked_store):
    for script, text in enumerate(
        ["it rises over the hill", "it rises over the hill", "it rises over the mill"], 1
    ):
        teacher.correct(marked_store, 1, script, "4", text)
    teacher.set_marks(marked_store, 1, "4", [1, 2, 3], None)
    catch_up(marked_store)
    page = browser.get("/exams/1/review", question="4", script=1)
    assert re.findall(r'name="also" value="(\d)" form="give"( checked)?', page.text) == [
        ("2", " checked"),
        ("3", ""),
    ]
    browser.post("/exams/1/review/mark", **shown(page), mark=1.5, also=[2])
    assert [marks.get(marked_store, script, "4").mark.mark for script in (1, 2, 3)] == [1.5, 1.5, None]
    browser.post("/exams/1/review/undo")
    assert [marks.get(marked_store, script, "4").mark.mark for script in (1, 2, 3)] == [None] * 3


@pytest.mark.parametrize("mark", ["3", "-1", "0.3", "nan", "inf", "", "two"])
def test_an_impossible_mark_changes_nothing(browser, marked_store, mark):
    before = marks.get(marked_store, 1, "4")
    assert browser.post("/exams/1/review/mark", script=1, question="4", mark=mark).status_code in (400, 422)
    assert marks.get(marked_store, 1, "4") == before


def test_an_answer_that_was_not_found_shows_the_script_and_offers_no_zero(browser, marked_store):
    teacher.set_marks(marked_store, 1, "5", [3], None)
    page = browser.get("/exams/1/review", question="5", script=3).text
    assert "Accept" not in page
    assert browser.get(re.search(r'src="(\S+/pages/\S+)"', page)[1]).content.startswith(b"\xff\xd8")


def test_a_changed_mark_widens_the_spot_check_which_must_be_finished_or_waived(browser, marked_store):
    for copy in range(8):
        add_script(marked_store, 1, f"copy {copy}", SAMPLES / "ravi.png")
    catch_up(marked_store)
    page = browser.get("/exams/1/review", mode="check", question="5")
    assert shown(page) == shown(browser.get("/exams/1/review", mode="check", question="5"))
    browser.post("/exams/1/review/mark", **shown(page), mark=0.5)
    assert spot_checks.tallies(marked_store, 1)["5"].left == 5
    browser.post("/exams/1/review/undo")
    assert spot_checks.tallies(marked_store, 1)["5"].left == 3
    catch_up(marked_store)
    while "script" in (form := shown(browser.get("/exams/1/review"))):
        browser.post("/exams/1/review/mark", **form, mark=1)
        catch_up(marked_store)
    assert "Finish the spot check" in browser.post("/exams/1/finalise").text
    assert not exams.get(marked_store, 1).finalised
    browser.post("/exams/1/finalise", unchecked="on")
    assert "finalised" in browser.post("/exams/1/review/mark", script=1, question="4", mark=0).text


def test_an_exam_is_deleted_only_by_name(browser, marked_store):
    assert browser.post("/exams/1/delete", name="Maths").status_code == 400
    browser.post("/exams/1/delete", name="Science")
    assert browser.get("/exams/1").status_code == 404
    assert not marked_store.value("SELECT count(*) FROM scans")


def test_an_exchange_shows_its_conflicts_and_changes_nothing_twice(browser, marked_store, tmp_path):
    teacher.set_marks(marked_store, 1, "4", [1], 2)
    file = {"file": ("science.inkgrade", browser.get("/exams/1/exchange").content)}
    with Store(tmp_path / "other") as store:
        other = open_station(store)
        assert "scripts: +3" in other.post("/exchange", files=file).text
        assert "Nothing new" in other.post("/exchange", files=file).text
        teacher.set_marks(store, 1, "4", [1], 0.5)
        assert "<td>0.5</td><td>2</td>" in other.post("/exchange", files=file).text
        other.post("/exchange", files=file, theirs="on")
        assert teacher.stored(store, "teacher_marks", 1, "4") == [2]
        assert "notes.txt is damaged" in other.post("/exchange", files={"file": ("notes.txt", b"x")}).text


def test_the_api_marks_an_exam(browser, marked_store):
    api = Browser(browser.app).client
    api.headers["Authorization"] = (
        "Bearer " + api.post("/api/token", json={"password": PASSWORD}).json()["token"]
    )
    url = f"/api/exams/{api.post('/api/exams', json={'name': 'తెలుగు'}).json()['id']}"
    assert api.put(f"{url}/key", files={"file": ("key.csv", KEY)}).status_code == 204
    assert api.post(f"{url}/finalise?unchecked=true").json() == {"detail": "This exam has no scripts yet."}
    scan = {"files": ("a.png", (SAMPLES / "ravi.png").read_bytes())}
    (script,) = api.post(f"{url}/scans", files=scan).json()["scripts"]
    assert api.get(url).json()["progress"]["pending"] == 1
    catch_up(marked_store)
    assert (
        api.post(f"{url}/marks", json={"question": "4", "scripts": [script], "mark": 1.5}).status_code == 204
    )
    given = api.get(f"{url}/scripts").json()[0]["marks"][3]
    assert (given["mark"], given["status"]) == (1.5, "teacher")
    assert api.post(f"{url}/undo").json() == [[script, "4"]]
    assert api.post(f"{url}/marks", json={"question": "4", "scripts": [1], "mark": 1}).status_code == 404
    assert api.get(f"{url}/scripts/1").status_code == 404
    assert "/api/exams/{exam_id}/marks" in api.get("/api/openapi.json").json()["paths"]
    exported = api.get(f"{url}/exchange").content
    assert {event.who for event in audit.trail(marked_store, 2)} == {"api"}
    assert api.delete(url).status_code == 204
    assert api.post("/api/exams/import", files={"file": ("a.inkgrade", exported)}).status_code == 200
    assert {event.who for event in audit.trail(marked_store, exams.listed(marked_store)[0].id)} == {"api"}


def test_metrics_parse_and_health_reports_a_stopped_marker(browser, marked_store):
    from prometheus_client.parser import text_string_to_metric_families

    from inkgrade.station.store.background import TROUBLE

    browser.get("/exams/1")
    families = {
        each.name: each.samples for each in text_string_to_metric_families(browser.get("/metrics").text)
    }
    assert families["inkgrade_scripts"][0].value == 3
    assert sum(each.value for each in families["inkgrade_answers"]) == 15
    assert "/exams/{exam_id}" in {each.labels["route"] for each in families["inkgrade_request_seconds"]}
    marked_store.set_setting(TROUBLE, "the disk is full")
    assert browser.get("/health").status_code == 503


def hand_in(browser, name="ravi", roll="17"):
    return browser.post(
        "/kiosk", files={"files": ("a.png", (SAMPLES / f"{name}.png").read_bytes())}, roll=roll
    )


@pytest.mark.parametrize("practice", [False, True])
def test_the_kiosk_shows_marks_in_practice_and_reasons_once_released(browser, marked_store, practice):
    exam = exams.create(marked_store, "Kiosk", practice=practice).id
    exams.set_key(marked_store, exam, "key.csv", KEY)
    scripts.enrol(marked_store, exam, [scripts.Student("17", "Ravi")])
    browser.post(f"/exams/{exam}/kiosk")
    code = re.search(r'class="receipt">(.*?)<', hand_in(browser).text)[1]
    (script,) = scripts.listed(marked_store, exam)
    assert (script.student.roll, script.confirmed) == ("17", False)
    catch_up(marked_store)
    page = browser.get("/kiosk/receipt").text
    assert ("Provisional marks" in page) == practice and "in the key" not in page
    browser.get("/kiosk")
    assert browser.get("/kiosk/receipt").url.path == "/kiosk"
    exams.update(marked_store, exam, released=True)
    assert "in the key" in browser.post("/kiosk/look-up", code=f" {code.lower()}").text
    for wrong in (f"{script.id}-00000000", "1-" + code.split("-")[1], "౧-అ"):
        assert "No receipt" in browser.post("/kiosk/look-up", code=wrong).text


def test_the_kiosk_gives_no_receipt_for_a_copy_or_a_bad_file(browser, marked_store):
    exam = exams.create(marked_store, "Kiosk").id
    browser.post(f"/exams/{exam}/kiosk")
    hand_in(browser)
    assert 'class="receipt"' not in hand_in(browser, roll="18").text
    assert browser.post("/kiosk", files={"files": ("a.png", b"no picture")}, roll="19").status_code == 400
    assert len(scripts.listed(marked_store, exam)) == 1


def test_the_kiosk_scans_from_a_scanner(browser, marked_store, sane):
    sane.write_text(sane.read_text().replace("Solid white", "Grid"))
    browser.post("/exams/1/scan/scanners")
    source = re.search(r'value="(flatbed .*?)"', browser.get("/exams/1").text)[1]
    browser.post("/exams/1/kiosk", source=source)
    assert browser.post("/kiosk", roll="17").url.path == "/kiosk/receipt"
    assert scripts.named(marked_store, 1, "17").pages == 1


def test_every_phrase_has_its_telugu_with_the_same_values():
    from inkgrade.station.web.language import telugu, translate_reason
    from inkgrade.station.web.rendering import TEMPLATES

    def names(phrase):
        return {name for _, name, _, _ in string.Formatter().parse(phrase) if name}

    texts = [path.read_text("utf-8") for path in TEMPLATES.iterdir()]
    assert not {found[1] for text in texts for found in re.findall(r"""\b_\((["'])(.*?)\1""", text)} - set(
        telugu()
    )
    assert all(names(phrase) == names(said) for phrase, said in telugu().items())
    said = translate_reason("te", "by the key: chose B, as in the key; something new")
    assert said == "కీ ప్రకారం: కీలో ఉన్నట్టే B ఎంచుకున్నారు; something new"


def test_grading_imports_nothing_of_the_web_app(tmp_path):
    call = ["grade", str(SAMPLES / "ravi.png"), "--key", str(SAMPLES / "key.csv"), "--out", str(tmp_path)]
    code = f"import sys; from inkgrade.cli import main; assert not main({call}); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"inkgrade.station.web", "inkgrade.station.reports", "fastapi", "reportlab"} & set(loaded)

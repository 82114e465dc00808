"""Check-in by iris at the kiosk: it confirms a roll number, and never stands in the way."""

import pytest
from iris_samples import eye_png, stand_in_gallery
from station_samples import open_station

from inkgrade.bundle import SAMPLES
from inkgrade.cli import main
from inkgrade.iris.gallery import key_of
from inkgrade.station.store import Store, backups, exams, scripts
from inkgrade.station.web.language import telugu


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "station") as store:
        exams.create(store, "Kiosk")
        scripts.enrol(store, 1, [scripts.Student("17", "Ravi"), scripts.Student("18", "Anitha")])
        yield store


@pytest.fixture
def gallery(tmp_path):
    return stand_in_gallery(tmp_path / "gallery")


@pytest.fixture
def kiosk(store, gallery):
    browser = open_station(store, iris=gallery.folder)
    assert "Check in by iris" in browser.post("/exams/1/kiosk").text
    return browser


def check_in(kiosk, picture):
    return kiosk.post("/kiosk/check-in", files={"eye": ("eye.png", picture)}).text


def hand_in(kiosk, store, roll="17", name="ravi"):
    """The student whose script it is taken for, and whether that is confirmed."""
    page = kiosk.post("/kiosk", files={"files": ("a.png", (SAMPLES / f"{name}.png").read_bytes())}, roll=roll)
    assert page.url.path == "/kiosk/receipt"
    script = max(scripts.listed(store, 1), key=lambda script: script.id)
    return script.student.roll, script.confirmed


def test_it_is_off_unless_asked_for(store):
    browser = open_station(store)
    assert "iris" not in browser.post("/exams/1/kiosk").text
    assert browser.post("/kiosk/check-in", files={"eye": ("eye.png", eye_png(0))}).status_code == 404


def test_a_match_confirms_one_script_and_no_picture_is_kept(kiosk, store, gallery, tmp_path):
    picture = eye_png(0)
    assert 'value="17"' in check_in(kiosk, picture)
    assert hand_in(kiosk, store) == ("17", True)
    check_in(kiosk, picture)
    assert hand_in(kiosk, store, name="david") == ("17", False)
    kept = [backups.back_up(store, tmp_path / "backup.db"), *store.folder.rglob("*")]
    stored = b"".join(path.read_bytes() for path in kept if path.is_file())
    assert picture[1000:1100] not in stored
    assert gallery.person(key_of("17")).strips[0, 20].tobytes() not in stored


def test_a_match_serves_neither_another_roll_number_nor_the_next_student(kiosk, store):
    assert "../&lt;b&gt;" in check_in(kiosk, eye_png(2))
    assert hand_in(kiosk, store, "18", "anitha") == ("18", False)
    check_in(kiosk, eye_png(0))
    kiosk.get("/kiosk")
    assert hand_in(kiosk, store) == ("17", False)


def test_no_failure_blocks_handing_in(kiosk, store, gallery):
    kiosk.get("/language/te")
    said = {phrase.split(".")[0]: words for phrase, words in telugu().items()}
    assert said["Not recognised"] in check_in(kiosk, eye_png(500))
    assert said["No clear eye was found"] in check_in(kiosk, b"no picture")
    assert hand_in(kiosk, store, "18", "anitha") == ("18", False)
    with gallery.changing():
        gallery.forget([key_of("17")])
    assert said["Check-in is not working"] in check_in(kiosk, eye_png(0))
    assert hand_in(kiosk, store) == ("17", False)


def test_serve_says_when_nobody_can_check_in(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("inkgrade.cli.serve._serve", lambda store, args: None)
    assert main(["serve", "--out", str(tmp_path / "station"), "--iris", str(tmp_path / "empty")]) == 0
    assert "inkgrade iris enrol" in capsys.readouterr().err

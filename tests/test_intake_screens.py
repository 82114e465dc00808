"""From paper to confirmed students, in Chromium, whose camera shows a photographed page."""

import os
import shutil
import socket
import threading
from pathlib import Path

import cv2
import pytest

pytest.importorskip("fastapi")

import uvicorn
from booklet_samples import SAMPLES, filled, photographed, save, scanned
from station_samples import PASSWORD, Browser, open_station

from inkgrade.pages import read_pages
from inkgrade.station.store import Store, exams, pages, scans, scripts
from inkgrade.station.store.marker import Marker
from inkgrade.station.web.app import create_app


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "station") as opened:
        exams.create(opened, "Class 8 science")
        exams.set_key(opened, 1, "key.csv", (SAMPLES / "key.csv").read_bytes())
        yield opened


@pytest.fixture
def page(store, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    paper = cv2.copyMakeBorder(next(read_pages(SAMPLES / "anitha.png")).grey, 0, 900, 0, 0, 0, value=245)
    (video := tmp_path / "camera.mjpeg").write_bytes(
        cv2.imencode(".jpg", cv2.cvtColor(photographed(paper)[:1936, :1696], cv2.COLOR_GRAY2BGR))[1].tobytes()
    )
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={video}",
    ]
    server = uvicorn.Server(uvicorn.Config(create_app(store), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener, playwright.sync_playwright() as driver:
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        except playwright.Error:
            pytest.skip("install Chromium")
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            tab = browser.new_page(base_url=url, viewport={"width": 1024, "height": 600})
            tab.goto("/")
            tab.fill("[name=password]", PASSWORD)
            tab.fill("[name=again]", PASSWORD)
            tab.press("[name=again]", "Enter")
            tab.wait_for_url(f"{url}/")
            yield tab
        finally:
            browser.close()
            server.should_exit = True
            thread.join()


def look(page, name):
    if folder := os.environ.get("INKGRADE_SCREENSHOTS"):
        page.wait_for_timeout(1200)
        page.screenshot(path=Path(folder, f"intake-{name}.png"))


def test_from_booklets_and_loose_paper_to_confirmed_students(store, page, tmp_path):
    (roster := tmp_path / "class.csv").write_text("roll,name\n007,అనిత\n008,David\n009,Ravi\n", "utf-8")
    page.goto("/exams/1/students")
    page.set_input_files("[name=file]", roster)
    page.wait_for_selector("[name=for_roster]")
    with page.expect_download() as download:
        page.click("text=Download to print")
    printed = [
        cv2.resize(each.grey, (1241, 1754), interpolation=cv2.INTER_AREA)
        for each in read_pages(download.value.path())
    ]
    assert len(printed) == 3
    anitha, david = filled(printed[:1], "anitha")[0], filled(printed[1:2])[0]
    loose = next(read_pages(SAMPLES / "ravi.png")).grey
    stack = save(tmp_path / "stack.tif", [scanned(david, 182), loose, anitha, anitha])

    page.goto("/exams/1/scan")
    page.check("[value=qr]")
    page.set_input_files("[name=files]:not([webkitdirectory])", [stack, roster])
    page.wait_for_selector("text=pages 4, scripts 2, waiting 2")
    assert "class.csv" in page.inner_text(".notice.bad")
    look(page, "scan")
    page.click("text=2 pages to place")
    page.locator("[name=page]").first.check()
    look(page, "queue")
    page.click("text=New script")
    page.wait_for_selector("text=Saved.")
    page.check("#all")
    page.click("button:text('Set aside')")
    page.wait_for_selector("text=No pages are here.")

    page.goto("/exams/1/students")
    page.locator("[name=roll]").first.fill("009")
    look(page, "students")
    page.click("button:text('Confirm')")
    page.wait_for_selector("text=Scripts to confirm: 0.")
    assert [(each.student.roll, each.confirmed) for each in scripts.listed(store, 1)] == [
        ("008", True),
        ("007", True),
        ("009", True),
    ]

    page.goto("/exams/1/scan/camera")
    page.click("#take")
    page.wait_for_selector("#taken img")
    look(page, "camera")
    page.click("#finish")
    page.wait_for_selector("text=pages 1, scripts 1")
    (photo,) = pages.of_script(store, 4)
    assert scans.image(store, photo.scan, 1).grey[20:-20:50, 20].min() > 120  # No desk is left.

    with Marker(store) as marker:
        marker.run_pending()
    assert store.value("SELECT text FROM marks WHERE question = '2' AND script = 1") == "1950"


def test_an_operator_scans_but_cannot_print_watch_or_change_a_confirmed_student(store, tmp_path):
    teacher = open_station(store)
    app = teacher.client.app
    app.state.logins.accounts.set_password("operator", "an operator's words")
    refused = teacher.post("/exams/1/students/roster", files={"file": ("class.csv", b"roll,name\n,A\n")})
    assert refused.status_code == 400 and "class.csv, row 2" in refused.text
    teacher.post("/exams/1/students/roster", files={"file": ("class.csv", b"roll\n1\n2\n")})
    operator = Browser(app)
    operator.post("/login", role="operator", password="an operator's words")
    files = [
        ("files", (name, (SAMPLES / "ravi.png").read_bytes())) for name in ("../<b>/1.png", "<b>/.DS_Store")
    ]
    assert "pages 1, scripts 1" in operator.post("/exams/1/scan/upload", files=files, by="folder").text
    assert "&lt;b&gt;" in operator.post("/exams/1/students/1", roll="1").text
    assert operator.post("/exams/1/students/1", roll="2").status_code == 400
    for tail in ("students/booklets", "students/roster", "scan/watch"):
        assert operator.post(f"/exams/1/{tail}").status_code == 403
    assert operator.get(f"/exams/{exams.create(store, 'Other').id}/queue/pages/1.jpg").status_code == 404
    assert "Watching" in teacher.post("/exams/1/scan/watch", folder=str(SAMPLES)).text

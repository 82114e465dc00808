"""A teacher's whole journey, in Chromium, against `inkgrade serve`."""

import csv
import re
import shutil
import stat

import pytest
from PIL import Image, ImageOps
from station_samples import PASSWORD, serving

from inkgrade.cli.demo import SAMPLES

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
PATIENCE = 120_000


@pytest.fixture
def page(tmp_path):
    """A 1024 x 600 touch screen, logged in. It must see no error and ask nothing of another host."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium")
    with Image.open(SAMPLES / "ravi.png") as script:
        ImageOps.expand(script.convert("RGB"), 80, "dimgrey").save(tmp_path / "camera.mjpeg", "JPEG")
    flags = [*FLAGS, f"--use-file-for-fake-video-capture={tmp_path / 'camera.mjpeg'}"]
    expect.set_options(timeout=PATIENCE)
    with serving(tmp_path / "station") as url, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(base_url=url, viewport={"width": 1024, "height": 600}, has_touch=True)
        page.set_default_timeout(PATIENCE)
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith((url, "blob:")) or faults.append(asked.url))
        page.goto("/")
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("The same again").fill(PASSWORD)
        click(page, "Set the password")
        yield page
        browser.close()
    assert not faults


def click(page, name):
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).first.tap()


def create_exam(page, practice=False):
    page.get_by_label("Name").fill("Science")
    page.get_by_label("Practice").set_checked(practice)
    click(page, "Create")
    page.get_by_label("Upload CSV or XLSX").set_input_files(SAMPLES / "key.csv")
    expect(page.get_by_text("5 questions")).to_be_visible()


def press(page, key):
    """A key that leads to another answer, or to another screen."""
    page.wait_for_selector("body[data-ready]")
    before = page.query_selector("main")
    before.evaluate("main => main.dataset.old = ''")
    page.keyboard.press(key)
    page.wait_for_selector("main:not([data-old])")
    page.wait_for_load_state()


def api(page, tail):
    return page.request.get(f"/api/exams/1{tail}").json()


def settle(page):
    while (progress := api(page, "")["progress"])["pending"] or progress["learning"]:
        page.wait_for_timeout(300)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_a_stack_of_scans_to_returned_marks(page, tmp_path):
    create_exam(page)

    # A sixth question, which nobody answered, is typed on the Telugu keyboard.
    click(page, "Add a row")
    page.locator("[data-keyboard]").tap()
    for key in ("న", "ీ", "ర", "ె", "⌫", "ు"):
        page.locator(f".keyboard [value='{key}']").tap()
    click(page, "Save")
    expect(page.get_by_text("6 questions")).to_be_visible()
    assert api(page, "/key")[5]["answers"] == ["నీరు"]

    click(page, "Scan")
    page.get_by_label("Choose files").set_input_files(sorted(SAMPLES.glob("*.png")))
    page.wait_for_selector("#receipt p")
    click(page, "Overview")
    expect(page.get_by_text("3 of 3 scripts read")).to_be_visible()
    settle(page)

    # One press sets a mark, and one takes it back.
    page.goto("/exams/1/review?question=4&script=2")
    expect(page.get_by_text("The sun rises in the east")).to_be_in_viewport()
    expect(page.locator("[data-key=u]")).to_be_in_viewport()
    assert page.locator("#answer .writing img").evaluate("image => image.naturalWidth") > 300
    press(page, "Shift+Digit1")
    assert api(page, "/scripts/2")["marks"][3]["mark"] == 1.5
    press(page, "u")
    assert api(page, "/scripts/2")["marks"][3]["status"] != "teacher"

    # A corrected transcript is marked again, and so is an answer that is moved.
    page.goto("/exams/1/review?question=2&script=2")
    page.wait_for_selector("body[data-ready]")
    page.keyboard.press("e")
    page.locator("#correct textarea").fill("1947")
    click(page, "Save")
    expect(page.locator(".suggestion")).to_contain_text(re.compile(r"1\s*/ 1\s*Automatic"))
    page.locator("[data-open=move]").tap()
    page.locator("#move select").select_option("6")
    page.locator("#move .primary").tap()
    expect(page.locator(".questions [aria-current] b")).to_have_text("6")
    expect(page.locator(".transcript")).to_contain_text("1947")
    expect(page.locator("[data-stale]")).to_have_count(0)
    press(page, "u")
    settle(page)

    # Learning may reopen a mark, so the two queues are emptied until both stay so.
    def clear(mode):
        page.goto(f"/exams/1/review?mode={mode}")
        cleared = 0
        while page.locator("#answer").count():
            press(page, "Enter" if page.locator("[data-key=enter]").count() else "Digit0")
            cleared += 1
        settle(page)
        return cleared

    while clear("review") + clear("check"):
        pass
    page.reload()
    click(page, "Finalise")
    expect(page.get_by_text("its marks are frozen")).to_be_visible()
    expect(page.locator("figure .plot")).to_have_count(6)
    with page.expect_download() as download:
        click(page, "Totals, CSV")
    totals = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["script"], row["note"]) for row in totals] == [("anitha", ""), ("david", ""), ("ravi", "")]
    assert [float(row["total"]) for row in totals] == [each["total"] for each in api(page, "/scripts")]
    assert totals[1]["Q2"] == "1"

    click(page, "తెలుగు")
    expect(page.get_by_role("link", name="ఫలితాలు")).to_be_visible()
    assert page.evaluate("document.fonts.ready.then(fonts => [...fonts].every(f => f.status == 'loaded'))")
    for tail in ("", "/key", "/scripts", "/scripts/1", "/check", "/results"):
        page.goto(f"/exams/1{tail}")
        assert fits(page), tail
    assert "CPU" in page.request.get("/health").json()["backend"]
    station = tmp_path / "station"
    assert not [path for path in (station, *station.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_a_student_practises_at_the_kiosk_and_the_screen_clears(page):
    create_exam(page, practice=True)
    click(page, "Overview")
    page.get_by_label("Scan with").select_option("camera")
    page.clock.install()
    click(page, "Start the kiosk")
    page.get_by_label("Roll number").fill("17")
    for taken in (1, 2):
        click(page, "Take this page")
        expect(page.locator("#taken img")).to_have_count(taken)
    page.locator("#taken img").last.tap()
    click(page, "Hand in")
    expect(page.get_by_text("Provisional marks")).to_be_visible()
    expect(page.get_by_text("Pages: 1")).to_be_visible()
    expect(page.get_by_text("in the key")).to_have_count(0)
    page.clock.fast_forward("01:00")
    expect(page.get_by_label("Roll number")).to_have_value("")
    page.goto("/kiosk/receipt")
    expect(page.get_by_text("Hand in your script")).to_be_visible()

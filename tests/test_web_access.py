"""Who may do what on the station."""

import io
import re
import stat

import pytest
from station_samples import PASSWORD, Browser, open_station

from inkgrade.cli import main
from inkgrade.station.store import Store, exams

pytest.importorskip("fastapi")
OPERATOR = "an operator's words"
PUBLIC = {"/", "/login", "/setup", "/logout", "/language/{language}", "/api/token", "/health", "/metrics"}


@pytest.fixture
def teacher(marked_store):
    return open_station(marked_store)


@pytest.fixture
def operator(teacher):
    teacher.post("/passwords", role="operator", current=PASSWORD, password=OPERATOR, again=OPERATOR)
    browser = Browser(teacher.app)
    browser.post("/login", role="operator", password=OPERATOR)
    return browser


def routes(*modules):
    """Each route of these screens, with its address filled in."""
    import importlib

    for name in modules:
        module = importlib.import_module(f"inkgrade.station.web.routes.{name}")
        router, prefix = (module.teachers, "/api") if name == "api" else (module.router, "")
        for route in router.routes:
            if route.path not in PUBLIC:
                for method in route.methods:
                    yield method, prefix + re.sub(r"\{\w+\}", "1", route.path)


def send(browser, method, url):
    return browser.client.request(method, url, headers={"X-CSRF-Token": browser.csrf}, follow_redirects=False)


def test_the_first_password_is_set_once_and_only_on_the_station(tmp_path):
    from inkgrade.station.web.app import create_app

    with Store(tmp_path) as store:
        app = create_app(store)
        near, far = Browser(app), Browser(app, "192.0.2.7")
        assert near.post("/login", password="").status_code == 401
        assert far.post("/setup", password=PASSWORD, again=PASSWORD).status_code == 403
        assert "8 to 200" in near.post("/setup", password="short", again="short").text
        assert "differ" in near.post("/setup", password=PASSWORD, again="something else").text
        assert "New exam" in near.post("/setup", password=PASSWORD, again=PASSWORD).text
        late = Browser(app)
        assert late.post("/setup", password="another one", again="another one").url.path == "/login"
        assert late.post("/login", password="another one").status_code == 401
    assert stat.S_IMODE((tmp_path / "accounts.json").stat().st_mode) == 0o600
    assert "$argon2id$" in (tmp_path / "accounts.json").read_text()


def test_a_stranger_gets_nothing_from_any_screen(teacher):
    from inkgrade.station.web.app import SCREENS

    stranger, tried = Browser(teacher.app), list(routes(*SCREENS, "api"))
    assert len(tried) > 40
    for method, url in tried:
        response = send(stranger, method, url)
        assert response.status_code == 401 or response.headers.get("location") == "/login", url


def test_an_operator_sees_progress_but_no_key_or_mark(operator):
    for method, url in routes("access", "key", "scripts", "review", "results", "exchange", "kiosk", "api"):
        assert send(operator, method, url).status_code == 403, url
    for action in ("/exams", "/exams/1/settings", "/exams/1/delete"):
        assert operator.post(action, name="Science").status_code == 403
    overview = operator.get("/exams/1").text
    assert "3 of 3 scripts read" in overview and "/key" not in overview


def test_the_kiosk_gives_up_the_teachers_login(teacher):
    before = dict(teacher.client.cookies)
    teacher.post("/exams/1/kiosk")
    for method, url in routes("access", "exams", "key", "scripts", "review", "results", "exchange", "api"):
        assert send(teacher, method, url).status_code == 403, url
    old = Browser(teacher.app)
    old.client.cookies = before
    assert old.get("/exams/1/key").url.path == "/login"


def test_a_form_needs_its_token(teacher, marked_store):
    for token in ("", "తప్పు"):
        assert teacher.client.post("/exams", data={"name": "x", "csrf": token}).status_code == 403
    assert teacher.client.post("/api/exams", json={"name": "x"}).status_code == 403
    assert len(exams.listed(marked_store)) == 1


def test_only_known_host_names_are_answered(marked_store):
    browser = open_station(marked_store, hosts=["Station.school"])
    for host, status in {
        "[::1]:80": 200,
        "station.school:8470": 200,
        "elsewhere.example": 400,
        "": 400,
    }.items():
        assert browser.client.get("/login", headers={"Host": host}).status_code == status


def test_wrong_passwords_are_limited_for_each_address(teacher):
    guesser = Browser(teacher.app, "192.0.2.7")
    assert [guesser.post("/login", password="guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert guesser.client.post("/api/token", json={"password": PASSWORD}).status_code == 429
    assert Browser(teacher.app).post("/login", password=PASSWORD).url.path == "/"


def test_a_large_upload_is_refused_whether_or_not_it_says_its_size(marked_store):
    browser = open_station(marked_store, upload_limit=1 << 20)
    response = browser.post("/exams/1/key/upload", files={"file": ("key.csv", bytes(2 << 20))})
    assert response.status_code == 413 and "1 MB" in response.text
    headers = {"X-CSRF-Token": browser.csrf, "Content-Type": "application/json"}
    assert (
        browser.client.post("/api/exams", content=iter([b" " * (2 << 20)]), headers=headers).status_code
        == 413
    )


def test_a_reset_needs_no_old_password_and_logs_everyone_out(teacher, marked_store, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("కొత్త పాస్ వర్డ్\n"))
    assert main(["password", "--out", str(marked_store.folder)]) == 0
    assert teacher.get("/exams/1").url.path == "/login"
    assert teacher.post("/login", password=PASSWORD).status_code == 401
    assert teacher.post("/login", password="కొత్త పాస్ వర్డ్").url.path == "/"


def test_removing_the_operator_ends_their_login(teacher, operator):
    teacher.post("/passwords/remove-operator")
    assert operator.get("/exams/1").url.path == "/login"


def test_the_language_link_stays_on_the_station(teacher):
    for back, to in {"/exams/1?a=1": "/exams/1?a=1", "//elsewhere.example": "/", "/\\x": "/"}.items():
        response = teacher.client.get("/language/te", params={"back": back}, follow_redirects=False)
        assert response.headers["location"] == to


def test_the_station_is_not_opened_to_a_network_before_it_has_a_password(tmp_path, capsys):
    assert main(["serve", "--out", str(tmp_path), "--host", "127.0.0.2", "--port", "0"]) == 2
    assert "inkgrade password" in capsys.readouterr().err

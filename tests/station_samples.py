"""A station with no server around it, for the tests of its routes."""

import re

import pytest

from inkgrade.cli.demo import SAMPLES
from inkgrade.station.store import exams, pages, scans, scripts
from inkgrade.station.store.marker import Marker

PASSWORD = "a teacher's words"


class Browser:
    """Sends forms as a browser would, with the CSRF token of its latest page."""

    def __init__(self, app, address="127.0.0.1"):
        from fastapi.testclient import TestClient

        self.client = TestClient(app, base_url="http://localhost", client=(address, 50000))
        self.csrf = ""
        self.get("/login")

    def get(self, url, **params):
        return self._seen(self.client.get(url, params=params or None))

    def post(self, url, files=None, **fields):
        return self._seen(self.client.post(url, data={"csrf": self.csrf, **fields}, files=files))

    def _seen(self, response):
        if "html" in response.headers.get("content-type", ""):
            self.csrf = re.search(r'name="csrf" content="(.*?)"', response.text)[1]
        return response


def open_station(store, **options):
    """A browser in which the teacher has just set the first password."""
    pytest.importorskip("fastapi")
    from inkgrade.station.web.app import create_app

    browser = Browser(create_app(store, **options))
    browser.post("/setup", password=PASSWORD, again=PASSWORD)
    return browser


def add_sample_exam(store, name="Science", copies=1, **options):
    """The demo's synthetic scripts and key, not yet marked."""
    exam = exams.create(store, name, **options).id
    exams.set_key(store, exam, "key.csv", (SAMPLES / "key.csv").read_bytes())
    for path in sorted(SAMPLES.glob("*.png")) * copies:
        script = scripts.create(store, exam, path.stem)
        pages.add(store, exam, scans.add(store, path).hash, 1, path.name, script=script.id)
    return exam


def mark_pending(store):
    with Marker(store, backend="cpu") as marker:
        marker.run_pending()

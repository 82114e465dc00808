"""A station for the tests of the web app: with no server around it, or as `inkgrade serve`."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

PASSWORD = "a teacher's words"


class Browser:
    """Sends forms as a browser would, with the CSRF token of its latest page."""

    def __init__(self, app, address="127.0.0.1"):
        from fastapi.testclient import TestClient

        self.app = app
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


@contextmanager
def serving(folder):
    """The address of a real station, on a free port."""
    command = [sys.executable, "-m", "inkgrade", "serve", "--out", folder, "--port", "0", "--backend", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            assert "http://127.0.0.1:" in said, said
            yield re.search(r"(http\S+)/", said)[1]
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()

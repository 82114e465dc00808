"""A real Dask scheduler and two workers, each a process with a folder of its own, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec

import pytest
from PIL import Image
from store_samples import NAMES, SAMPLES, grade

from inkgrade.errors import BackendError
from inkgrade.station.cluster.client import ClusterReader, is_private
from inkgrade.station.store import Store, readings

needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="needs the cluster extra")


@pytest.fixture
def no_network(monkeypatch):
    def refuse(*arguments):
        pytest.fail(f"the network was used: {arguments}")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.mark.parametrize("address", ["tcp://board.invalid:8786", "board.invalid:8786", "127.0.0.1.invalid:1"])
def test_another_machine_needs_tls(address, tmp_path, capsys, no_network):
    assert grade(tmp_path / "out", "--cluster", address) == 2
    assert "needs TLS" in capsys.readouterr().err and not (tmp_path / "out").exists()


@needs_dask
@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("tls://board.invalid:8786", "--tls-cert"),
        ("ws://localhost:8786", "not a Dask address"),
        ("tcp://board.invalid@localhost:8786", "not a Dask address"),
        ("localhost", "not a Dask address"),
    ],
)
def test_a_bad_address_is_explained(address, cause, tmp_path, capsys, no_network):
    assert grade(tmp_path, "--cluster", address) == 2
    assert cause in capsys.readouterr().err


def test_only_loopback_is_private_without_tls():
    assert all(
        map(is_private, ["127.0.0.1:1", "tcp://[::1]:1", "tcp://localhost:1", "tls://board.invalid:1"])
    )
    assert not any(map(is_private, ["192.0.2.1:1", "tcp://0.0.0.0:1", "tcp://[2001:db8::1]:1"]))


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def cluster(folder, workers, tls=()):
    """Yields the scheduler's address and the workers' processes."""
    with ExitStack() as stack:

        def launch(name, role, *words):
            (home := folder / name).mkdir()
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *words, *tls, "--no-dashboard"]
            command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            environment = os.environ | {"TMPDIR": str(home)}
            process = stack.enter_context(subprocess.Popen(command, cwd=home, env=environment, stderr=log))
            stack.callback(process.kill)
            return process

        contact = folder / "scheduler.json"
        launch("scheduler", "scheduler", "--port", "0", "--scheduler-file", contact)
        text = wait_for(
            lambda: contact.exists() and contact.read_text().strip().endswith("}") and contact.read_text()
        )
        address = json.loads(text)["address"]
        yield (
            address,
            [
                launch(f"worker{n}", "worker", address, "--nthreads", "1", "--no-nanny")
                for n in range(workers)
            ],
        )


@needs_dask
def test_marks_equal_a_local_runs_when_a_worker_is_killed(tmp_path, monkeypatch):
    from distributed import Client, get_worker

    from inkgrade.station.cluster import worker

    (scans := tmp_path / "scans").mkdir()
    for name in NAMES:
        page = Image.open(SAMPLES / f"{name}.png").convert("L")
        for margin in range(4):
            page.crop((margin, 0, *page.size)).save(scans / f"{name}{margin}.png")
    page.save(scans / "two pages.pdf", save_all=True, append_images=[Image.new("L", page.size, 255)])
    (scans / "cut.png").write_bytes((SAMPLES / "ravi.png").read_bytes()[:9000])
    assert grade(tmp_path / "local", scans=scans) == 1
    monkeypatch.setattr(readings.LocalReader, "loaded", lambda _: pytest.fail("a page was read here"))
    monkeypatch.setattr("inkgrade.station.cluster.client._PAGES_A_TASK", 1)
    victim = tmp_path / "victim"

    def read_or_stall(plugin, content, name, numbers):
        """Runs on a worker. The first to read a page in mid-class keeps it until it is killed."""
        pages = worker.read(plugin, content, name, numbers)
        if name.endswith("david2.png"):
            with suppress(FileExistsError):
                victim.touch(exist_ok=False)
                victim.write_text(get_worker().address)
                time.sleep(180)
        return pages

    monkeypatch.setattr(worker, "read", read_or_stall)

    with cluster(tmp_path, 2) as (address, workers), Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
        processes, read_by_then = client.run(os.getpid), []

        def kill_a_busy_worker():
            busy = wait_for(lambda: victim.exists() and victim.read_text())
            wait_for(lambda: any(event["worker"] == busy for _, event in client.get_events("inkgrade")))
            with Store(tmp_path / "spread") as store:
                read_by_then.append(store.value("SELECT count(*) FROM readings"))
            next(each for each in workers if each.pid == processes[busy]).kill()

        (killer := threading.Thread(target=kill_a_busy_worker, daemon=True)).start()
        assert grade(tmp_path / "spread", "--cluster", address, scans=scans) == 1
        killer.join(10)
        assert read_by_then[0] < 15 and len(client.nthreads()) == 1
        assert len(client.get_events("inkgrade")) == 2, "each worker loads the recognizer once"
    assert (tmp_path / "spread" / "marks.csv").read_bytes() == (tmp_path / "local" / "marks.csv").read_bytes()


@needs_dask
def test_a_client_that_lost_its_scheduler_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("inkgrade.station.cluster.client._CHECK_SECONDS", -1)
    with cluster(tmp_path, 0) as (address, _):
        reader = ClusterReader(address)
        assert "0 worker threads" in reader.description
        reader._client.close()  # as Dask does when it gives up reconnecting
        with pytest.raises(BackendError, match="same command resumes"):
            _ = reader.description


@needs_dask
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_tls_admits_only_the_clusters_certificates(tmp_path, monkeypatch, capsys):
    def certificate(name):
        cert, key = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
        subprocess.run([*make, "-keyout", key, "-out", cert], check=True, capture_output=True)
        return ["--tls-ca-file", tmp_path / "own.pem", "--tls-cert", cert, "--tls-key", key]

    own, stranger = certificate("own"), certificate("stranger")
    with cluster(tmp_path, 1, own) as (address, _):
        assert address.startswith("tls://127.0.0.1:")
        assert grade(tmp_path / "out", "--cluster", address, *own) == 0
        monkeypatch.setattr("inkgrade.station.cluster.client._CONNECT_SECONDS", 2)
        assert grade(tmp_path / "other", "--cluster", address, *stranger) == 2
    assert "Cannot use the cluster" in capsys.readouterr().err

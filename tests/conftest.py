import os
import shutil
import signal
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("INKGRADE_DATA")
    if not folder:
        pytest.skip("set INKGRADE_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def marked_backup(tmp_path_factory):
    """A backup of a store whose exam 1 has the three sample scripts, read and marked."""
    from store_samples import sample_exam

    from inkgrade.station.store import Store, backups
    from inkgrade.station.store.marker import Marker

    folder = tmp_path_factory.mktemp("marked")
    with Store(folder) as store, Marker(store, backend="cpu") as marker:
        sample_exam(store)
        marker.run_pending()
        return backups.back_up(store, folder / "backup.db")


@pytest.fixture
def marked_store(marked_backup, tmp_path):
    from inkgrade.station.store import Store, backups

    backups.restore(marked_backup, tmp_path / "station")
    with Store(tmp_path / "station") as store:
        yield store


@pytest.fixture
def sane(tmp_path, monkeypatch):
    """SANE's `test` back end and no other, so that no driver looks at the network."""
    if not shutil.which("scanimage"):
        pytest.skip("install sane-utils")
    (folder := tmp_path / "sane").mkdir()
    (folder / "dll.conf").write_text("test\n")
    (folder / "test.conf").write_text('number_of_devices 1\ntest-picture "Solid white"\ngeometry_max 40.0\n')
    monkeypatch.setenv("SANE_CONFIG_DIR", str(folder))
    return folder / "test.conf"


@pytest.fixture
def ctrl_c():
    """Presses it. A test run started in the background inherits an order to ignore it."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda *_: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, earlier)

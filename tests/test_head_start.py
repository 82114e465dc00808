"""A first run reads the scans' own files early, and must end as if it had read the store's copies."""

import shutil
from contextlib import closing

import pytest
from PIL import Image

from inkgrade.errors import BackendError, ScanError
from inkgrade.marking.scripts import find_scripts
from inkgrade.reading import PageReading, Reader
from inkgrade.station.grading.head_start import HeadStart
from inkgrade.station.store import Store, scans
from inkgrade.station.store.readings import Job, LocalReader


@pytest.fixture
def widths_read(monkeypatch):
    """A page is known by its width. One of 13 cannot be read, and one of 66 breaks the back end."""
    widths = []

    def read_page(_, page):
        widths.append(page.width)
        if page.width == 66:
            raise BackendError("broken")
        if page.width == 13:
            return ScanError(f"{page.source}: noise")
        return PageReading(page.source, page.number, page.width, page.height, ())

    monkeypatch.setattr(Reader, "_read_page", read_page)
    return widths


def scan(path, *widths):
    first, *rest = (Image.new("L", (width, 50), 255) for width in widths)
    first.save(path, save_all=True, append_images=rest)
    return path


def read(files, wanted, meanwhile=lambda: None):
    with closing(HeadStart(find_scripts(files), LocalReader(backend="cpu"))) as reader:
        reader.start()
        meanwhile()
        with Store(files[0].parent / "out") as store:
            jobs = [Job(scans.add(store, file).hash, str(file), numbers) for file, numbers in wanted]
            return [getattr(each, "width", None) for each in reader.read(store, jobs)]


def test_each_page_is_read_once_whatever_is_refused_or_repeated(tmp_path, widths_read):
    many = range(100, 230)
    first, last = scan(tmp_path / "a.tif", 20, 21), scan(tmp_path / "z.tif", *many)
    (torn := tmp_path / "torn.pdf").write_text("not a scan")
    files = [first, torn, tmp_path / "missing.png", shutil.copy(first, tmp_path / "copy.tif"), last]
    assert read(files, [(first, (2,)), (last, tuple(range(1, 131)))]) == [21, *many]
    assert sorted(widths_read) == [20, 21, *many]


def test_a_bad_page_keeps_its_place(tmp_path, widths_read):
    files = [scan(tmp_path / "a.tif", 20, 13, 22), scan(tmp_path / "b.tif", 30)]
    assert read(files, zip(files, [(1, 2, 3), (1,)], strict=True)) == [20, None, 22, 30]


def test_a_file_that_changes_is_read_from_the_stores_copy(tmp_path, widths_read, monkeypatch):
    file = scan(tmp_path / "a.tif", 20)
    stale = PageReading(str(file), 1, 20, 50, ())
    monkeypatch.setattr(Reader, "read_all", lambda *_: iter([stale]))
    assert read([file], [(file, (1,))], lambda: scan(file, 40)) == [40]


def test_a_failing_back_end_reaches_the_caller(tmp_path, widths_read):
    file = scan(tmp_path / "a.tif", 66)
    with pytest.raises(BackendError, match="broken"):
        read([file], [(file, (1,))])

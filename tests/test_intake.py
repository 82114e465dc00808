import io
import random
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from inkgrade.station.intake.frames import to_png

pytest.importorskip("reportlab")

import openpyxl
from booklet_samples import KEY, SAMPLES, photographed, printed, save, scanned

from inkgrade.errors import UsageError
from inkgrade.marking.key import Key, Question
from inkgrade.station.intake import batches, camera, placing, scanner, splitting, students, watching
from inkgrade.station.intake.batches import Incoming
from inkgrade.station.intake.roster import read_roster
from inkgrade.station.intake.splitting import Split
from inkgrade.station.store import Store, exams, pages, scans, scripts
from inkgrade.station.store.scripts import Student

ROSTER = [Student("007", "Anitha"), Student("08", "Ravi Kumar")]
EMPTY = np.full((400, 300), 240, np.uint8)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "station") as opened:
        assert exams.create(opened, "Science").id == 1
        exams.set_key(opened, 1, "key.csv", (SAMPLES / "key.csv").read_bytes())
        yield opened


@pytest.fixture
def take(store, tmp_path):
    def take_in(files, *split):
        incoming = [Incoming(save(tmp_path / name, own), name) for name, own in files.items()]
        return batches.take_in(store, 1, incoming, Split(*split))

    return take_in


@pytest.fixture(scope="module")
def booklets():
    return printed(students=ROSTER, room=2)


def plain(*numbers):
    return [cv2.putText(EMPTY.copy(), str(number), (40, 200), 0, 2, 20, 2) for number in numbers]


def held(store):
    return {each.name: len(pages.of_script(store, each.id)) for each in scripts.listed(store, 1)}


def reasons(store):
    return [page.waiting for page in pages.queue(store, 1)]


def test_files_are_scripts_and_sending_them_again_changes_nothing(store, take, tmp_path):
    files = {"ravi.tif": plain(1, 2), "sita.png": plain(3)}
    take(files)
    assert take(files).known == ["ravi.tif", "sita.png"]
    assert take({"copy.tif": plain(1, 2)}).waiting == 2
    assert (held(store), reasons(store)) == ({"ravi": 2, "sita": 1}, [splitting.DUPLICATE] * 2)
    (tmp_path / "x").write_text("words")
    refused = batches.take_in(store, 1, [Incoming(tmp_path / "x", "notes.pdf")], Split()).refused
    assert refused["notes.pdf"].startswith("notes.pdf: ")


def test_a_count_that_does_not_divide_waits_whole_until_a_person_splits_it(store, take):
    take({"a.tif": [*plain(1), EMPTY, *plain(2), EMPTY], "b.tif": plain(3, 4, 5, 6, 7)}, "pages", 2)
    assert (held(store), reasons(store)) == ({"a-1": 2, "a-2": 2}, [splitting.MISCOUNTED] * 5)
    waiting = pages.queue(store, 1)
    with pytest.raises(UsageError, match="do not divide"):
        placing.make_scripts(store, waiting, 2)
    placing.make_scripts(store, waiting[:4], 2)
    placing.take_out(store, waiting[4:], set_aside=True)
    assert (list(held(store).values()), reasons(store)) == ([2] * 4, [])


def test_folders_are_scripts_and_a_loose_file_waits(store, take):
    take({"8/a/1.png": plain(1), "8/a/2.png": plain(2), "8/b/1.png": plain(3), "8/x.png": plain(4)}, "folder")
    assert (held(store), reasons(store)) == ({"a": 2, "b": 1}, [splitting.NO_FOLDER])


@pytest.mark.parametrize("seed", range(12))
def test_every_page_is_accounted_for_however_a_batch_is_split(store, take, seed):
    rng = random.Random(seed)
    files = {
        f"{rng.choice(('', 'a/', 'b/', 'a/c/'))}{at}.tif": [
            rng.choice([EMPTY, *plain(rng.randrange(9))]) for _ in range(rng.choice((1, 1, 3)))
        ]
        for at in range(6)
    }
    receipt = take(files, splitting.WAYS[seed % 4], rng.randint(1, 3))
    assert sum(held(store).values()) + receipt.waiting + receipt.set_aside == sum(map(len, files.values()))
    assert all(held(store).values()) and all(reasons(store))


def test_shuffled_booklets_regroup_and_what_is_odd_waits(store, take, booklets):
    students.enrol(store, 1, ROSTER[:1])
    foreign = printed(Key([Question("99", ("x",), 1)]), copies=1)
    take(
        {"stack.tif": [scanned(booklets[3], 181), booklets[1], EMPTY, *plain(1), booklets[0], *foreign]}, "qr"
    )
    assert reasons(store) == [splitting.NO_CODE, splitting.OTHER_KEY]
    assert len(pages.queue(store, 1, discarded=True)) == 1
    ravi, anitha = scripts.listed(store, 1)
    assert (anitha.student, anitha.confirmed, anitha.pages, ravi.student) == (ROSTER[0], True, 2, None)
    assert placing.short_scripts(store, 1) == [(ravi, [1])]

    take({"late.tif": [booklets[2], scanned(booklets[0], 2)]}, "pages", 2)
    students.enrol(store, 1, ROSTER)
    assert reasons(store)[2:] == [splitting.SAME_CODE] and placing.short_scripts(store, 1) == []
    assert scripts.get(store, ravi.id).student == ROSTER[1]
    assert students.header_image(store, ravi.id).shape == (240, 1260)


def test_photocopies_split_only_while_they_are_in_order(store, take):
    master = printed(room=2)
    take({"a.tif": [scanned(master[at], seed=seed) for seed, at in enumerate((0, 1, 0, 1))]}, "qr")
    take({"b.tif": [scanned(master[at], seed=seed) for seed, at in enumerate((0, 0, 1, 1), 9)]}, "file")
    assert (held(store), reasons(store)) == ({"a-1": 2, "a-2": 2}, [splitting.OUT_OF_ORDER] * 4)


def test_a_files_name_only_suggests_its_student(store, take):
    take({"007.png": plain(1), "ravi kumar.png": plain(2), "7.png": plain(3)})
    students.enrol(store, 1, ROSTER)
    listed = scripts.listed(store, 1)
    assert [students.suggest(store, each, ROSTER) for each in listed] == [*ROSTER, None]
    assert not any(each.confirmed for each in listed)


def test_rosters_keep_leading_zeros_and_name_their_faults(tmp_path):
    path = tmp_path / "class.csv"
    path.write_text(
        "Class 8\n\nS.No;Roll No.;Student Name\n1;007;Anitha\n;;\n2;08;Ravi  Kumar\n", "utf-8-sig"
    )
    assert read_roster(path) == ROSTER
    book = openpyxl.Workbook()
    for row in (("ID number", "First name", "Last name"), (7, "Anitha", None), ("08", "Ravi", "Kumar")):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "class.xlsx")
    assert read_roster(tmp_path / "class.xlsx") == ROSTER
    for rows, cause in (("1,A\n1,B", "row 3: .*row 2"), (",A", "no roll"), ("1.2E+11,A", "shortened")):
        path.write_text(f"roll,name\n{rows}\n")
        with pytest.raises(UsageError, match=cause):
            read_roster(path)


def test_a_watched_folder_waits_for_a_stalled_writer_and_takes_each_file_once(store, tmp_path):
    whole = save(tmp_path / "whole.jpg", [scanned(plain(1)[0])]).read_bytes()
    (folder := tmp_path / "inbox").mkdir()
    watching.watch(store, 1, str(folder), Split())
    watcher = watching.Watcher(store)

    def after(*moments):
        for now in moments:
            watcher.poll(now)
        return held(store)

    (folder / "ravi.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "next.jpg.part").write_bytes(whole)
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4")
    assert after(0, 10, 60) == {}
    (folder / "ravi.jpg").write_bytes(whole)
    assert after(61, 63) == {}
    assert after(70, 200) == {"ravi": 1}
    assert "broken.pdf" in watching.watch_of(store, 1).refusals[0]
    watcher = watching.Watcher(store)
    assert after(0, 200) == {"ravi": 1} and not reasons(store)
    save(folder / "ravi.jpg", plain(2))
    assert after(300, 310) == {"ravi": 1} and reasons(store) == [watching.CHANGED]
    shutil.rmtree(folder)
    after(400)
    assert "is not there" in watching.watch_of(store, 1).trouble


@pytest.mark.parametrize(("split", "early"), [(Split("pages", 2), {}), (Split("folder"), {"a": 1})])
def test_a_late_file_in_a_watched_folder_completes_its_script(store, tmp_path, split, early):
    save(tmp_path / "inbox/a/1.png", plain(1))
    watching.watch(store, 1, str(tmp_path / "inbox"), split)
    watcher = watching.Watcher(store)
    watcher.poll(0), watcher.poll(30)
    assert held(store) == early
    save(tmp_path / "inbox/a/2.png", plain(2))
    watcher.poll(40), watcher.poll(50)
    assert list(held(store).values()) == [2]
    with pytest.raises(UsageError, match="being watched"):
        watching.watch(store, exams.create(store, "Other").id, str(tmp_path / "inbox/a"), split)


def test_the_feeder_is_scanned_to_its_end_and_duplex_by_hand_pairs_the_sides(store, sane):
    sane.write_text(sane.read_text().replace("Solid white", "Grid"))
    assert [each.device for each in scanner.find_scanners()] == ["test:0"]
    receipt, trouble = scanner.scan(store, 1, "test:0", "feeder", Split())
    # The back end feeds one picture ten times.
    assert (len(receipt.pages), trouble, reasons(store)) == (10, "", [splitting.DUPLICATE] * 9)
    assert scans.image(store, pages.get(store, receipt.pages[0]).scan, 1).width == int(40 / 25.4 * 300)
    sane.write_text(sane.read_text().replace("Grid", "Solid white"))
    fronts, _ = scanner.scan(store, 1, "test:0", "fronts", Split())
    both, _ = scanner.scan(store, 1, "test:0", "backs", Split())
    assert both.pages[::2] == fronts.pages and len(both.pages) == 20 and not batches.waiting_fronts(store, 1)


def test_backs_come_in_reverse_and_a_lost_one_pairs_nothing(store, tmp_path):
    def files(*numbers):
        return [Incoming(save(tmp_path / f"{each}.png", plain(each)), f"{each}.png") for each in numbers]

    batches.take_in(store, 1, files(1, 3), Split(), hold=batches.FRONT)
    made = batches.take_in_backs(store, 1, files(4, 2), Split("pages", 2)).scripts
    assert [[page.source[0] for page in pages.of_script(store, each)] for each in made] == [
        ["1", "2"],
        ["3", "4"],
    ]
    batches.take_in(store, 1, files(5, 7), Split(), hold=batches.FRONT)
    batches.take_in_backs(store, 1, files(8), Split("pages", 1))
    assert reasons(store) == [batches.UNPAIRED] * 3


def test_scanner_faults_are_named(store, sane):
    with pytest.raises(UsageError, match="one side at a time"):
        scanner.scan(store, 1, "test:0", "duplex", Split())
    with pytest.raises(UsageError, match="no longer there"):
        scanner.scan(store, 1, "test:5", "feeder", Split())
    sane.write_text(sane.read_text() + 'read-status-code "SANE_STATUS_JAMMED"\n')
    with pytest.raises(UsageError, match="jammed"):
        scanner.scan(store, 1, "test:0", "feeder", Split())


@pytest.mark.parametrize(
    ("said", "trouble"),
    [
        ("scanimage: sane_read: Document feeder jammed\nBatch terminated", "Document feeder jammed"),
        ("scanimage: sane_start: Document feeder out of documents\nBatch terminated", ""),
        ("Scanned page 1. (scanner status = 5)\nBatch terminated", ""),
        ("Scanning page 1", "the scanner stopped answering"),
    ],
)
def test_a_driver_that_hangs_does_not_hide_how_the_stack_ended(tmp_path, monkeypatch, said, trouble):
    (tmp_path / "scanimage").write_text(f"#!/bin/sh\necho '{said}' >&2\nexec sleep 600\n")
    (tmp_path / "scanimage").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(scanner, "_CLOSING_SECONDS" if "Batch" in said else "_PAGE_SECONDS", 0.1)
    assert scanner._run_batch([], str(tmp_path)) == trouble


@pytest.mark.parametrize(
    "oddity",
    [
        "--hand-scanner=yes",
        "--ppl-loss=7",
        "--depth=1",
        "--depth=16",
        "--mode=Color",
        "--mode=Color --depth=16",
    ],
)
def test_a_sheet_of_unknown_length_padded_rows_or_any_depth_keeps_its_picture(sane, tmp_path, oddity):
    arguments = ["--device-name=test:0", "--resolution=127", "--test-picture=Grid", *oddity.split()]
    arguments += ["--format=pnm", "--batch=%d.pnm", "--batch-count=1"]
    assert scanner._run_batch(arguments, str(tmp_path)) == ""
    corner = np.asarray(Image.open(tmp_path / "1.png").convert("L"))[25:200:50, 25:150:50]
    assert np.array_equal(corner > 127, np.indices((4, 3)).sum(axis=0) % 2 == 0), "squares of 10 mm"


def test_a_sheet_shorter_than_announced_ends_there():
    header = b"P5\n# SANE data follows\n2 5\n255\n"
    assert np.asarray(Image.open(io.BytesIO(to_png(header + b"\1\2\3\4")))).tolist() == [[1, 2], [3, 4]]
    assert to_png(header) == header


def test_options_that_scanimage_would_refuse_are_not_set():
    listing = "    --source Flatbed|Negative [inactive]\n    --page-height 0..876mm [inactive]\n"
    listing += "    --mode Color|Gray [Color] [advanced]\n    -y 0..297mm [100]\n"
    assert scanner.feed_arguments(lambda: listing, "flatbed") == []
    assert scanner._image_arguments(scanner.parse_options(listing)) == ["--mode=Gray", "-y", "297"]
    with pytest.raises(UsageError, match="no feeder"):
        scanner.feed_arguments(lambda: listing, "feeder")


@pytest.mark.parametrize(
    ("listing", "arguments"),
    [
        ("--source ADF Back|ADF Front|ADF Duplex [ADF Front]", ["--source=ADF Duplex"]),
        (
            "--source Flatbed|ADF [Flatbed]\n    --duplex[=(yes|no)] [inactive]",
            ["--source=ADF", "--duplex=yes"],
        ),
        (
            "--source Flatbed|ADF [ADF]\n    --adf-mode Simplex|Duplex [Simplex]",
            ["--source=ADF", "--adf-mode=Duplex"],
        ),
    ],
)
def test_duplex_is_asked_for_in_the_drivers_own_way(listing, arguments):
    def options(*chosen):
        return f"    {listing}\n".replace("[inactive]", "[no]" if chosen else "[inactive]")

    assert scanner.feed_arguments(options, "duplex") == arguments


@pytest.mark.parametrize("desk", [30, 120, 215])
def test_the_camera_finds_the_pages_corners(booklets, desk):
    corners = ((330, 130), (1420, 190), (1560, 1830), (170, 1760))
    frame = photographed(booklets[0], corners, desk)
    assert np.abs(camera.find_page(frame) - corners).max() < 12
    flat = cv2.resize(camera.flatten(frame), (210, 297), interpolation=cv2.INTER_AREA)
    assert all(flat[y, x] < 60 for x in (12, 198) for y in (12, 285))


def test_the_camera_never_crops_to_a_printed_box():
    assert camera.flatten(printed(KEY, room=4)[1]) is None and camera.flatten(EMPTY) is None

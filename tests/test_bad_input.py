"""The command meets bad files, limits and bad surroundings with a message, and loses nothing."""

import csv
import io
import os
import re
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from oversize_samples import MEMORY_CAP, write_all
from PIL import Image

from inkgrade.bundle import DEFAULT_BUNDLE, SAMPLES
from inkgrade.cli import main

COMMAND = [sys.executable, "-m", "inkgrade"]
DAVID = SAMPLES / "david.png"


def run(*words, before=(), limit=None, stdout=subprocess.PIPE):
    result = subprocess.run(
        [*before, *COMMAND, *words],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        timeout=300,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
    )
    assert "Traceback" not in result.stderr and "Exception ignored" not in result.stderr
    return result


@pytest.fixture
def grade(tmp_path):
    """The words of a command, less its scans."""
    (tmp_path / "key.csv").write_text("question,answer,marks\n1,B,1\n2,1947,1\n9,C,1\n")
    return ["grade", "--backend", "cpu", "--key", str(tmp_path / "key.csv"), "--out", str(tmp_path / "out")]


@pytest.fixture
def table(tmp_path, grade):
    """marks.csv after a first run, in which the teacher gave a mark."""
    (tmp_path / "marked.csv").write_text("script,question,mark\ndavid,2,0.5\n")
    assert main([*grade, str(DAVID), "--marked", str(tmp_path / "marked.csv")]) == 0
    return tmp_path / "out" / "marks.csv"


def rows_of(table):
    return list(csv.DictReader(io.StringIO(table.read_text("utf-8-sig"))))


def assert_resumes(grade, table):
    assert main([*grade, str(SAMPLES)]) == 0
    marks = {(row["script"], row["question"]): (row["mark"], row["status"]) for row in rows_of(table)}
    assert len(marks) == 9 and marks["david", "2"] == ("0.5", "teacher")


def test_a_full_disk_keeps_the_table_and_the_run_resumes(grade, table):
    before = table.read_bytes()
    result = run(*grade, SAMPLES, limit=(resource.RLIMIT_FSIZE, 40_000))
    assert result.returncode == 2 and "full" in result.stderr
    assert table.read_bytes() == before
    assert_resumes(grade, table)


def test_a_read_only_folder_is_named(grade, table):
    # Root writes anywhere, except from a user namespace of its own.
    unprivileged = ["unshare", "--user"] if os.geteuid() == 0 else []
    if unprivileged and subprocess.run([*unprivileged, "true"]).returncode:
        pytest.skip("root cannot give up its rights here")
    before = table.read_bytes()
    table.parent.chmod(0o500)
    result = run(*grade, SAMPLES, before=unprivileged)
    table.parent.chmod(0o700)
    assert result.returncode == 2 and str(table.parent) in result.stderr
    assert table.read_bytes() == before


def test_ctrl_c_keeps_the_table_and_the_run_resumes(grade, table):
    with subprocess.Popen(
        [*COMMAND, *grade, SAMPLES],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "Reading on" in line)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "inkgrade: interrupted"
    assert process.returncode == 130
    assert_resumes(grade, table)


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    assert run("read", DAVID, stdout=writing).returncode == 141
    os.close(writing)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = run("read", DAVID, stdout=full)
    assert result.returncode == 2 and "No space left" in result.stderr


@pytest.mark.parametrize("pattern", ["manifest.json", "recognizer-graph-*", "recognizer-language_model-*"])
def test_a_corrupt_bundle_is_named_and_the_marks_stay(tmp_path, grade, table, capsys, pattern):
    (file,) = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle").glob(pattern)
    file.write_bytes(file.read_bytes()[:500])
    before = table.read_bytes()
    assert main([*grade, str(SAMPLES), "--models", str(file.parent)]) == 2
    assert file.name in capsys.readouterr().err
    assert table.read_bytes() == before


def test_a_file_with_an_unreadable_page_gets_no_marks(tmp_path, grade, capsys):
    scan = tmp_path / "david.pdf"
    with Image.open(DAVID) as page:
        page.convert("L").save(scan, save_all=True, append_images=[page.convert("L")])
    first, _, second = scan.read_bytes().rpartition(b"\xff\xd8\xff")
    scan.write_bytes(first + b"\0\0\0" + second)

    assert main([*grade, str(scan)]) == 1
    assert "david.pdf, page 2" in capsys.readouterr().err
    assert not any(row["mark"] for row in rows_of(tmp_path / "out" / "marks.csv"))


def test_a_script_with_an_unreadable_file_has_no_blank_answer(tmp_path, grade):
    (script := tmp_path / "=1+1").mkdir()
    shutil.copy(DAVID, script / "page1.png")
    (script / "page2.png").touch()
    assert main([*grade, str(script), "--script-per-folder"]) == 1
    rows = rows_of(tmp_path / "out" / "marks.csv")
    assert {row["script"] for row in rows} == {"'=1+1"}
    assert (rows[-1]["question"], rows[-1]["status"], rows[-1]["mark"]) == ("9", "review", "")


def test_scans_of_the_same_stem_stay_apart(tmp_path, grade):
    scans = [tmp_path / "7 ఎ" / "1.PNG", tmp_path / "7 బి" / "1.PNG"]
    for scan, sample in zip(scans, ("anitha.png", "david.png"), strict=True):
        scan.parent.mkdir()
        shutil.copy(SAMPLES / sample, scan)
    assert main([*grade, *map(str, scans)]) == 0
    years = {
        row["script"]: row["text"] for row in rows_of(tmp_path / "out/marks.csv") if row["question"] == "2"
    }
    assert list(years) == ["7 ఎ/1.PNG", "7 బి/1.PNG"] and len(set(years.values())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_a_file_past_each_limit_is_refused_under_a_memory_cap(tmp_path):
    cases = list(write_all(tmp_path))
    scans = [words[1] for words, _, _ in cases if words[0] == "read"]
    calls = [["read", *scans, "--backend", "cpu"], *(words for words, _, _ in cases if words[0] == "score")]
    # On one core, since each thread's stack counts towards the cap.
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        f"from inkgrade.cli import main; print(*map(main, {calls}))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert result.stdout.split() == ["1"] + ["2"] * (len(calls) - 1), result.stderr
    for words, _, cause in cases:
        assert re.search(f"{re.escape(words[1])}.*{cause}", result.stderr), words[1]

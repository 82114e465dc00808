"""The shipped models on the sample scripts. The bounds leave room for other weights."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from rapidfuzz.distance import Levenshtein

from inkgrade import Grader, Reader
from inkgrade.cli import COMMANDS
from inkgrade.cli.demo import SAMPLES

KEY = SAMPLES / "key.csv"
SCANS = sorted(SAMPLES.glob("*.png"))
WRITTEN = {
    "anitha": "1. B 2. 1947 3. హైదరాబాదు 4. సూర్యుడు తూర్పున ఉదయిస్తాడు 5. మొక్కలు సూర్యకాంతితో ఆహారం తయారు చేసుకుంటాయి",
    "david": "1. B 2. 1950 3. Hyderabad 4. The sun does not rise in the east "
    "5. Plants make their food from sunlight",
}


def inkgrade(*words, cwd=None):
    command = [sys.executable, "-m", "inkgrade", *map(str, words)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, timeout=120)
    assert "Traceback" not in result.stderr
    return result


def rows_of(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", WRITTEN)
def test_reader_example(name):
    (page,) = Reader().read(SAMPLES / f"{name}.png")
    assert Levenshtein.normalized_distance(" ".join(page.text.split()), WRITTEN[name]) < 0.1


def test_grader_example():
    scripts = {script.script: script for script in Grader(KEY).grade(SCANS)}

    assert list(scripts) == ["anitha", "david", "ravi"]
    for script in scripts.values():
        assert [mark.question for mark in script.marks] == ["1", "2", "3", "4", "5"]
        assert all((mark.mark is None) == (mark.status == "review") for mark in script.marks)
    assert sum(mark.suggested for mark in scripts["anitha"].marks) >= 6
    # A wrong year, a negated answer, a wrong choice and no answer: zero or review, never a mark.
    for name, question in [("david", 2), ("david", 4), ("ravi", 1), ("ravi", 5)]:
        assert not scripts[name].marks[question - 1].mark


def test_read_json_has_an_object_for_each_page_blank_ones_too(tmp_path):
    blank = tmp_path / "blank.png"
    Image.new("L", (600, 800), 250).save(blank)
    result = inkgrade("read", "--json", SCANS[0], blank)

    assert result.returncode == 0
    written, empty = map(json.loads, result.stdout.splitlines())
    assert empty == {"source": str(blank), "page": 1, "lines": []}
    assert len(written["lines"]) >= 5
    with Image.open(SCANS[0]) as image:
        width, height = image.size
    for line in written["lines"]:
        assert line["text"] and 0 <= line["confidence"] <= 1
        assert all(0 <= x <= width and 0 <= y <= height for x, y in line["polygon"])


def test_an_unreadable_scan_is_named_and_the_rest_are_marked(tmp_path):
    scans = shutil.copytree(SAMPLES, tmp_path / "scans", ignore=shutil.ignore_patterns("*.csv"))
    (scans / "broken.pdf").write_bytes(b"%PDF-1.4 cut short")
    result = inkgrade("grade", scans, "--key", KEY, "--out", tmp_path / "out")

    assert result.returncode == 1
    assert "broken.pdf" in result.stderr
    rows = rows_of(tmp_path / "out" / "marks.csv")
    assert [(row["script"], row["question"]) for row in rows] == [(s.stem, q) for s in SCANS for q in "12345"]
    assert sum(bool(row["text"]) for row in rows) >= 14


def test_a_bad_key_stops_the_run_before_any_work(tmp_path):
    key = tmp_path / "key.csv"
    key.write_text("question,answer,marks\n1,B,1\n2,1947,many\n")
    result = inkgrade("grade", *SCANS, "--key", key, "--out", tmp_path / "out")

    assert result.returncode == 2
    assert "row 3" in result.stderr and "many" in result.stderr
    assert not (tmp_path / "out").exists()


def test_demo_shows_marks_and_draws_each_page(tmp_path):
    result = inkgrade("demo", cwd=tmp_path)

    assert result.returncode == 0
    assert "synthetic" in result.stdout
    assert len(rows_of(tmp_path / "inkgrade-demo" / "marks.csv")) == 15
    for scan in SCANS:
        assert f"{scan.stem}: " in result.stdout
        with Image.open(tmp_path / "inkgrade-demo" / scan.name) as picture:
            red, green, _ = picture.split()
            assert red.tobytes() != green.tobytes(), "nothing was drawn in colour"


def test_help_lists_every_command():
    result = inkgrade("--help")
    assert result.returncode == 0
    assert all(command in result.stdout for command in COMMANDS)

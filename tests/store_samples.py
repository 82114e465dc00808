"""A stored exam made from the synthetic sample scripts."""

from inkgrade.cli import main
from inkgrade.cli.demo import SAMPLES
from inkgrade.station.store import exams, marks, pages, scans, scripts

NAMES = ("anitha", "david", "ravi")
KEY = (SAMPLES / "key.csv").read_bytes()


def add_script(store, exam, name, path=None):
    scan = scans.add(store, path or SAMPLES / f"{name}.png")
    with store.writing():
        script = scripts.create(store, exam, name).id
        for number in range(1, scan.pages + 1):
            pages.add(store, exam, scan.hash, number, f"{name}.png", script=script)
    return script


def sample_exam(store, name="Science"):
    """The exam's id. Its scripts are pending until a `Marker` has run."""
    exam = exams.create(store, name).id
    exams.set_key(store, exam, "key.csv", KEY)
    for script in NAMES:
        add_script(store, exam, script)
    return exam


def standing(store, exam):
    """Every mark as it stands, by script and question."""
    return {(r.script, mark.question): mark for _, r in marks.results(store, exam) for mark in r.marks}


def dump(store):
    """Every row, to show that something changed nothing."""
    tables = [row[0] for row in store.all("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {table: list(map(tuple, store.all(f"SELECT * FROM {table}"))) for table in tables}


def grade(out, *more, scans=SAMPLES, key=SAMPLES / "key.csv"):
    return main(
        ["grade", str(scans), "--key", str(key), "--out", str(out), "--backend", "cpu", *map(str, more)]
    )

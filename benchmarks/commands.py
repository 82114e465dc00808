"""Time and peak memory of each everyday command and the Python API, from one page to many classes."""

from __future__ import annotations

import csv
import itertools
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pypdfium2 as pdfium
from options import data_parser
from processes import Command, inkgrade, run_all

from inkgrade.marking.key import Key
from inkgrade.pages import count_pages, find_scans
from inkgrade.tables import read_table
from inkgrade_export.encoder.corpus import read_table as rows_of

TAUGHT_SCRIPTS = 5
READER = """
import sys, inkgrade
with inkgrade.Reader(sys.argv[1] or None, "cpu") as reader:
    for path in sys.argv[2:]:
        list(reader.read(path))
"""
GRADER = """
import sys, inkgrade
with inkgrade.Grader(sys.argv[2], sys.argv[1] or None, "cpu") as grader:
    list(grader.grade(sys.argv[3:]))
"""


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_scans(exam: Path, count: int, folder: Path) -> list[Path]:
    """The class's scripts, round and round, each a file of its own. A count of 0 gives one full page."""
    scripts = find_scans([exam / "scripts"])
    if not count:
        document = pdfium.PdfDocument.new()
        document.import_pages(pdfium.PdfDocument(scripts[0]), [1])
        document.save(folder / scripts[0].name)
        return [folder / scripts[0].name]
    scans = []
    for index in range(count):
        turn, script = index // len(scripts), scripts[index % len(scripts)]
        scans.append(folder / (f"{script.stem}_{turn}.pdf" if turn else script.name))
        scans[-1].write_bytes(script.read_bytes() + b"\n" * turn)  # so that no reading is reused
    return scans


def commands_for(data: Path, scans: list[Path], folder: Path, models: Path | None) -> dict[str, Command]:
    exam = data / "exam_scripts"
    key, columns = exam / "key.csv", ("script", "question", "mark")
    taught = {scan.stem for scan in scans[:TAUGHT_SCRIPTS]}
    marks = [[row[name] for name in columns] for row in read_table(exam / "teacher_marks.csv", columns)]
    marked = write_table(folder / "marked.csv", columns, (row for row in marks if row[0] in taught))
    # Real typed answers, though to other questions, which takes no less time.
    texts = itertools.cycle(row["answer"] for row in rows_of(data / "marking" / "mohler.tsv"))
    typed = [(scan.stem, each.name, next(texts)) for scan in scans for each in Key.read(key).questions]
    answers = write_table(folder / "answers.csv", ("script", "question", "text"), typed)
    pairs = write_table(folder / "pairs.csv", ("first", "second"), ((row[2], next(texts)) for row in typed))
    grade = inkgrade("grade", *scans, "--key", key, "--out", folder / "out", models=models)
    return {
        "read": inkgrade("read", *scans, models=models),
        "grade": grade,
        "grade, again": grade,
        "grade, again with --marked": [*grade, "--marked", marked],
        "score": inkgrade("score", answers, "--key", key, models=models),
        "similarity": inkgrade("similarity", pairs, models=models),
        "Reader.read": [sys.executable, "-c", READER, models or "", *scans],
        "Grader.grade": [sys.executable, "-c", GRADER, models or "", key, *scans],
    }


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument(
        "--scripts", type=int, nargs="+", default=[0, 29], metavar="N", help="0 is one page; default: 0 29"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="rows whose names begin so; default: all")
    args = parser.parse_args()
    print("| Command | Pages | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|---|")

    def report(name: str, pages: object, command: Command) -> None:
        if name.startswith(tuple(args.only or [""])):
            run = run_all([command])
            figures = f"{run.seconds:.2f} | {run.cpu_seconds:.2f} | {run.peak_mib:.0f}"
            print(f"| `{name}` | {pages} | {figures} |", flush=True)

    for count in args.scripts:
        with tempfile.TemporaryDirectory() as folder:
            scans = write_scans(args.data / "exam_scripts", count, Path(folder))
            pages = sum(map(count_pages, scans))
            for name, command in commands_for(args.data, scans, Path(folder), args.models).items():
                report(name, pages, command)
    for name in ("--help", "doctor"):
        report(name, "", [sys.executable, "-m", "inkgrade", name])


if __name__ == "__main__":
    main()

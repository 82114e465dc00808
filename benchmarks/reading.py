"""How well Inkgrade reads data that it was not trained on, with Tesseract beside it on request."""

from __future__ import annotations

import argparse
import itertools
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from options import data_parser
from rapidfuzz.distance import Levenshtein
from tesseract import Tesseract
from worst import Box, Error, write_page

from inkgrade import Grader
from inkgrade.reading import Line, PageReading, Reader
from inkgrade.reading.script import STRUCK
from inkgrade.tables import read_table
from inkgrade_export.encoder.corpus import read_table as rows_of

EXAM_LINES = Path(__file__).parents[1] / "export" / "inkgrade_export" / "recognizer" / "exam_lines.tsv"

# The true text of each page, by file and page number.
Truth = dict[tuple[Path, int], str]
Readings = dict[tuple[Path, int], PageReading]


def telugu_words(data: Path) -> Truth:
    folder = data / "telugu_words"
    rows = rows_of(folder / "labels.tsv")
    return {(folder / row["image"], 1): row["text"] for row in rows if row["split"] == "dev"}


def exam_pages(data: Path) -> Truth:
    pages: Truth = defaultdict(str)
    for row in rows_of(EXAM_LINES):
        if row["split"] == "dev":
            script = data / "exam_scripts" / "scripts" / f"{row['script']}.pdf"
            pages[script, int(row["page"])] += row["text"].replace(STRUCK, "") + "\n"
    return dict(pages)


def telugu_pages(data: Path, pattern: str) -> Truth:
    scans = sorted((data / "telugu_pages").glob(pattern))
    return {(scan, 1): scan.with_suffix(".txt").read_text("utf-8") for scan in scans}


def words_of(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).split()


def error_rates(pairs: Iterable[tuple[str, str]]) -> tuple[float, float]:
    """Character and word error over (true, read) texts. Any run of white space counts as one space."""
    words = [[words_of(text) for text in pair] for pair in pairs]
    characters = [[" ".join(text) for text in pair] for pair in words]
    character_error, word_error = (
        sum(Levenshtein.distance(true, read) for true, read in texts) / sum(len(true) for true, _ in texts)
        for texts in (characters, words)
    )
    return character_error, word_error


def read_all(reader: Reader | Tesseract, places: Iterable[tuple[Path, int]]) -> Readings:
    readings = {}
    for path, pages in reader.read_many(dict.fromkeys(path for path, _ in places)):
        if isinstance(pages, Exception):
            raise SystemExit(str(pages))
        readings.update({(path, page.page): page for page in pages})
    return readings


def box_of(polygon: Iterable[Iterable[int]]) -> Box:
    xs, ys = zip(*polygon, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def misread_lines(path: Path, page: PageReading, truth: str) -> Iterator[Error]:
    """Each line beside the stretch of the true text that the page's alignment gives it."""
    lines: list[Line] = [line for line in page.lines if line.text]
    true, texts = " ".join(words_of(truth)), [" ".join(words_of(line.text)) for line in lines]
    if not lines:
        yield Error(len(true), path, page.page, (0, 0, page.width, page.height), true, "")
        return
    blocks = Levenshtein.opcodes(" ".join(texts), true)
    starts = list(itertools.accumulate((len(text) + 1 for text in texts[:-1]), initial=0))
    knots = [(block.src_end, block.dest_end) for block in blocks]
    cuts = [0, *np.interp(starts[1:], *zip((0, 0), *knots, strict=True)).round().astype(int), len(true)]
    for line, text, (start, end) in zip(lines, texts, itertools.pairwise(cuts), strict=True):
        if edits := Levenshtein.distance(text, true[start:end].strip()):
            yield Error(edits, path, page.page, box_of(line.polygon), true[start:end].strip(), text)


def score_text(reader: Reader | Tesseract, truth: Truth) -> tuple[list[float], list[Error]]:
    readings = read_all(reader, truth)
    errors = [error for at, text in truth.items() for error in misread_lines(at[0], readings[at], text)]
    return list(error_rates((text, readings[at].text) for at, text in truth.items())), errors


def same_line(one: Box, other: Box) -> bool:
    """Each box holds the other's centre row, and they share 70% of their joint width."""
    shared = min(one[2], other[2]) - max(one[0], other[0])
    joint = max(one[2], other[2]) - min(one[0], other[0])
    level = all(a[1] <= (b[1] + b[3]) / 2 <= a[3] for a, b in ((one, other), (other, one)))
    return level and shared >= 0.7 * joint


def score_lines(reader: Reader | Tesseract, scans: list[Path]) -> tuple[list[float], list[Error]]:
    """F1 of the lines that `read` reports, matched one to one."""
    matched, errors = 0, []
    for (path, number), page in read_all(reader, [(scan, 1) for scan in scans]).items():
        found = [(box_of(line.polygon), line.text) for line in page.lines]
        for true in json.loads(path.with_suffix(".json").read_text("utf-8")):
            box = box_of(true["polygon"])
            if match := next((line for line in found if same_line(box, line[0])), None):
                found.remove(match)
                matched += 1
            else:
                errors.append(Error(box[2] - box[0], path, number, box, true["text"], "(no line found)"))
        errors += [Error(0, path, number, box, "(no such line)", text) for box, text in found]
    return [2 * matched / (2 * matched + len(errors))], errors


def score_choices(data: Path, models: Path | None) -> tuple[int, list[Error]]:
    """How many letters the untrained scripts hold, and those misread or put under another question."""
    exam = data / "exam_scripts"
    trained_on = {row["script"] for row in rows_of(EXAM_LINES) if row["split"] == "train"}
    letters = {
        (row["script"], row["question"]): row["letter"].upper()
        for row in read_table(exam / "written_choices.csv", ("script", "question", "letter"))
        if row["script"] not in trained_on and re.fullmatch("[A-Da-d]", row["letter"])
    }
    scans = {script: exam / "scripts" / f"{script}.pdf" for script, _ in letters}
    with Grader(exam / "key.csv", models) as grader:
        marks = {
            (each.script, mark.question): mark for each in grader.grade(scans.values()) for mark in each.marks
        }
    errors = []
    for (script, question), letter in letters.items():
        mark = marks[script, question]
        # The reason names the option that was settled on, unless a doubt has taken its place.
        taken = re.search(r"chose (\w)\b", mark.reason) or re.match(r"\W*(\w)\b", mark.text)
        if not taken or taken[1].upper() != letter:
            errors.append(
                Error(1, scans[script], 1, None, f"{question}: {letter}", f"{mark.text} ({mark.reason})")
            )
    return len(letters), errors


# Each set's title, its true text, and whether its images are single lines.
TEXT_SETS: dict[str, tuple[str, Callable[[Path], Truth], bool]] = {
    "words": ("Handwritten Telugu words, unseen writer", telugu_words, True),
    "exam": ("English exam pages, unseen students (model-labelled)", exam_pages, False),
    "handwritten": (
        "Handwritten Telugu page (model-labelled)",
        lambda data: telugu_pages(data, "handwritten.png"),
        False,
    ),
    "printed": ("Printed Telugu pages", lambda data: telugu_pages(data, "printed_*.jpg"), False),
}
SETS = (*TEXT_SETS, "choices", "ruled")


def measure(name: str, args: argparse.Namespace) -> tuple[str, list[list[object]], list[Error]]:
    """The set's title, its rows of the table, and Inkgrade's errors."""
    if name == "choices":
        count, errors = score_choices(args.data, args.models)
        return (
            "Choice letters, untrained scripts",
            [[count, "right", f"{1 - len(errors) / count:.1%}"]],
            errors,
        )
    line = name != "ruled" and TEXT_SETS[name][2]
    with Reader(args.models, line=line) as reader:
        readers = [reader, Tesseract(args.tesseract, line=line)] if args.tesseract else [reader]
        if name == "ruled":
            images = sorted((args.data / "ruled_pages").glob("*.jpg"))
            title, measures, style = "Ruled pages", ["line F1"], ".3f"
            results = [score_lines(each, images) for each in readers]
        else:
            images = TEXT_SETS[name][1](args.data)
            title, measures, style = TEXT_SETS[name][0], ["character error", "word error"], ".1%"
            results = [score_text(each, images) for each in readers]
    rows = [
        [len(images), what, *(format(figures[at], style) for figures, _ in results)]
        for at, what in enumerate(measures)
    ]
    return title, rows, results[0][1]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="default: all")
    parser.add_argument(
        "--tesseract", type=Path, metavar="DIR", help="run Tesseract too, and keep its output here"
    )
    parser.add_argument(
        "--errors", type=Path, metavar="DIR", help="write DIR/errors.html, the worst errors as pictures"
    )
    args = parser.parse_args()
    header = ["Set", "Items", "Measure", "Inkgrade", *["Tesseract"] * bool(args.tesseract)]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    worst = {}
    for name in args.sets:
        title, rows, worst_of_set = measure(name, args)
        worst[title] = worst_of_set
        for row in rows:
            print("|", " | ".join(map(str, [title, *row, ""][: len(header)])), "|", flush=True)
    if args.errors:
        write_page(args.errors / "errors.html", worst)


if __name__ == "__main__":
    main()

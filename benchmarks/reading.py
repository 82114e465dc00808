"""Character and word error of the recognizer on data that it was not trained on."""

from __future__ import annotations

import argparse
import csv
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from inkgrade.reading import Reader
from inkgrade.reading.script import STRUCK

EXAM_LINES = Path(__file__).parents[1] / "export" / "inkgrade_export" / "recognizer" / "exam_lines.tsv"

# The true text of each page, by file and page number.
Truth = dict[tuple[Path, int], str]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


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


def error_rates(pairs: Iterable[tuple[str, str]]) -> tuple[float, float]:
    """Character and word error over (true, read) texts. Any run of white space counts as one space."""
    words = [[unicodedata.normalize("NFC", text).split() for text in pair] for pair in pairs]
    characters = [[" ".join(text) for text in pair] for pair in words]
    character_error, word_error = (
        sum(Levenshtein.distance(true, read) for true, read in texts) / sum(len(true) for true, _ in texts)
        for texts in (characters, words)
    )
    return character_error, word_error


def measure(reader: Reader, truth: Truth) -> tuple[float, float]:
    texts = {}
    for path, pages in reader.read_many(dict.fromkeys(path for path, _ in truth)):
        if isinstance(pages, Exception):
            raise SystemExit(str(pages))
        texts.update({(path, page.page): page.text for page in pages})
    return error_rates((text, texts[place]) for place, text in truth.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path, help="the folder of public data sets")
    parser.add_argument("--models", type=Path, help="another model bundle")
    args = parser.parse_args()
    sets = (
        ("Handwritten Telugu words, unseen writer", telugu_words(args.data), True),
        ("English exam pages, unseen students (model-labelled)", exam_pages(args.data), False),
        ("Handwritten Telugu page (model-labelled)", telugu_pages(args.data, "handwritten.png"), False),
        ("Printed Telugu pages", telugu_pages(args.data, "printed_*.jpg"), False),
    )
    print("| Set | Images | Character error | Word error |\n|---|---|---|---|")
    for name, truth, line in sets:
        with Reader(args.models, line=line) as reader:
            characters, words = measure(reader, truth)
        print(f"| {name} | {len(truth)} | {characters:.1%} | {words:.1%} |", flush=True)


if __name__ == "__main__":
    main()

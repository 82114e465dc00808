"""Compares a marks table of the real exam with the teacher's marks and the choice letters written."""

from __future__ import annotations

import argparse
import csv
from pathlib import Path

from reading import EXAM_LINES, rows_of


def by_row(path: Path) -> dict[tuple[str, str], dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {(row["script"], row["question"]): row for row in csv.DictReader(file)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path, help="the folder of public data sets")
    parser.add_argument("marks", type=Path, help="marks.csv from `inkgrade grade` on the exam's scripts")
    args = parser.parse_args()
    exam = args.data / "exam_scripts"
    with (exam / "key.csv").open(encoding="utf-8-sig", newline="") as file:
        key = {row["question"]: row for row in csv.DictReader(file)}
    letters = {at: row["letter"].upper() for at, row in by_row(exam / "written_choices.csv").items()}
    truth = {at: float(row["mark"] or 0) for at, row in by_row(exam / "teacher_marks.csv").items()}
    for at, letter in letters.items():
        truth[at] = float(key[at[1]]["marks"]) * (letter == key[at[1]]["answer"].upper())

    trained_on = {row["script"] for row in rows_of(EXAM_LINES) if row["split"] == "train"}
    rows = {at: row for at, row in by_row(args.marks).items() if at[0] not in trained_on and at in truth}
    decided = [at for at, row in rows.items() if row["mark"]]
    agreed = sum(abs(float(rows[at]["mark"]) - truth[at]) <= 0.5 for at in decided)
    choices = [at for at in rows if letters.get(at)]
    read_right = sum(rows[at]["text"].strip("'()[]. ").upper() == letters[at] for at in choices)
    print(
        f"Scripts not trained on: {len(rows)} rows, {sum(bool(r['text']) for r in rows.values())} with text"
    )
    print(f"Decided: {len(decided)}, of which {agreed} are within half a mark")
    print(f"Choice letters read right and under the right question: {read_right} of {len(choices)}")


if __name__ == "__main__":
    main()

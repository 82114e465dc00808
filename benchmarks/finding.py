"""How often the real exam's answers are found under the right question, and its choices read right.

`answer_starts.tsv` is model-labelled. It says where each written answer of the held-out scripts starts, in
hundredths of the page's height; `-` starts writing that is no such answer.
"""

from __future__ import annotations

import csv
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from options import data_parser
from reading import rows_of

from inkgrade import Grader
from inkgrade.marking.assigning import assign
from inkgrade.marking.key import Key
from inkgrade.marking.results import Answer
from inkgrade.reading.results import PageReading, Point

# An answer is found if it holds this share of its writing, and this share of what it holds is its own.
_ENOUGH = 0.8


def count_written(
    pages: Sequence[PageReading], answers: dict[str, Answer], starts: list[dict[str, str]]
) -> Counter[str]:
    edges = [(int(row["page"]) - 1, float(row["top"])) for row in starts]

    def owner(page: int, polygon: Sequence[Point]) -> tuple[str, int]:
        """The question that a line belongs to, by the height of its left end, and the line's length."""
        xs = [x for x, _ in polygon]
        rows = [y for x, y in polygon if x <= min(xs) + pages[page].width / 20]
        at = bisect_right(edges, (page, 50 * (min(rows) + max(rows)) / pages[page].height))
        return starts[at - 1]["question"] if at else "-", max(xs) - min(xs)

    written: Counter[str] = Counter()
    for index, page in enumerate(pages):
        for question, length in (owner(index, line.polygon) for line in page.lines if line.text):
            written[question] += length
    counts: Counter[str] = Counter()
    for name, answer in answers.items():
        blank = not answer.text and not answer.doubt
        if not any(row["question"] == name for row in starts):
            counts.update({"unattempted": 1, "unattempted, called blank": blank})
            continue
        held = [owner(region.page, region.polygon) for region in answer.regions]
        own = sum(length for question, length in held if question == name)
        found = own >= _ENOUGH * max(written[name], sum(length for _, length in held), 1)
        counts.update({"written answers": 1, "written, found": found, "written, called blank": blank})
    return counts


def main() -> None:
    args = data_parser(__doc__).parse_args()
    exam = args.data / "exam_scripts"
    with (exam / "written_choices.csv").open(encoding="utf-8-sig", newline="") as file:
        letters = {(row["script"], row["question"]): row["letter"].strip("-") for row in csv.DictReader(file)}
    starts = rows_of(Path(__file__).with_name("answer_starts.tsv"))
    key = Key.read(exam / "key.csv")
    keys = {"with prompts": key, "without": Key(replace(each, prompt="") for each in key.questions)}
    totals: dict[str, Counter[str]] = {name: Counter() for name in keys}
    with Grader(key, args.models) as grader:
        for script in dict.fromkeys(row["script"] for row in starts):
            pages = list(grader.reader.read(exam / "scripts" / f"{script}.pdf"))
            for name, counts in totals.items():
                answers = assign(pages, keys[name])
                for question in (each for each in key.questions if each.type == "choice"):
                    letter, answer = letters[script, question.name], answers.pop(question.name)
                    mark = grader.scorer.score([(question, answer)])[0].mark.mark
                    right = "".join(re.findall(r"\w+", answer.text)[:1]).upper() == letter
                    wrong = mark is not None and bool(mark) != (letter in question.answers)
                    counts.update({"choices": 1, "choices read right": right})
                    counts.update({"choices decided": mark is not None, "choices marked wrongly": wrong})
                counts.update(
                    count_written(pages, answers, [row for row in starts if row["script"] == script])
                )
    print(f"{'':28}", *(f"{name:>13}" for name in keys))
    for measure in totals["without"]:
        print(f"{measure:28}", *(f"{counts[measure]:13d}" for counts in totals.values()))


if __name__ == "__main__":
    main()

"""Measures the marking of typed answers: the school cases, Mohler, SemRel, and speed."""

from __future__ import annotations

import csv
import random
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from options import data_parser

from inkgrade.bundle import Bundle
from inkgrade.marking.grader import Grader
from inkgrade.marking.key import Key, Question
from inkgrade.marking.relatedness import Relatedness
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.scorer import Scorer
from inkgrade.tables import format_table
from inkgrade_export.encoder.corpus import read_pairs, read_table
from inkgrade_export.encoder.ranking import spearman

CAUTIONS = (0.25, 0.5, 1, 2, 4)


def case_marks(
    data: Path, models: Path | None = None, prompts: bool = True, **options: float | str
) -> list[tuple[dict[str, str], Mark]]:
    """Each row of the school cases, with its mark. `options` are the `Scorer`'s."""
    key = Key.read(data / "marking" / "cases_key.csv")
    if not prompts:
        key = Key(Question(each.name, each.answers, each.marks) for each in key.questions)
    with (data / "marking" / "cases_answers.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with closing(Scorer(models, "cpu", **options)) as scorer:
        scored = scorer.score([(key.find(row["question"]), Answer(row["text"])) for row in rows])
    return [(row, each.mark) for row, each in zip(rows, scored, strict=True)]


def decided_and_unfair(marks: Sequence[tuple[dict[str, str], Mark]]) -> tuple[int, int]:
    decided = [(row, mark.mark) for row, mark in marks if mark.mark is not None]
    return len(decided), sum(not float(row["low"]) <= mark <= float(row["high"]) for row, mark in decided)


def mohler_pearson(data: Path, models: Path | None = None, method: str = "points") -> float:
    """The calibration is fitted on these questions, so its figure is that of its own cross-validation."""
    if method == "points":
        card = Bundle.open(models).model("encoder").card
        return (
            card.get("calibration", {}).get("pearson_on_held_out_questions", {}).get("mohler", float("nan"))
        )
    rows = read_table(data / "marking" / "mohler.tsv")
    with closing(Scorer(models, "cpu", method=method)) as scorer:
        scored = scorer.score([(_mohler_question(row), Answer(row["answer"])) for row in rows])
    return np.corrcoef([each.mark.suggested for each in scored], [float(row["mark"]) for row in rows])[0, 1]


def semrel_spearman(
    data: Path, models: Path | None = None, name: str = "semrel_tel", split: str = "dev"
) -> float:
    pairs = read_pairs(data, name, split)
    with closing(Relatedness(models, "cpu")) as relatedness:
        related = relatedness.pairs([pair.first for pair in pairs], [pair.second for pair in pairs])
    return spearman(related, [pair.score for pair in pairs])


def typed_answers_a_second(data: Path, count: int, models: Path | None = None) -> float:
    """From files to marks, with loading. Mohler's answers are altered so that no two are the same."""
    by_question: dict[Question, list[str]] = {}
    for row in read_table(data / "marking" / "mohler.tsv"):
        by_question.setdefault(_mohler_question(row), []).append(row["answer"])
    rng, questions = random.Random(0), list(by_question)
    answers = []
    for number in range(count):
        script, place = divmod(number, len(questions))
        words = rng.choice(by_question[questions[place]]).split()
        words.insert(rng.randrange(len(words) + 1), str(script))
        answers.append([f"s{script}", str(place + 1), " ".join(words)])
    key = [[str(place), each.prompt, each.answers[0], "5", "text"] for place, each in enumerate(questions, 1)]
    with tempfile.TemporaryDirectory() as folder:
        key_file = _write(Path(folder, "key.csv"), ["question", "prompt", "answer", "marks", "type"], key)
        table = _write(Path(folder, "answers.csv"), ["script", "question", "text"], answers)
        start = time.perf_counter()
        with Grader(key_file, models, "cpu") as grader:
            for _ in grader.score(table):
                pass
        return count / (time.perf_counter() - start)


def report(data: Path, models: Path | None = None, sizes: Iterable[int] = ()) -> None:
    print("School cases: decided, and of those outside the fair range")
    settings = [(f"caution {caution:g}", {"caution": caution}) for caution in CAUTIONS]
    for label, options in [*settings, ("cosine alone", {"method": "cosine"})]:
        cells = []
        for prompts in (True, False):
            marks = case_marks(data, models, prompts, **options)
            decided, unfair = decided_and_unfair(marks)
            cells.append(f"{decided / len(marks):.0%}, {unfair} of {decided}")
        print(f"  {label}: {cells[0]}; without prompts {cells[1]}")
    by_points, by_cosine = (mohler_pearson(data, models, method) for method in ("points", "cosine"))
    print(f"Mohler, Pearson, split by question: {by_points:.3f} (cosine alone {by_cosine:.3f})")
    for name, language in (("semrel_tel", "Telugu"), ("semrel_eng", "English")):
        print(f"SemRel {language} dev, Spearman: {semrel_spearman(data, models, name):.3f}")
    for count in sizes:
        print(f"{count} typed answers: {typed_answers_a_second(data, count, models):.0f} a second")


def _mohler_question(row: dict[str, str]) -> Question:
    return Question(row["question_id"], (row["reference"],), 5, prompt=row["question"])


def _write(path: Path, columns: list[str], rows: list[list[str]]) -> Path:
    path.write_text(format_table(columns, rows), encoding="utf-8")
    return path


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000], help="answers to time")
    args = parser.parse_args()
    report(args.data, args.models, args.sizes)


if __name__ == "__main__":
    main()

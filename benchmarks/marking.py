"""The whole table of marking quality, beside the plain cosine and the targets."""

from __future__ import annotations

import tempfile
from pathlib import Path

from agreement import Agreement, percent, print_agreements
from scoring import case_marks, decided_and_unfair, mohler_pearson, semrel_spearman
from sheets import measure_sheets
from teaching import Exam, all_marks, exam_parser, not_trained_on, real_exam

ALL_ROWS = "Real exam, no teacher's marks"
SHORT = "Its attempted short answers"
TAUGHT = "Those, given the teacher's marks for the other scripts"


def exam_agreements(data: Path, exam: Exam) -> dict[str, Agreement]:
    """On the scripts whose writing the recognizer was not trained on."""
    unseen, learner = not_trained_on(exam), exam.learner()
    rows = [
        (learner.mark(*place), mark) for place, mark in all_marks(data, exam).items() if place[0] in unseen
    ]
    seen = set(exam.scripts) - set(unseen)
    return {
        ALL_ROWS: Agreement.of(rows),
        SHORT: Agreement.of(exam.given(learner, (), unseen)),
        TAUGHT: exam.each_left_out(unseen),
        f"Those, given the marks for the {len(seen)} training scripts": Agreement.of(
            exam.given(learner, seen, unseen)
        ),
        "Every script's, each left out in turn": exam.each_left_out(exam.scripts),
    }


def main() -> None:
    args = exam_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cache = args.cache or Path(folder)
        exam = exam_agreements(args.data, real_exam(args.data, args.models, cache))
        plain = exam_agreements(args.data, real_exam(args.data, args.models, cache, "cosine"))
    sheets = measure_sheets(args.data, args.models, ["other words"])["other words"]

    def decided(name: str, taught: bool = False) -> list[str]:
        pair = (plain[SHORT if taught else name], exam[name])
        return [f"{percent(each.decided)}; {percent(each.within)}" for each in pair]

    def cases(method: str) -> str:
        marks = case_marks(args.data, args.models, method=method)
        count, unfair = decided_and_unfair(marks)
        return f"{count / len(marks):.0%}; {unfair / max(count, 1):.0%}"

    mohler = [f"{mohler_pearson(args.data, args.models, method):.2f}" for method in ("cosine", "points")]
    table = [
        ("School cases: decided; outside the fair range", cases("cosine"), cases("points"), "60%; 3%"),
        (f"{ALL_ROWS}: decided; within half a mark", *decided(ALL_ROWS), "60%; 95%"),
        (SHORT, *decided(SHORT), "10%; 80%"),
        (TAUGHT, *decided(TAUGHT, taught=True), "30%; 90%"),
        ("Their Pearson correlation", f"{plain[SHORT].pearson:.2f}", f"{exam[TAUGHT].pearson:.2f}", "0.55"),
        ("Mohler, Pearson, split by question", *mohler, "0.60"),
        ("SemRel Telugu, Spearman", "", f"{semrel_spearman(args.data, args.models):.3f}", "0.83"),
        ("Ruled Telugu sheets: right; wrong", "", f"{sheets.right:.0%}; {sheets.wrong:.1%}", "80%; 1%"),
    ]
    print("| Measure | Cosine alone | Inkgrade | Target |\n|---|---|---|---|")
    print(*(f"| {' | '.join(row)} |" for row in table), "", sep="\n")
    print_agreements(exam)


if __name__ == "__main__":
    main()

"""What a teacher's marks add: agreement against the number of scripts marked, and the worth of the queue."""

from __future__ import annotations

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agreement import Agreement, print_agreements
from keeping import KeepingReader
from options import data_parser
from reading import EXAM_LINES, rows_of

from inkgrade.marking.grader import Grader
from inkgrade.marking.key import Key, Question
from inkgrade.marking.learning import Learner
from inkgrade.marking.results import Answer, Mark, MarkedScript
from inkgrade.marking.scorer import Scored
from inkgrade.marking.teacher import Place, read_marked
from inkgrade.tables import read_table

SCRIPTS_MARKED = (0, 2, 5, 10, 15, 20, 28)


@dataclass
class Exam:
    """Scripts as the scorer left them, and the teacher's `marks` for the attempted written answers."""

    key: Key
    marks: dict[Place, float]
    scripts: dict[str, tuple[Mapping[str, Answer], list[Scored]]] = field(default_factory=dict)

    def learner(self, **settings: float) -> Learner:
        learner = Learner(self.key, **settings)
        for script, (answers, marks) in self.scripts.items():
            learner.add(script, answers, marks)
        return learner

    def given(
        self, learner: Learner, marked: Collection[str], asked: Collection[str]
    ) -> list[tuple[Mark, float]]:
        """The rows of the scripts `asked` beside the teacher's marks, once those of `marked` are known."""
        for place, mark in self.marks.items():
            learner.teach(*place, mark if place[0] in marked else None)
        return [(learner.mark(*place), mark) for place, mark in self.marks.items() if place[0] in asked]

    def each_left_out(self, asked: Iterable[str], **settings: float) -> Agreement:
        learner, everyone = self.learner(**settings), set(self.scripts)
        return Agreement.of([row for one in asked for row in self.given(learner, everyone - {one}, {one})])


class _Recorder(Grader):
    exam: Exam

    def add(self, script: str, answers: Mapping[str, Answer]) -> MarkedScript:
        scored = self.scorer.score([(q, answers[q.name]) for q in self.key.questions if q.name in answers])
        self.exam.scripts[script] = answers, scored
        return MarkedScript(script, tuple(each.mark for each in scored))


def real_exam(data: Path, models: Path | None, cache: Path | None, scorer: str = "points") -> Exam:
    folder = data / "exam_scripts"
    with _Recorder(
        folder / "key.csv", models, reader=cache and KeepingReader(cache, models), scorer=scorer
    ) as grader:
        grader.exam = Exam(grader.key, read_marked(folder / "teacher_marks.csv", grader.key))
        list(grader.grade(folder / "scripts"))
    return grader.exam


def not_trained_on(exam: Exam) -> list[str]:
    trained_on = {row["script"] for row in rows_of(EXAM_LINES) if row["split"] == "train"}
    return [script for script in exam.scripts if script not in trained_on]


def all_marks(data: Path, exam: Exam) -> dict[Place, float]:
    """Choices earn by the letter written, and what was not attempted earns nothing."""
    marks = {(script, question.name): 0.0 for script in exam.scripts for question in exam.key.questions}
    for row in read_table(data / "exam_scripts" / "written_choices.csv", ("script", "question", "letter")):
        question = exam.key.question_of(row)
        marks[row["script"], question.name] = question.marks * (row["letter"].upper() in question.answers)
    return marks | exam.marks


def mohler_exam(data: Path, models: Path | None) -> Exam:
    """The set names no students, so each question's nth answer goes to script n."""
    questions, marks, scripts = {}, {}, defaultdict(dict)
    for row in rows_of(data / "marking" / "mohler.tsv"):
        name = row["question_id"]
        questions[name] = Question(name, (row["reference"],), float(row["max_mark"]), prompt=row["question"])
        script = str(sum(name in answers for answers in scripts.values()))
        scripts[script][name] = Answer(row["answer"])
        marks[script, name] = round(2 * float(row["mark"])) / 2
    with _Recorder(Key(questions.values()), models) as grader:
        grader.exam = Exam(grader.key, marks)
        for script, answers in scripts.items():
            grader.add(script, answers)
    return grader.exam


def unfair_cases(data: Path, models: Path | None) -> list[tuple[int, int]]:
    """Decided rows and unfair ones, before and after the other answers get the middle of their range."""
    rows = read_table(data / "marking" / "cases_answers.csv", ("script", "question", "text", "low", "high"))
    fair = {(row["script"], row["question"]): (float(row["low"]), float(row["high"])) for row in rows}
    with _Recorder(data / "marking" / "cases_key.csv", models) as grader:
        grader.exam = exam = Exam(grader.key, {place: round(sum(ends)) / 2 for place, ends in fair.items()})
        for row in rows:
            grader.add(row["script"], {row["question"]: Answer(row["text"])})
    learner, counts = exam.learner(), []
    for marked in (set(), set(exam.scripts)):
        marks = {place: exam.given(learner, marked - {place[0]}, {place[0]})[0][0].mark for place in fair}
        good = [fair[at][0] <= mark <= fair[at][1] for at, mark in marks.items() if mark is not None]
        counts.append((len(good), good.count(False)))
    return counts


def curve(exam: Exam, asked: list[str], draws: int = 4) -> dict[int, Agreement]:
    """Each script asked about is marked after that many others, drawn at random."""
    learner, rng, points = exam.learner(), random.Random(0), {}
    for count in SCRIPTS_MARKED:
        rows = []
        for one in asked * (draws if 0 < count < len(exam.scripts) - 1 else 1):
            rows += exam.given(learner, rng.sample(sorted(set(exam.scripts) - {one}), count), {one})
        points[count] = Agreement.of(rows)
    return points


def plot(points: dict[int, Agreement], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    lines = {
        "within": "Decided rows within half a mark",
        "pearson": "Pearson correlation",
        "decided": "Decided",
    }
    for name, label in lines.items():
        axes.plot(list(points), [getattr(each, name) for each in points.values()], ".-", label=label)
    axes.set(xlabel="Scripts marked by the teacher", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "inkgrade"}):
        figure.savefig(path, metadata={"Date": None})


def error_left(exam: Exam, budget: int, seed: int | None) -> float:
    """The root mean square error of all rows once `budget` are marked: from the queue, or at random."""
    learner = exam.learner()
    waiting = [(script, mark.question) for script, mark in learner.queue()]
    if seed is not None:
        random.Random(seed).shuffle(waiting)
    found = [place for place in waiting if place in exam.marks and learner.mark(*place).text]
    for place in found[:budget]:
        learner.teach(*place, exam.marks[place])
    errors = [(learner.mark(*place).suggested - exam.marks[place]) ** 2 for place in found]
    return (sum(errors) / len(errors)) ** 0.5


def key_press(exam: Exam, scripts: int) -> float:
    """Milliseconds from one more mark to the next 20 rows of its question, at the 95th percentile."""
    rng, learner, times = random.Random(0), Learner(exam.key), []
    names = [question.name for question in exam.key.questions if question.type == "text"]
    for number in range(scripts):
        answers, marks = rng.choice(list(exam.scripts.values()))
        varied = {
            q: Answer(f"{each.text} {rng.getrandbits(32):x}") for q, each in answers.items() if q in names
        }
        learner.add(str(number), {**answers, **varied}, marks)
    for number in range(300):
        for name in names:
            learner.teach(str(number), name, rng.randrange(3))
    for _ in range(41):
        start = time.process_time()
        (script, _), *_ = learner.queue(names[0], 20)
        times.append(time.process_time() - start)
        learner.teach(script, names[0], rng.randrange(3))
    return 1000 * sorted(times[1:])[-3]


def exam_parser(description: str | None) -> argparse.ArgumentParser:
    parser = data_parser(description)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the exam's readings")
    return parser


def main() -> None:
    parser = exam_parser(__doc__)
    parser.add_argument("--plot", type=Path, help="write the curve here, as SVG")
    args = parser.parse_args()
    exam, mohler = real_exam(args.data, args.models, args.cache), mohler_exam(args.data, args.models)
    unseen = not_trained_on(exam)
    points = curve(exam, unseen)
    rows = {f"Exam, {count} scripts marked": each for count, each in points.items()}
    rows |= {f"Exam, 28 marked, --caution {c}": exam.each_left_out(unseen, caution=c) for c in (0.7, 1.5, 2)}
    rows["Exam, 28 marked, --blind"] = exam.each_left_out(unseen, blind=True)
    rows["Mohler, none marked"] = Agreement.of(mohler.given(mohler.learner(), (), mohler.scripts))
    rows["Mohler, the others marked"] = mohler.each_left_out(mohler.scripts)
    print_agreements(rows)
    for when, (decided, unfair) in zip(
        ("none", "the others"), unfair_cases(args.data, args.models), strict=True
    ):
        print(f"\nCases, {when} marked: {decided} decided, {unfair} outside the fair range")
    if args.plot:
        plot(points, args.plot)
    print(
        "\n| Error left, in marks | Marks given | In the queue's order | In random order |\n|---|---|---|---|"
    )
    for name, each, budget in [
        ("Exam", exam, 30),
        ("Exam", exam, 90),
        ("Mohler", mohler, 150),
        ("Mohler", mohler, 450),
    ]:
        by_chance = sum(error_left(each, budget, seed) for seed in range(10)) / 10
        print(f"| {name} | {budget} | {error_left(each, budget, None):.2f} | {by_chance:.2f} |")
    for scripts in (500, 5000):
        print(f"\nA key press with {scripts} scripts: {key_press(exam, scripts):.0f} ms of CPU at p95")


if __name__ == "__main__":
    main()

"""Marked answers to fit the scorer on: public sets of real answers, and model-written school questions."""

from __future__ import annotations

import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from inkgrade.marking.key import Question
from inkgrade_export.encoder.corpus import read_table
from inkgrade_export.encoder.noise import misread

SCHOOL = [Path(__file__).with_name(f"school_{language}.txt") for language in ("telugu", "english")]
ROWS_PER_SET = {"mohler": 2500, "scientsbank": 2000, "beetle": 400, "saf": 150}
FOLDS = 5


@dataclass(frozen=True)
class Example:
    """`given` is the set's own share of the marks, and `share` that on one scale for all the sets.

    A fair share lies from `low` to `high`.
    """

    source: str
    kind: str
    question: Question
    text: str
    given: float
    share: float
    low: float
    high: float

    @property
    def fold(self) -> int:
        """All answers to a question fall in one fold."""
        return zlib.crc32(self.question.name.encode()) % FOLDS


def public_examples(data: Path, rng: random.Random) -> Iterator[Example]:
    for source, most in ROWS_PER_SET.items():
        rows = [row for row in read_table(data / "marking" / f"{source}.tsv") if row["answer"].strip()]
        for row in sorted(rng.sample(rows, min(most, len(rows))), key=lambda row: row["question_id"]):
            share = given = float(row["mark"]) / float(row["max_mark"])
            # Each set has its own scale, which the scorer must not learn to tell the sets by.
            marks = 5 if source == "mohler" else random.Random(row["question_id"]).choice([1, 2, 2, 3, 5])
            question = Question(row["question_id"], (row["reference"],), marks, prompt=row["question"])
            low, high = share - 0.15, share + 0.15
            if source == "mohler":
                # Its graders give about two marks of five to a wrong answer.
                share = max(share - 0.3, 0) / 0.7
                low, high = share - 0.2, share + 0.2
            elif row.get("label3") == "incorrect" and rng.random() < 0.4:
                # These sets call a partly right answer incorrect too, and do not say which.
                share, low, high = 0.3, 0.2, 0.6
            yield Example(source, row.get("label3", ""), question, row["answer"], given, share, low, high)


def school_examples(rng: random.Random) -> list[Example]:
    """The written answers, and synthetic ones of the kinds that can be made from them."""
    examples = []
    for path in SCHOOL:
        written = list(_read_school(path))
        for question in dict.fromkeys(each.question for each in written):
            others = [each.text for each in written if each.question != question and each.low == 1]
            right = [each.text for each in written if each.question == question and each.low == 1]
            key = question.answers[0]
            made = [
                ("copied", question.prompt, 0.0),
                ("copied", misread(question.prompt, 0.03, rng).rstrip("?."), 0.0),
                ("off_topic", rng.choice(others), 0.0),
                ("off_topic", rng.choice(others), 0.0),
                ("copied_then_right", f"{question.prompt} {rng.choice(right)}", 1.0),
                ("misread", misread(key, 0.05, rng).replace(".", " "), 1.0),
                ("misread", misread(rng.choice(right), 0.04, rng), 1.0),
            ]
            examples += [Example("school", kind, question, text, *[share] * 4) for kind, text, share in made]
        examples += written
    return examples


def _read_school(path: Path) -> Iterator[Example]:
    for block in path.read_text(encoding="utf-8").split("\n\n")[1:]:
        heading, key, *answers = block.splitlines()
        _, marks, prompt = heading.split(" ", 2)
        question = Question(prompt, (key.removeprefix("= "),), float(marks), prompt=prompt)
        for kind, fair, text in (answer.split(" ", 2) for answer in answers):
            ends = [float(end) / question.marks for end in fair.split("-")]
            middle = (ends[0] + ends[-1]) / 2
            yield Example("school", kind, question, text, middle, middle, ends[0], ends[-1])


def without_prompt(example: Example) -> Example:
    return replace(example, question=replace(example.question, prompt=""))

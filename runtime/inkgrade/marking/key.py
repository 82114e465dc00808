"""The teacher's key."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.marking.options import FAMILIES, as_options, worded_option
from inkgrade.marking.points import Point, read_points
from inkgrade.marking.quantities import as_number, expected_quantity
from inkgrade.marking.sections import Section, as_heading, read_section
from inkgrade.marking.text import normalize
from inkgrade.tables import LOST_TEXT, RETYPE, SPREADSHEET_ERROR, Row, read_table

TYPES = ("text", "choice", "number", "manual")
_OTHER_TYPES = {"mcq": "choice", "multiple choice": "choice", "numeric": "number", "drawing": "manual"}
_TOTAL = re.compile(r"(?:grand )?totals?(?: marks)?:?|మొత్తం(?: మార్కులు)?")


@dataclass(frozen=True)
class Question:
    """`name` is spelt as in the key, and `type` is one of `TYPES`.

    Each of `points` that an answer makes earns its own marks, up to `marks`; "any two of" is points worth
    half each. `answers` then holds the points joined as one text, beside any other accepted answers.
    Where sections share a number, `name` starts with the section's: `B-1`.
    """

    name: str
    answers: tuple[str, ...]
    marks: float
    type: str = "text"
    prompt: str = ""
    points: tuple[Point, ...] = ()
    section: Section | None = None


class Key:
    def __init__(self, questions: Iterable[Question]) -> None:
        self.questions = tuple(questions)
        self._by_label = {canonical_label(question.name): question for question in self.questions}

    @classmethod
    def read(cls, path: str | Path) -> Key:
        """Raises UsageError with the row and the cause."""
        groups: dict[tuple[Section | None, str], list[Row]] = {}
        for section, row in _sectioned(read_table(path, ("question", "answer", "marks"))):
            groups.setdefault((section, canonical_label(row["question"])), []).append(row)
        if not groups:
            raise UsageError(f"{path}: the key has no questions")
        restarts = len({label for _, label in groups}) < len(groups)
        questions = []
        for (section, _), rows in groups.items():
            question = replace(_question(rows), section=section)
            prefix = f"{section.name}-" if restarts and section else ""
            questions.append(replace(question, name=prefix + question.name))
        _check_sections(path, questions)
        return cls(_with_false_spelt_out(questions))

    def find(self, label: str) -> Question | None:
        return self._by_label.get(canonical_label(label))

    def is_total(self, row: Row) -> bool:
        """Whether a row of another table is a sum that someone added, and no script's question."""
        named = any(_TOTAL.fullmatch(normalize(row[column])) for column in ("script", "question"))
        return named and self.find(row["question"]) is None

    def question_of(self, row: Row) -> Question:
        """The question that a row of another table names, with its `section` if the table has one."""
        within = f"{read_section(row['section']).name}-" if row["section"] else ""
        question = self.find(within + row["question"]) or self.find(row["question"])
        # A column of numbers comes back from other programs as `3.0`, or as `12,1`.
        question = question or self.find(re.sub(r"^(\d+)[.,]0+$", r"\1", row["question"]).replace(",", "."))
        if question is None:
            label = f".{canonical_label(row['question'])}"
            like = [each.name for each in self.questions if canonical_label(each.name).endswith(label)]
            hint = f", which has {' and '.join(like[:3])}" if like else ""
            raise row.error(f"question '{row['question']}' is not in the key{hint}")
        return question


@lru_cache(maxsize=1024)
def canonical_label(label: str) -> str:
    """`Q3.`, `03`, `3.0` and `3)` are one label, as are `4(a)` and `4a`; `12.1` and `12.10` are two."""
    label = re.sub(r"(?<![a-z])(?:question|qn?|ప్రశ్న|ప్ర)[\s.\-]*(?:no[\s.]*)?(?=\d)", "", normalize(label))
    label = re.sub(r"^0+(?=\d)|(?<=\d)[.,]0+$", "", label)
    return ".".join(re.findall(r"\d+|[^\d\s.,():\-#\[\]]+", label))


def read_marks(row: Row, column: str) -> float:
    value = as_number(re.sub(r"(?i)\s*(?:marks?|m|మార్కులు|మార్కు)$", "", row[column]))
    if value is None or value < 0 or (2 * value).denominator != 1 or re.search(r",\d{3}", row[column]):
        raise row.error(f"{column} must be a multiple of 0.5 and not negative, but is '{row[column]}'")
    return float(value)


def _sectioned(rows: list[Row]) -> Iterator[tuple[Section | None, Row]]:
    """The questions' rows. A section runs from its heading row, or its `section` cell, to the next."""
    sections: dict[str, Section] = {}
    section, previous, seen = None, "", set()
    for row in rows:
        filled = [cell for cell in row.cells.values() if cell]
        if not filled or (
            _TOTAL.fullmatch(normalize(filled[0])) and (not row["question"] or not row["answer"])
        ):
            continue
        heading = as_heading(" ".join(filled)) if len(filled) == 1 or not row["answer"] else None
        if named := heading or (read_section(row["section"]) if row["section"] else None):
            section = sections.setdefault(normalize(named.name), named)
            if named.best not in (0, section.best):
                raise row.error(f"say how many questions count where section {named.name} is first named")
        if heading:
            continue
        label = canonical_label(row["question"])
        if not label:
            raise row.error("the question is empty; repeat its number to add an accepted answer")
        if label.endswith(".1") and previous == f"{label[:-1]}9" and (section, label) in seen:
            raise row.error(
                f"{row['question']} follows {previous}: a spreadsheet has probably dropped the 0 of "
                f"{label}0; format the column as text and type it again"
            )
        previous = label
        seen.add((section, label))
        yield section, row


def _question(rows: list[Row]) -> Question:
    first = rows[0]
    marks = read_marks(first, "marks")
    if not marks:
        raise first.error("marks must be more than 0")
    stated = next(filter(None, map(_stated_type, rows)), "")
    prompt = next((row["prompt"] for row in rows if row["prompt"]), "")
    for row in rows:
        differences = {
            f"the type {stated}": _stated_type(row) not in ("", stated),
            f"{marks:g} marks": bool(row["marks"]) and read_marks(row, "marks") != marks,
            "another prompt": normalize(row["prompt"]) not in ("", normalize(prompt)),
        }
        for difference in filter(differences.get, differences):
            raise row.error(
                f"question {first['question']} already has {difference}, from row {first.number}; "
                "if this is another question, give it its own number or section"
            )
        _check_answer(row, stated)
    answers, points = _answers(rows, marks)
    kind = stated or ("text" if points else _infer_type(answers))
    return Question(first["question"], answers, marks, kind, prompt, points)


def _stated_type(row: Row) -> str:
    stated = _OTHER_TYPES.get(normalize(row["type"]), normalize(row["type"]))
    if stated not in ("", *TYPES):
        raise row.error(f"type '{row['type']}' is not one of {', '.join(TYPES)}")
    return stated


def _check_answer(row: Row, stated: str) -> None:
    answer = row["answer"]
    if not answer and stated != "manual":
        raise row.error("the answer is empty; give one, or set the type to manual")
    if lost := LOST_TEXT.search(answer):
        raise row.error(f"'{lost[0]}' is text that was lost when the file was saved; {RETYPE}")
    if SPREADSHEET_ERROR.fullmatch(answer):
        raise row.error(
            f"the answer is the spreadsheet's error {answer}; format the cell as text and type it again"
        )
    if stated == "number" and not any(character.isdigit() for character in answer):
        raise row.error(f"the type is number, but the answer '{answer}' has none")
    if row.decimal_comma and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", answer):
        whole, decimal = answer.replace(",", ""), answer.replace(",", ".")
        raise row.error(f"'{answer}' may be {whole} or {decimal}; type the one you mean")


def _answers(rows: list[Row], marks: float) -> tuple[tuple[str, ...], tuple[Point, ...]]:
    answers: list[str] = []
    points: tuple[Point, ...] = ()
    for row in rows:
        answer = row["answer"]
        try:
            listed = read_points(answer, marks)
        except ValueError as error:
            raise row.error(str(error)) from error
        if listed and points and listed != points:
            raise row.error(f"question {row['question']} already has a list of points; join the two")
        points = points or listed
        if tolerance := row["tolerance"].lstrip("±+/- "):
            answer = f"{answer} ± {tolerance}"
            if not tolerance[0].isdigit() or expected_quantity(answer) is None:
                raise row.error(f"'{answer}' is not a number with a tolerance, like 9.8 ± 0.1 or 9.8 ± 2%")
        answers.append("; ".join(point.wordings[0] for point in listed) or answer)
    return tuple(dict.fromkeys(filter(None, answers))), points


def _infer_type(answers: tuple[str, ...]) -> str:
    """Only what cannot be prose: `C. V. Raman` is no choice, and `4 chambers` or `1939 to 1945` no number."""
    amounts = [expected_quantity(answer, ranges=False) for answer in answers]
    plain = [each is not None and not each.before and not each.rest for each in amounts]
    if all(plain):
        return "number"
    for family in FAMILIES[:3]:
        for answer in answers:
            worded = worded_option(answer, family)
            if as_options(answer, family) or (worded and ")" in worded[1] and ")" not in worded[2]):
                return "choice"
    return "text"


def _with_false_spelt_out(questions: list[Question]) -> Iterator[Question]:
    """`F` is an option letter, unless the key also has `T`."""
    letters = [normalize(" ".join(each.answers)) if each.type == "choice" else "" for each in questions]
    has_true = "t" in letters
    for question, letter in zip(questions, letters, strict=True):
        yield replace(question, answers=("False",)) if has_true and letter == "f" else question


def _check_sections(path: str | Path, questions: list[Question]) -> None:
    for section, count in Counter(question.section for question in questions).items():
        if section and section.best > count:
            raise UsageError(
                f"{path}: section {section.name} counts {section.best} questions but has {count}"
            )
    for label, count in Counter(canonical_label(question.name) for question in questions).items():
        if count > 1:
            raise UsageError(f"{path}: two questions would be named {label}; renumber one")

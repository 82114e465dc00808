"""Finds a table's header, however its columns are spelt."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice

# How far down the header is looked for.
TITLE_ROWS = 30
# By a required column, the others that its table may have.
_OPTIONAL = {"question": ("prompt", "type", "section"), "roll": ("name", "first_name", "last_name", "email")}
_OTHER_NAMES = {
    "question": "question no|question number|q no|qno|q|questions|ప్రశ్న సంఖ్య|ప్రశ్న",
    "answer": "answers|correct answer|model answer|జవాబు|సమాధానం",
    "marks": "mark|max marks|maximum marks|మార్కులు",
    "mark": "marks|మార్కులు",
    "script": "student|roll no|roll number",
    "text": "answer|జవాబు",
    "prompt": "question text",
    "type": "question type",
    "section": "విభాగం",
    "roll": "roll no|roll number|rollno|hall ticket no|hall ticket number|ht no|reg no|registration number|"
    "admission no|admission number|student id|id number|idnumber|id|username|రోల్ నంబర్|రోల్ నంబరు|సంఖ్య|script",
    "name": "student name|name of the student|name of student|full name|student|విద్యార్థి పేరు|పేరు",
    "first_name": "firstname",
    "last_name": "lastname|surname",
    "email": "email address|e-mail",
}


def find_header(grid: Iterable[list[str]], required: Sequence[str]) -> tuple[int, int]:
    """How many of the required columns the best row has, and its index."""
    found = [len(set(required) & set(column_names(cells, required))) for cells in islice(grid, TITLE_ROWS)]
    return (max(found), found.index(max(found))) if found else (0, 0)


def column_names(cells: list[str], required: Sequence[str]) -> list[str]:
    """A column's other names count only where no column has its own."""
    names = [" ".join(re.sub(r"[_.:*#\u200b-\u200d]|\(s\)", " ", cell.casefold()).split()) for cell in cells]
    for column in (*required, *(other for each in required for other in _OPTIONAL.get(each, ()))):
        if column not in names:
            others = (column.replace("_", " "), *_OTHER_NAMES.get(column, "").split("|"))
            if other := next((name for name in others if name and name in names), None):
                names[names.index(other)] = column
    return [name.replace(" ", "_") for name in names]

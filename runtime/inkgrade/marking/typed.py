"""The table of typed answers."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path

from inkgrade.marking.key import Key
from inkgrade.marking.results import Answer
from inkgrade.tables import LOST_TEXT, RETYPE, SPREADSHEET_ERROR, read_table

_JOINERS = re.compile("[\u200b-\u200d]")


def read_typed(table: str | Path, key: Key) -> dict[str, dict[str, Answer]]:
    """Each script's answers, by the question's name in the key. Raises UsageError with the row."""
    scripts: dict[str, dict[str, Answer]] = {}
    spellings: dict[str, str] = {}
    for row in read_table(table, ("script", "question", "text")):
        if not any(row.cells.values()) or key.is_total(row):
            continue
        if not row["script"]:
            raise row.error("the script is empty")
        # Keyboards differ in how they spell the same Telugu name.
        seen_as = unicodedata.normalize("NFC", _JOINERS.sub("", row["script"]))
        answers = scripts.setdefault(spellings.setdefault(seen_as, row["script"]), {})
        name, answer = key.question_of(row).name, Answer(row["text"], doubt=_loss(row["text"]))
        if answers.get(name, answer) != answer:
            answer = Answer(f"{answers[name].text} {answer.text}".strip(), doubt="answered more than once")
        answers[name] = answer
    return scripts


def _loss(text: str) -> str:
    """A student may really have typed `???`, so it is a doubt and not a refusal."""
    if LOST_TEXT.search(text):
        return f"text may have been lost when the file was saved; {RETYPE}"
    if SPREADSHEET_ERROR.fullmatch(text):
        return "the spreadsheet took the answer for a formula; format the cell as text and type it again"
    return ""

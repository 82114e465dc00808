"""Answers in review that could be marked together."""

from __future__ import annotations

from rapidfuzz import fuzz, process

from inkgrade.station.store import marks
from inkgrade.station.store.database import Store

_SEARCHED, _LEAST_LIKENESS = 500, 75


def similar(store: Store, exam: int, row: marks.Row, limit: int) -> list[tuple[marks.Row, bool]]:
    """The likest first, each with whether its words are the very same. One letter can negate the rest."""
    question = row.mark.question
    same = marks.identical(store, row.script, question, limit)
    found = {each.script: (each, True) for each in same}
    if len(found) < limit and row.mark.text:
        sql = "SELECT script, text FROM marks WHERE exam = ? AND question = ? AND status = 'review' LIMIT ?"
        texts = {
            script: text
            for script, text in store.all(sql, exam, question, _SEARCHED)
            if script != row.script and script not in found
        }
        for _, _, script in process.extract(
            row.mark.text, texts, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS, limit=limit - len(found)
        ):
            found[script] = marks.get(store, script, question), False
    return list(found.values())

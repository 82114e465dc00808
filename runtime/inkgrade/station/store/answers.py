"""A script's answers, with what the key alone makes of them. They are worked out, so never durable."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np

from inkgrade.marking.learning.entry import Entry
from inkgrade.marking.results import Answer, Mark, Region
from inkgrade.station.store import marks, teacher
from inkgrade.station.store.database import Store

_PLAIN_FIELDS = [each.name for each in fields(Entry) if each.name not in ("scored", "meaning")]


def corrected(store: Store, script: int, page_ids: Sequence[int]) -> dict[str, Answer]:
    """The answers that a teacher retyped or moved. One on a page that has left the script is doubtful."""
    found = {}
    for row in store.all("SELECT * FROM corrections WHERE script = ?", script):
        outlines = marks.load_outlines(row["regions"])
        regions = tuple(Region(page_ids.index(o.page), o.polygon) for o in outlines if o.page in page_ids)
        doubt = row["doubt"] if len(regions) == len(outlines) else "its page is no longer in the script"
        found[row["question"]] = Answer(row["text"], row["confidence"], doubt, regions=regions)
    return found


def save(
    store: Store,
    exam: int,
    script: int,
    page_ids: Sequence[int],
    answers: Mapping[str, Answer],
    entries: Sequence[Entry],
) -> None:
    """Replaces the script's answers and its rows in the marks table, but for the teacher's marks."""
    answer_rows, mark_rows = [], []
    for entry in entries:
        name, answer = entry.scored.question, answers[entry.scored.question]
        outlines = marks.dump_outlines(marks.Outline(page_ids[r.page], r.polygon) for r in answer.regions)
        plain = {field: getattr(entry, field) for field in _PLAIN_FIELDS} | {"scored": vars(entry.scored)}
        meaning = None if entry.meaning is None else entry.meaning.astype("<f2").tobytes()
        packed = json.dumps(plain, ensure_ascii=False, default=np.generic.item)
        answer_rows.append((script, name, answer.text, float(answer.confidence), outlines, packed, meaning))
        mark_rows.append((exam, script, name, *marks.cells(entry.scored), entry.wording))
    with store.writing(durable=False):
        for table, rows in (("answers", answer_rows), ("marks", mark_rows)):
            store.run(f"DELETE FROM {table} WHERE script = ?", script)
            if rows:
                store.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        teacher.show(store, script)


def entries(store: Store, script: int) -> list[Entry]:
    """None for a script that was marked on another station."""
    found = []
    sql = "SELECT entry, meaning FROM answers WHERE script = ? AND entry != ''"
    for packed, meaning in store.all(sql, script):
        plain = json.loads(packed)
        plain["scored"] = Mark(**plain["scored"])
        found.append(Entry(**plain, meaning=None if meaning is None else np.frombuffer(meaning, "<f2")))
    return found

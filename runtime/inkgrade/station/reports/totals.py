"""A script's total, and all that keeps it from being final."""

from __future__ import annotations

from inkgrade.marking.results import MarkedScript
from inkgrade.station.store.scripts import Script, Student


def caveat(script: Script, marked: MarkedScript) -> str:
    """Empty when the total is whole."""
    if script.pending or not marked.marks:
        return "not marked yet"
    return f"{marked.pending} to review" if marked.pending else ""


def total_line(script: Script, marked: MarkedScript) -> str:
    total = f"{marked.total:g} / {marked.out_of:g}"
    return f"{total} so far; {doubt}" if (doubt := caveat(script, marked)) else total


def student_of(script: Script) -> Student:
    """Nobody, until a person or a booklet's code has confirmed who wrote it."""
    return script.student if script.student and script.confirmed else Student("")

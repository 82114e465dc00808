"""Sections in which only the best few questions count."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from inkgrade.marking.key import Key, canonical_label
from inkgrade.marking.results import Mark
from inkgrade.marking.sections import Section

_LEFT_OUT = "; not counted: "


def count_best(key: Key, marks: Iterable[Mark]) -> tuple[Mark, ...]:
    """The same marks, with those that the total leaves out saying so. Call it again when a mark changes."""
    by_name = {mark.question: mark for mark in marks}
    sections: dict[Section, dict[str, list[Mark]]] = {}
    for question in key.questions:
        if question.section and question.section.best and question.name in by_name:
            whole = _whole_question(question.name, question.section)
            sections.setdefault(question.section, {}).setdefault(whole, []).append(by_name[question.name])
    for section, wholes in sections.items():
        if len(wholes) <= section.best:  # The choice is among the parts of one question.
            wholes = {mark.question: [mark] for parts in wholes.values() for mark in parts}
        for rank, parts in enumerate(sorted(wholes.values(), key=_worth, reverse=True)):
            counted = rank < section.best
            note = "" if counted else f"{_LEFT_OUT}section {section.name} counts the best {section.best}"
            for mark in parts:
                reason = mark.reason.partition(_LEFT_OUT)[0] + note
                by_name[mark.question] = replace(mark, counted=counted, reason=reason)
    return tuple(by_name.values())


def _whole_question(name: str, section: Section) -> str:
    """3(a) and 3(b) count together, as question 3."""
    return canonical_label(name.removeprefix(f"{section.name}-")).partition(".")[0]


def _worth(parts: list[Mark]) -> tuple[float, float]:
    """Decided marks come first, so that the total so far is never less than what is certain."""
    return sum(mark.mark or 0.0 for mark in parts), sum(mark.suggested for mark in parts if mark.mark is None)

"""Takes the answers from a booklet's boxes, and tells whether the booklet was printed from this key."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from inkgrade.marking.choices import option_read
from inkgrade.marking.key import Key, Question
from inkgrade.marking.options import family_of
from inkgrade.marking.results import Answer, Region, strike_doubt, text_of
from inkgrade.marking.text import normalize
from inkgrade.reading.booklet.form import DAMAGED, Sheet
from inkgrade.reading.results import Line, PageReading

_Written = list[tuple[int, Line]]


def trait(question: Question, by_prompts: bool) -> int:
    """A number up to 15 that mostly differs between two papers' questions, or 0 if there is none to give.

    The prompt serves if the paper has prompts. A choice's answer never does: four bits would give it away.
    """
    hidden = not question.answers or _is_choice(question)
    text = normalize(question.prompt if by_prompts else "" if hidden else question.answers[0])
    return 1 + hashlib.sha256(text.encode()).digest()[0] % 15 if text else 0


def _is_choice(question: Question) -> bool:
    return question.type == "choice" or family_of(question.answers) is not None


def is_for(sheets: Iterable[Sheet], key: Key) -> bool:
    """A corrected key still fits: it takes most of the questions to differ for it to be another."""
    known: dict[str, bool] = {}
    alike: dict[str, bool] = {}
    for sheet in sheets:
        for box in sheet.boxes:
            known[box.label] = (question := key.find(box.label)) is not None
            if question and box.trait and (now := trait(question, sheet.by_prompts)):
                alike[box.label] = now == box.trait
    strangers, unlike = (sum(not fits for fits in found.values()) for found in (known, alike))
    return strangers <= len(known) / 4 and unlike <= max(1, len(alike) / 2)


def refusal(pages: Sequence[PageReading], key: Key) -> str:
    """Why these pages cannot be marked as one script against this key. Empty for ordinary paper."""
    sheets = [sheet for page in pages if (sheet := Sheet.parse(page.code))]
    if not is_for(sheets, key):
        return "this booklet was printed from another key"
    if len(copies := {sheet.roll or sheet.copy for sheet in sheets}) > 1:
        return f"it has pages of {len(copies)} students' booklets; let the station split it by QR code"
    return ""


def boxed_answers(pages: Sequence[PageReading], key: Key) -> dict[str, Answer]:
    """An answer for every question, in whatever order the pages are."""
    sheets = {at: sheet for at, page in enumerate(pages) if (sheet := Sheet.parse(page.code))}
    others = [page for at, page in enumerate(pages) if at not in sheets]
    everywhere = refusal(pages, key) or _script_doubt(list(sheets.values()), others, key)
    strays = {at: [line for line in pages[at].lines if line.box is None] for at in sheets}
    damaged = any(page.code == DAMAGED for page in others)
    absent = "the code on a page could not be read" if damaged else "the page with its box is missing"
    answers = {question.name: Answer("", 0.0, everywhere or absent) for question in key.questions}
    boxes: dict[Question, list[tuple[int, int]]] = {}
    for at, sheet in sheets.items():
        for index, box in enumerate(sheet.boxes):
            if question := key.find(box.label):
                boxes.setdefault(question, []).append((at, index))
    for question, places in boxes.items():
        written = [(at, line) for at, index in places for line in pages[at].lines if line.box == index]
        answer = _answer(question, written)
        beside = tuple(Region(at, line.polygon) for at, _ in places for line in strays[at])
        if beside:
            answer = replace(answer, doubt="there is writing outside the boxes on its page")
            answer = replace(answer, regions=answer.regions + beside)
        elif not written and any(strays.values()):
            answer = replace(answer, doubt="its box is empty, but there is writing outside the boxes")
        answers[question.name] = replace(answer, doubt=everywhere or answer.doubt)
    return answers


def _script_doubt(sheets: Sequence[Sheet], others: Sequence[PageReading], key: Key) -> str:
    if any(count > 1 for count in Counter(sheet.page for sheet in sheets).values()):
        return "a page of the booklet is there twice, so the script may be two students'"
    if any(page.text and page.code != DAMAGED for page in others):
        return "the script has writing on a sheet that is not the booklet's"
    labels = [box.label for sheet in sheets for box in sheet.boxes]
    whole = sheets and len(sheets) == sheets[0].pages
    if whole and len(labels) < len(key.questions) * 3 / 4:
        return "the booklet has no boxes for many of the key's questions"
    return ""


def _answer(question: Question, written: _Written) -> Answer:
    words = tuple(word for _, line in written for word in line.words)
    # From habit, students number an answer even in its own box. But `2. 5` may be a decimal.
    label = words[0].text.lstrip("(Q") if len(words) > 1 else ""
    if label == f"{question.name})" or (label == f"{question.name}." and not words[1].text[:1].isdigit()):
        words = words[1:]
    text, doubt = text_of(words), ""
    if struck := strike_doubt(words, any(line.crossed_out for _, line in written)):
        doubt = struck
    elif any(not line.words for _, line in written):
        doubt = "something in its box could not be read"
    elif not text and question.prompt and _is_choice(question):
        doubt = "its box is empty, but an option may be ticked in the printed question"
    if question.type == "choice" and text:
        text = option_read(question, words) or text
    sizes = [len(line.text) + 1e-6 for _, line in written]
    confidence = (
        float(np.average([line.confidence for _, line in written], weights=sizes)) if written else 1.0
    )
    return Answer(text, confidence, doubt, words, tuple(Region(at, line.polygon) for at, line in written))

"""Whose a script is. Only its QR code or a person confirms that: all else is a suggestion."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from rapidfuzz import fuzz

from inkgrade.errors import UsageError
from inkgrade.reading.booklet import form
from inkgrade.reading.booklet.locating import DamagedError, locate
from inkgrade.reading.turning import turn_image
from inkgrade.station.intake.examining import sheet_of
from inkgrade.station.store import NotFoundError, Store, pages, readings, scans, scripts
from inkgrade.station.store.scripts import Script, Student

# The share of an ordinary page, from its top, where a name is looked for.
HEADER_SHARE = 0.2
_LIKE, _LEAD = 80, 8
_HEADER_SCALE = 6


def enrol(store: Store, exam: int, roster: Iterable[Student], *, who: str = "") -> None:
    """The roster may come after the scripts."""
    with store.writing():
        scripts.enrol(store, exam, roster, who=who)
        if not store.value("SELECT finalised FROM exams WHERE id = ?", exam):
            for script in scripts.listed(store, exam):
                identify(store, script.id, who=who)


def identify(store: Store, script: int, *, who: str = "") -> None:
    """Confirms the student of the QR code, unless the roster lacks them or they have another script."""
    if not scripts.get(store, script).confirmed and (roll := coded_roll(store, script)):
        with suppress(UsageError):  # It is then listed for a person to settle.
            scripts.set_student(store, script, roll, who=who)


def coded_roll(store: Store, script: int) -> str:
    rolls = {sheet.roll for page in pages.of_script(store, script) if (sheet := sheet_of(page))}
    return rolls.pop() if len(rolls) == 1 else ""


def suggest(store: Store, script: Script, roster: Sequence[Student]) -> Student | None:
    """From the script's name, or from what was read at the top of its first page."""
    if script.student or not (own := pages.of_script(store, script.id)):
        return script.student
    header = ""
    if (reading := readings.latest(store, own[0])) and not reading.code:
        upright = reading.upright()
        top = [line.text for line in upright.lines if line.polygon[0][1] < HEADER_SHARE * upright.height]
        header = " ".join(top).casefold()
    # A short number in the header is more likely a question's, or the date.
    words = {word for word in re.findall(r"\w+", header) if len(word) > 2}
    words |= {script.name.casefold(), coded_roll(store, script.id).casefold()}

    def likeness(student: Student) -> float:
        name = student.name.casefold()
        if student.roll.casefold() in words or name == script.name.casefold():
            return 110
        return fuzz.partial_ratio(name, header) if 3 < len(name) <= len(header) else 0

    scores = np.array([*map(likeness, roster), 0, 0])
    second, best = np.sort(scores)[-2:]
    return roster[int(scores.argmax())] if best >= max(_LIKE, second + _LEAD) else None


def header_image(store: Store, script: int) -> np.ndarray:
    """The top of the first page, upright. Raises ScanError."""
    if not (own := pages.of_script(store, script)):
        raise NotFoundError("There is no such page")
    first = min(own, key=lambda page: sheet.page if (sheet := sheet_of(page)) else np.inf)
    grey = scans.image(store, first.scan, first.number).grey
    with suppress(DamagedError):
        if located := locate(grey):
            return located.straightened(grey, _HEADER_SCALE)[4 * _HEADER_SCALE : form.TOP * _HEADER_SCALE]
    upright = turn_image(grey, reading.turn if (reading := readings.latest(store, first)) else 0)
    return upright[: max(1, round(HEADER_SHARE * max(upright.shape)))]

"""What a person does with the pages that wait, and which scripts lack a page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from inkgrade.errors import UsageError
from inkgrade.reading.booklet.form import Sheet
from inkgrade.station.intake import students
from inkgrade.station.intake.examining import sheet_of
from inkgrade.station.store import Store, pages, scripts
from inkgrade.station.store.pages import StoredPage
from inkgrade.station.store.scripts import Script

TAKEN_OUT = "a person took it out"


def add_to(store: Store, chosen: Sequence[StoredPage], script: int, *, who: str = "") -> None:
    with store.writing():
        for page in chosen:
            pages.place(store, page.id, script, who=who)
        _drop_emptied(store, chosen, who)
        students.identify(store, script, who=who)


def make_scripts(store: Store, chosen: Sequence[StoredPage], each: int = 0, *, who: str = "") -> list[Script]:
    """One new script of all these pages, or one of each so many."""
    each = each or len(chosen)
    if each < 1 or len(chosen) % each:
        raise UsageError(f"{len(chosen)} pages do not divide into scripts of {each}")
    made = []
    with store.writing():
        for start in range(0, len(chosen), each):
            first, name, uid = chosen[start], PurePosixPath(chosen[start].source).stem, ""
            sheet = sheet_of(first)
            if sheet and sheet.copy and not scripts.with_uid(store, first.exam, f"booklet-{sheet.copy}"):
                name, uid = sheet.copy, f"booklet-{sheet.copy}"
            made.append(scripts.create(store, first.exam, name, uid=uid, who=who))
            add_to(store, chosen[start : start + each], made[-1].id, who=who)
    return made


def take_out(store: Store, chosen: Sequence[StoredPage], *, set_aside: bool, who: str = "") -> None:
    with store.writing():
        for page in chosen:
            pages.unplace(store, page.id, page.waiting or TAKEN_OUT, discard=set_aside, who=who)
        _drop_emptied(store, chosen, who)


def short_scripts(store: Store, exam: int) -> list[tuple[Script, list[int]]]:
    """Booklets with the numbers of their missing pages, and other scripts that may have lost one."""
    booklets: dict[int, list[Sheet]] = {}
    sql = "SELECT script, json_extract(details, '$.code') FROM pages WHERE exam = ? AND script IS NOT NULL"
    for script, code in store.all(sql, exam):
        if sheet := Sheet.parse(code or ""):
            booklets.setdefault(script, []).append(sheet)
    usual = store.value("SELECT usual_pages FROM exams WHERE id = ?", exam)
    short = []
    for each in scripts.listed(store, exam):
        if sheets := booklets.get(each.id):
            if missing := sorted(set(range(1, sheets[0].pages + 1)) - {sheet.page for sheet in sheets}):
                short.append((each, missing))
        elif each.incomplete or each.pages < usual:
            short.append((each, []))
    return short


def is_settled(store: Store, script: int | None) -> bool:
    """Whether the teacher has given it a mark."""
    return bool(store.one("SELECT 1 FROM teacher_marks WHERE script = ?", script))


def _drop_emptied(store: Store, moved: Sequence[StoredPage], who: str) -> None:
    """A script that has the teacher's marks stays, to take its pages back."""
    for script in {page.script for page in moved if page.script is not None}:
        if not is_settled(store, script) and not pages.of_script(store, script):
            scripts.remove(store, script, who=who)

"""Writes an exam to an exchange file."""

from __future__ import annotations

import json
import shutil
import zipfile
from dataclasses import fields
from pathlib import Path, PurePath

from inkgrade.atomic import drafting
from inkgrade.errors import UsageError
from inkgrade.station.exchange import contents
from inkgrade.station.store import Store, audit, exams, marks, pages, scans, scripts


def export_exam(store: Store, exam: int, path: Path, *, blank: bool = False, who: str = "") -> None:
    """A `blank` one has only the key and the roster. It replaces nothing but another exchange file."""
    try:
        if path.exists() and not _is_exchange_file(path):
            raise UsageError(f"{path} is not an exchange file, so it is not replaced; give another name")
        with store.snapshot(), drafting(path, private=True) as draft, zipfile.ZipFile(draft, "w") as archive:
            packed, key = _exam(store, exam, blank), exams.key_file(store, exam)
            archive.writestr(contents.EXAM, json.dumps(packed, default=vars, ensure_ascii=False))
            if key:
                archive.writestr(contents.KEY, key[1])
            for digest in sorted({page.scan for page in packed.pages}):
                with archive.open(contents.SCANS + digest, "w", force_zip64=True) as member:
                    shutil.copyfileobj(scans.open_file(store, digest), member)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    audit.record(store, exam, who, "export", scripts=len(packed.scripts))


def _is_exchange_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return contents.EXAM in archive.namelist()
    except zipfile.BadZipFile:
        return path.stat().st_size == 0


def _exam(store: Store, exam_id: int, blank: bool) -> contents.Exam:
    exam, key = exams.get(store, exam_id), exams.key_file(store, exam_id)
    loose = [*pages.queue(store, exam_id), *pages.queue(store, exam_id, discarded=True)]
    return contents.Exam(
        contents.FORMAT,
        exam.uid,
        contents.Options(*(getattr(exam, each.name) for each in fields(contents.Options))),
        exam.finalised and not blank,
        key[0] if key else None,
        [contents.Student(**vars(each)) for each in scripts.roster(store, exam_id)],
        [] if blank else [_script(store, each) for each in scripts.listed(store, exam_id)],
        [] if blank else list(map(_page, loose)),
    )


def _script(store: Store, script: scripts.Script) -> contents.Script:
    own = pages.of_script(store, script.id)
    places = {page.id: place for place, page in enumerate(own)}

    def outlines(stored: tuple[marks.Outline, ...]) -> list[contents.Outline]:
        return [
            contents.Outline(places[o.page], list(map(list, o.polygon))) for o in stored if o.page in places
        ]

    shown = [field.name for field in fields(contents.Result) if field.name != "outlines"]
    corrections = store.all("SELECT * FROM corrections WHERE script = ?", script.id)
    given = store.all("SELECT question, mark FROM teacher_marks WHERE script = ?", script.id)
    return contents.Script(
        script.uid,
        script.name,
        store.value("SELECT digest FROM scripts WHERE id = ?", script.id),
        script.student.roll if script.student else None,
        script.confirmed,
        script.incomplete,
        list(map(_page, own)),
        [
            contents.Result(
                **{name: getattr(row.mark, name) for name in shown}, outlines=outlines(row.outlines)
            )
            for row in marks.of_script(store, script.id)
        ],
        [contents.Given(*row) for row in given],
        [
            contents.Correction(
                question, text, sure, outlines(marks.load_outlines(regions)), doubt, bool(typed)
            )
            for _, question, text, sure, regions, doubt, typed in corrections
        ],
    )


def _page(page: pages.StoredPage) -> contents.Page:
    source, details = PurePath(page.source).name, json.dumps(page.details)
    return contents.Page(page.scan, page.number, source, page.waiting, page.discarded, details)

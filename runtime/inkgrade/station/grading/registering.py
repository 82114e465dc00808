"""Puts the scripts that `grade` is given into the store, each known by its name and its files' hashes."""

from __future__ import annotations

import hashlib
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from inkgrade.errors import ScanError
from inkgrade.marking.scripts import Script, printable
from inkgrade.station.store import Store, answers, audit, exams, pages, scans, scripts

WHO = "grade"
_OWN_EXAM = "grade.exam"


@dataclass(frozen=True)
class Registered:
    """`id` is None if none of its files is a scan. `errors` are for the files that were refused."""

    name: str
    id: int | None
    pages: int
    errors: tuple[ScanError, ...]


def find_exam(store: Store, name: str | None) -> exams.Exam:
    """The exam of that name or, without one, the folder's own. It is made if need be."""
    with store.writing():
        for exam in exams.listed(store):
            if exam.name == name or (name is None and exam.uid == store.setting(_OWN_EXAM)):
                return exams.require_open(store, exam.id)
        title = printable(store.folder.resolve().name.strip() or "Exam") if name is None else name
        exam = exams.create(store, title, who=WHO)
        if name is None:
            store.set_setting(_OWN_EXAM, exam.uid)
        return exam


def register(store: Store, exam: int, script: Script) -> Registered:
    found, errors = [], []
    for file, digest in zip(script.files, script.file_digests, strict=True):
        try:
            found.append((printable(str(file)), scans.add(store, file, digest)))
        except ScanError as error:
            errors.append(error)
    if not found:
        return Registered(script.name, None, 0, tuple(errors))
    # While a file cannot be opened, the rest must not be taken for the script that the teacher marked.
    digest = script.digest() or "part of " + "".join(each[:8] for each in script.file_digests)
    with store.writing(durable=False):
        own = script_id(store, exam, script.name, digest)
        if store.value("SELECT retired FROM scripts WHERE id = ?", own):
            _give_name(store, exam, own, script.name)
            if not pages.of_script(store, own):
                for source, scan in found:
                    for number in range(1, scan.pages + 1):
                        pages.add(store, exam, scan.hash, number, source, script=own)
    return Registered(script.name, own, sum(scan.pages for _, scan in found), tuple(errors))


def note_incomplete(store: Store, registered: Sequence[Registered]) -> None:
    """A script with a refused file, or fewer pages than most, may have lost answers."""
    usual = statistics.median_high([each.pages for each in registered if each.pages] or [0])
    with store.writing(durable=False):
        for each in registered:
            if each.id is not None:
                scripts.set_incomplete(store, each.id, bool(each.errors) or each.pages < usual)


def script_id(store: Store, exam: int, name: str, digest: str) -> int:
    """A new one is retired until `register` gives it pages, since a mark can come before its scan."""
    uid = hashlib.sha256(f"{digest}/{name}".encode()).hexdigest()[:32]
    return store.value("SELECT id FROM scripts WHERE exam = ? AND uid = ?", exam, uid) or store.insert(
        "scripts", exam=exam, uid=uid, name=name, created=audit.now(), digest=digest, retired=True
    )


def _give_name(store: Store, exam: int, script: int, name: str) -> None:
    """An earlier scan of that name retires with its teacher's marks. A script from the station is renamed."""
    if other := scripts.named(store, exam, name):
        if store.run("UPDATE scripts SET retired = 1 WHERE id = ? AND digest IS NOT NULL", other.id):
            answers.save(store, exam, other.id, (), {}, ())
        else:
            store.run(
                "UPDATE scripts SET name = ? WHERE id = ?", scripts.free_name(store, exam, name), other.id
            )
    store.run("UPDATE scripts SET retired = 0 WHERE id = ?", script)
    scripts.mark_again(store, script)
    audit.record(store, exam, WHO, "add script", script=script, name=name, replaces=other and other.id)

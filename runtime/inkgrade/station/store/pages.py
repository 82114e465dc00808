"""An exam's pages. Each is in one script, waits in the queue, or was discarded by a person."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from inkgrade.errors import UsageError
from inkgrade.station.store import audit, exams, scripts
from inkgrade.station.store.database import NotFoundError, Store


@dataclass(frozen=True)
class StoredPage:
    """Page `number`, from 1, of the scan with the hash `scan`. `waiting` says why it is in no script."""

    id: int
    exam: int
    scan: str
    number: int
    source: str
    script: int | None
    position: int
    waiting: str
    discarded: bool
    details: dict[str, Any]


def add(
    store: Store,
    exam: int,
    scan: str,
    number: int,
    source: str,
    *,
    script: int | None = None,
    position: int | None = None,
    waiting: str = "",
    details: Mapping[str, Any] | None = None,
) -> int:
    """Returns the page's id. Without a `script` it joins the queue. `details` is any JSON."""
    with store.writing():
        exams.require_open(store, exam)
        text = json.dumps(details or {})
        page = store.insert(
            "pages", exam=exam, scan=scan, number=number, source=source, waiting=waiting, details=text
        )
        if script is not None:
            _put(store, get(store, page), script, position)
        return page


def get(store: Store, page: int) -> StoredPage:
    for found in _where(store, "id = ?", page):
        return found
    raise NotFoundError("There is no such page")


def of_script(store: Store, script: int) -> list[StoredPage]:
    return _where(store, "script = ? ORDER BY position, id", script)


def of_scan(store: Store, exam: int, scan: str, number: int) -> list[StoredPage]:
    """Empty unless the exam has had this page of this file before."""
    return _where(store, "scan = ? AND number = ? AND +exam = ? ORDER BY id", scan, number, exam)


def queue(store: Store, exam: int, limit: int = -1, *, discarded: bool = False) -> list[StoredPage]:
    return _where(
        store, "script IS NULL AND exam = ? AND discarded = ? ORDER BY id LIMIT ?", exam, discarded, limit
    )


def place(store: Store, page: int, script: int, position: int | None = None, *, who: str = "") -> None:
    """Puts a page in a script: last, or before the one at `position`. Both scripts are marked again."""
    with store.writing():
        old = _taken_out(store, page, "", discarded=False)
        _put(store, old, script, position)
        audit.record(store, old.exam, who, "place page", page=page, script=script, was=old.script)


def unplace(store: Store, page: int, why: str, *, discard: bool = False, who: str = "") -> None:
    """Sends a page to the queue or, with `discard`, out of it. It can still be placed later."""
    with store.writing():
        old = _taken_out(store, page, why, discard)
        action = "discard page" if discard else "queue page"
        audit.record(store, old.exam, who, action, page=page, was=old.script, why=why)


def _taken_out(store: Store, page: int, why: str, discarded: bool) -> StoredPage:
    old = get(store, page)
    exams.require_open(store, old.exam)
    store.run("UPDATE pages SET script = NULL, waiting = ?, discarded = ? WHERE id = ?", why, discarded, page)
    if old.script is not None:
        scripts.mark_again(store, old.script)
    return old


def _put(store: Store, page: StoredPage, script: int, position: int | None) -> None:
    if scripts.get(store, script).exam != page.exam:
        raise UsageError("That script belongs to another exam")
    if position is None:
        position = store.value("SELECT coalesce(max(position) + 1, 0) FROM pages WHERE script = ?", script)
    elif store.one("SELECT 1 FROM pages WHERE script = ? AND position = ?", script, position):
        store.run(
            "UPDATE pages SET position = position + 1 WHERE script = ? AND position >= ?", script, position
        )
    store.run(
        "UPDATE pages SET script = ?, position = ?, waiting = '' WHERE id = ?", script, position, page.id
    )
    scripts.mark_again(store, script)


def _where(store: Store, condition: str, *values: Any) -> list[StoredPage]:
    rows: list[Any] = [dict(row) for row in store.all(f"SELECT * FROM pages WHERE {condition}", *values)]
    return [
        StoredPage(**row | {"discarded": bool(row["discarded"]), "details": json.loads(row["details"])})
        for row in rows
    ]

"""Who did what, and when."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from inkgrade.station.store.database import Store


@dataclass(frozen=True)
class Event:
    id: int
    at: str
    who: str
    action: str
    details: dict[str, Any]


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def record(store: Store, exam: int | None, who: str, action: str, /, **details: Any) -> int:
    """Call it in the transaction that makes the change. An exam's events are deleted with it."""
    text = json.dumps(details, ensure_ascii=False)
    return store.insert("audit", exam=exam, at=now(), who=who, action=action, details=text)


def trail(store: Store, exam: int | None, limit: int = 100, before: int = 2**62) -> list[Event]:
    """Newest first. `before` is an event's id, and an `exam` of None gives the station's own events."""
    rows = store.all(
        "SELECT id, at, who, action, details FROM audit WHERE exam IS ? AND id < ? ORDER BY id DESC LIMIT ?",
        exam,
        before,
        limit,
    )
    return [Event(id_, at, who, action, json.loads(details)) for id_, at, who, action, details in rows]

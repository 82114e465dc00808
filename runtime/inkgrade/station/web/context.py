"""What routes ask for as parameters: the store, and the exam or script that the address names."""

from __future__ import annotations

from typing import Annotated

from fastapi import Depends, Form, Path, Query, Request

from inkgrade.marking.key import Key
from inkgrade.station.store import NotFoundError, Store, exams, scripts

# SQLite's integers end here.
_LARGEST_ID = 2**63 - 1
LONGEST_NAME = 120
# Undo is for each person, and a program must not undo what was done on the screen.
API = "api"
Id = Annotated[int, Path(ge=0, le=_LARGEST_ID)]
PageNumber = Annotated[int, Query(ge=1, le=10**9)]
Text = Annotated[str, Form()]
Tick = Annotated[bool, Form()]


async def _store(request: Request) -> Store:
    return request.app.state.store


TheStore = Annotated[Store, Depends(_store)]


async def _who(request: Request) -> str:
    return API if request.url.path.startswith("/api/") else "teacher"


# For the audit trail, in a teacher's route that the screens and the API share.
Who = Annotated[str, Depends(_who)]


def _exam(store: TheStore, exam_id: Id) -> exams.Exam:
    return exams.get(store, exam_id)


TheExam = Annotated[exams.Exam, Depends(_exam)]


def script_of(store: Store, exam: exams.Exam, script_id: int) -> scripts.Script:
    if not 0 <= script_id <= _LARGEST_ID or (script := scripts.get(store, script_id)).exam != exam.id:
        raise NotFoundError("There is no such script")
    return script


def _script(store: TheStore, exam: TheExam, script_id: Id) -> scripts.Script:
    return script_of(store, exam, script_id)


def _key(store: TheStore, exam: TheExam) -> Key:
    if (key := exams.key(store, exam.id)) is None:
        raise NotFoundError("This exam has no key yet. Add one first.")
    return key


TheScript = Annotated[scripts.Script, Depends(_script)]
TheKey = Annotated[Key, Depends(_key)]

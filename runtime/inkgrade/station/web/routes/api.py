"""The JSON API. See docs/api.md."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from inkgrade.marking.key import Question
from inkgrade.marking.results import Mark, Status
from inkgrade.station.intake import batches
from inkgrade.station.store import exams, marks, scripts, spot_checks, teacher
from inkgrade.station.web.context import API, LONGEST_NAME, TheExam, TheKey, TheScript, TheStore
from inkgrade.station.web.guards import STAFF, TEACHER, address_of
from inkgrade.station.web.logins import LIFETIME
from inkgrade.station.web.routes import exchange, results
from inkgrade.station.web.routes.intake import TheSplit
from inkgrade.station.web.routes.key import set_uploaded_key
from inkgrade.station.web.routes.scripts import marked
from inkgrade.station.web.uploads import saved

router = APIRouter(prefix="/api")
# It only tells OpenAPI. The gate has already read the token.
_BEARER = Depends(HTTPBearer(auto_error=False))
staff = APIRouter(prefix="/exams", tags=["teacher or operator"], dependencies=[_BEARER, STAFF])
teachers = APIRouter(prefix="/exams", tags=["teacher"], dependencies=[_BEARER, TEACHER])
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


class Credentials(BaseModel):
    role: Literal["teacher", "operator"] = "teacher"
    password: str


class Token(BaseModel):
    token: str
    expires_in: int = LIFETIME


class Settings(BaseModel, extra="forbid"):
    name: Annotated[str, Field(max_length=LONGEST_NAME)] | None = None
    practice: bool | None = None
    anonymous: bool | None = None
    released: bool | None = None


class Exam(BaseModel):
    id: int
    name: str
    practice: bool
    anonymous: bool
    released: bool
    finalised: bool
    progress: exams.Progress


class Result(BaseModel):
    """`total` is of the decided marks only, and is final when `to_review` is 0 and it is not `pending`."""

    script: scripts.Script
    total: float
    out_of: float
    to_review: int
    marks: list[Mark]


class Marking(BaseModel, extra="forbid"):
    """A `mark` of null holds the answers in review."""

    question: str
    scripts: Annotated[list[Annotated[int, Field(ge=0, le=10**15)]], Field(min_length=1, max_length=1000)]
    mark: float | None


class Transcript(BaseModel, extra="forbid"):
    question: str
    text: str


class Move(BaseModel, extra="forbid"):
    question: str
    to: str
    swap: bool = False


@router.post("/token", tags=["access"])
def get_token(request: Request, given: Credentials) -> Token:
    """Send it as `Authorization: Bearer TOKEN`."""
    request.app.state.logins.check_password(given.role, given.password, address_of(request))
    return Token(token=request.app.state.logins.issue(given.role))


@staff.get("")
def list_exams(store: TheStore) -> list[Exam]:
    return [get_exam(store, each) for each in exams.listed(store)]


@staff.get("/{exam_id}")
def get_exam(store: TheStore, exam: TheExam) -> Exam:
    return Exam(**asdict(exams.get(store, exam.id)), progress=exams.progress(store, exam.id))


@staff.post("/{exam_id}/scans")
def add_scans(store: TheStore, exam: TheExam, split: TheSplit, files: list[UploadFile]) -> batches.Receipt:
    """They are read and marked in the background. The same files again change nothing."""
    with saved(store, files) as incoming:
        return batches.take_in(store, exam.id, batches.in_order(incoming), split, who=API)


@teachers.post("", status_code=201)
def create_exam(store: TheStore, given: Settings) -> Exam:
    return get_exam(store, exams.create(store, who=API, **{"name": ""} | given.model_dump(exclude_none=True)))


@teachers.patch("/{exam_id}")
def change_exam(store: TheStore, exam: TheExam, given: Settings) -> Exam:
    return get_exam(store, exams.update(store, exam.id, who=API, **given.model_dump(exclude_none=True)))


@teachers.delete("/{exam_id}", status_code=204, response_model=None)
def delete_exam(store: TheStore, exam: TheExam) -> None:
    exams.delete(store, exam.id, who=API)


@teachers.get("/{exam_id}/key")
def get_key(key: TheKey) -> list[Question]:
    return list(key.questions)


@teachers.put("/{exam_id}/key", status_code=204, response_model=None)
def set_key(store: TheStore, exam: TheExam, file: UploadFile) -> None:
    """A CSV or XLSX. Every script is marked again, and a teacher's marks stand."""
    set_uploaded_key(store, exam, file, API)


@teachers.get("/{exam_id}/scripts")
def list_results(store: TheStore, exam: TheExam, limit: Limit = 100, offset: Offset = 0) -> list[Result]:
    return [get_result(store, each) for each in scripts.listed(store, exam.id, limit, offset)]


@teachers.get("/{exam_id}/scripts/{script_id}")
def get_result(store: TheStore, script: TheScript) -> Result:
    own = marked(store, script)
    return Result(
        script=script, total=own.total, out_of=own.out_of, to_review=own.pending, marks=[*own.marks]
    )


@teachers.get("/{exam_id}/answers")
def list_answers(
    store: TheStore,
    exam: TheExam,
    question: str,
    status: Status = "review",
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[marks.Row]:
    """One question's answers. Those in review come in the order that teaches most."""
    return marks.of_question(store, exam.id, question, status, limit, offset)


@teachers.post("/{exam_id}/marks", status_code=204, response_model=None)
def set_marks(store: TheStore, exam: TheExam, given: Marking) -> None:
    teacher.set_marks(store, exam.id, given.question, given.scripts, given.mark, who=API)


@teachers.post("/{exam_id}/scripts/{script_id}/transcript", status_code=204, response_model=None)
def correct_transcript(store: TheStore, script: TheScript, given: Transcript) -> None:
    teacher.correct(store, script.exam, script.id, given.question, given.text, who=API)


@teachers.post("/{exam_id}/scripts/{script_id}/move", status_code=204, response_model=None)
def move_answer(store: TheStore, script: TheScript, given: Move) -> None:
    teacher.move(store, script.exam, script.id, given.question, given.to, swap=given.swap, who=API)


@teachers.post("/{exam_id}/undo")
def undo(store: TheStore, exam: TheExam) -> list[tuple[int, str]]:
    """Takes back the API's latest change, and lists its scripts and questions."""
    return teacher.undo(store, exam.id, who=API)


@teachers.post("/{exam_id}/finalise")
def finalise(store: TheStore, exam: TheExam, unchecked: bool = False) -> Exam:
    """Refused with no scripts, or while anything is in review. `unchecked` waives the spot check."""
    spot_checks.finalise(store, exam.id, unchecked=unchecked, who=API)
    return get_exam(store, exam)


@teachers.post("/{exam_id}/reopen")
def reopen(store: TheStore, exam: TheExam) -> Exam:
    exams.reopen(store, exam.id, who=API)
    return get_exam(store, exam)


teachers.get("/{exam_id}/downloads/{name}")(results.download)
teachers.get("/{exam_id}/scripts/{script_id}/annotated.pdf")(results.annotated)
teachers.get("/{exam_id}/exchange")(exchange.export_file)
teachers.post("/import")(exchange.import_file)
router.include_router(staff)
router.include_router(teachers)

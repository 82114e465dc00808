"""The exchange file: an uncompressed ZIP of `exam.json`, `key` and `scans/HASH`. Nothing in it is trusted."""

from __future__ import annotations

import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from inkgrade.errors import UsageError
from inkgrade.marking.results import Status, is_possible_mark

FORMAT = 1
EXAM, KEY, SCANS = "exam.json", "key", "scans/"
_MOST_BYTES = {EXAM: 512 << 20, KEY: 20 << 20}
_LONGEST_TEXT = 200_000
_LARGEST_NUMBER = 1_000_000
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


@dataclass(frozen=True)
class Page:
    scan: str
    number: int
    source: str
    waiting: str
    discarded: bool
    details: str


@dataclass(frozen=True)
class Outline:
    """`page` counts from 0 through the script's pages."""

    page: int
    polygon: list[list[int]]


@dataclass(frozen=True)
class Result:
    question: str
    mark: float | None
    suggested: float
    max_marks: float
    status: Status
    confidence: float
    text: str
    reason: str
    outlines: list[Outline]


@dataclass(frozen=True)
class Given:
    question: str
    mark: float | None


@dataclass(frozen=True)
class Correction:
    question: str
    text: str
    confidence: float
    outlines: list[Outline]
    doubt: str
    typed: bool


@dataclass(frozen=True)
class Script:
    uid: str
    name: str
    digest: str | None
    roll: str | None
    confirmed: bool
    incomplete: bool
    pages: list[Page]
    results: list[Result]
    given: list[Given]
    corrections: list[Correction]


@dataclass(frozen=True)
class Student:
    roll: str
    name: str
    email: str


@dataclass(frozen=True)
class Options:
    name: str
    practice: bool
    anonymous: bool
    released: bool
    scorer: Literal["points", "cosine"]
    caution: float
    blind: bool


@dataclass(frozen=True)
class Exam:
    """`key` is the name of the key's file, and `loose` the pages that are in no script."""

    format: int
    uid: str
    options: Options
    finalised: bool
    key: str | None
    students: list[Student]
    scripts: list[Script]
    loose: list[Page]

    @property
    def pages(self) -> list[Page]:
        return [*self.loose, *(page for script in self.scripts for page in script.pages)]


def read_exam(archive: zipfile.ZipFile, size: int) -> Exam:
    """`size` is the file's. Raises ValueError with the fault, or UsageError for a later format."""
    members = archive.infolist()
    # Stored members that fit in the file cannot unpack to more than it holds.
    if sum(each.file_size for each in members) > size or any(
        each.compress_type != zipfile.ZIP_STORED or each.flag_bits & 1 for each in members
    ):
        raise ValueError("it has been compressed or encrypted")
    for each in members:
        if not re.fullmatch(rf"{EXAM}|{KEY}|{SCANS}[0-9a-f]{{64}}", each.filename):
            raise ValueError(f"it holds {each.filename[:80]!r}")
        if each.file_size > _MOST_BYTES.get(each.filename, size):
            raise ValueError(f"its {each.filename} is too large")
    plain = json.loads(archive.read(EXAM))
    if isinstance(plain, dict) and isinstance(plain.get("format"), int) and plain["format"] > FORMAT:
        raise UsageError(
            f"It is of format {plain['format']}, and this release reads {FORMAT}. Upgrade Inkgrade."
        )
    exam: Exam = _typed(plain, Exam, "exam")
    if not re.fullmatch(r"[0-9a-f]{32}", exam.uid):
        raise ValueError("the exam has no identity")
    _require_distinct([script.uid for script in exam.scripts], "script")
    for page in exam.pages:
        if not isinstance(details := json.loads(page.details), dict):
            raise ValueError("a page's details are malformed")
        for name, value in details.items():
            _typed(value, bool if isinstance(value, bool) and name != "code" else str, "details")
    for script in exam.scripts:
        _check_script(script)
    return exam


def _check_script(script: Script) -> None:
    for rows in (script.results, script.given, script.corrections):
        _require_distinct([row.question for row in rows], "question")
    for result in script.results:
        possible = result.mark is None or is_possible_mark(result.mark, result.max_marks)
        if not possible or (result.mark is None) != (result.status == "review"):
            raise ValueError(f"{script.name!r} has an impossible mark")
    if any(not 0 <= each.confidence <= 1 for each in script.corrections):
        raise ValueError(f"{script.name!r} has an impossible confidence")
    outlined: list[Result | Correction] = [*script.results, *script.corrections]
    for outline in (outline for row in outlined for outline in row.outlines):
        if not 0 <= outline.page < len(script.pages) or {len(point) for point in outline.polygon} != {2}:
            raise ValueError(f"{script.name!r} has an answer outside its pages")


def _require_distinct(names: list[str], what: str) -> None:
    if any(count > 1 for count in Counter(names).values()):
        raise ValueError(f"a {what} is there twice")


def _typed(value: Any, kind: Any, name: str) -> Any:
    """JSON as the type that the dataclasses above declare."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _typed(value, parts[0], name)
    if origin is list and isinstance(value, list):
        return [_typed(each, parts[0], name) for each in value]
    if is_dataclass(kind) and isinstance(value, dict) and value.keys() == _hints(kind).keys():
        fields = {field: _typed(value[field], hint, field) for field, hint in _hints(kind).items()}
        return kind(**fields)  # type: ignore[operator]
    if origin is Literal and value in parts:
        return value
    if kind is str and isinstance(value, str) and len(value.encode()) <= _LONGEST_TEXT:
        return value
    if kind is bool and isinstance(value, bool):
        return value
    if kind in (int, float) and type(value) in (int, kind) and abs(value) <= _LARGEST_NUMBER:
        return kind(value)
    raise ValueError(f"its '{name}' is malformed")

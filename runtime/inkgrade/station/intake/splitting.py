"""Sorts a batch's pages into scripts. Whatever is in doubt waits for a person, with the reason."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

from inkgrade.errors import UsageError
from inkgrade.marking.booklets import is_for
from inkgrade.pages.limits import MAX_PAGES
from inkgrade.station.intake import students
from inkgrade.station.intake.examining import sheet_of
from inkgrade.station.store import Store, exams, pages, scripts
from inkgrade.station.store.pages import StoredPage

WAYS = ("file", "pages", "folder", "qr")

DUPLICATE = "the same page came before"
SAME_CODE = "another page has the same QR code"
OTHER_KEY = "it is from a booklet for another key"
NO_CODE = "it has no QR code that can be read"
UNREADABLE = "it cannot be read"
MISCOUNTED = "the pages do not divide into whole scripts, so one is missing or extra"
OUT_OF_ORDER = "it is from a photocopied booklet, and the pages are not in order"
NO_FOLDER = "it is in no student's folder"
AMONG_BOOKLETS = "it came among several students' booklets"
EMPTY = "it is empty"

_Group = tuple[str, list[StoredPage]]


@dataclass(frozen=True)
class Split:
    """A script is a file, so many pages, a folder or a booklet. A numbered booklet always stays whole.

    Batches with the same `origin` share their folders, so that a late file joins its folder's script.
    """

    by: str = "file"
    pages_each: int = 1
    origin: str = ""

    def __post_init__(self) -> None:
        if self.by not in WAYS:
            raise UsageError(f"A batch splits by one of {', '.join(WAYS)}, not by '{self.by}'")
        if not 1 <= self.pages_each <= MAX_PAGES:
            raise UsageError(f"A script has from 1 to {MAX_PAGES:,} pages")


class Sorter:
    """Use it inside a transaction. `lost` names the batch's files that were refused."""

    def __init__(self, store: Store, exam: int, split: Split, who: str, lost: Collection[str] = ()) -> None:
        self._store, self._exam, self._split, self._who, self._lost = store, exam, split, who, lost

    def sort(self, batch: Sequence[StoredPage]) -> None:
        repeated = {page.id for page in batch if self._came_before(page)}
        self._hold([page for page in batch if page.id in repeated], DUPLICATE)
        fresh = [page for page in batch if page.id not in repeated]
        foreign = self._foreign(fresh)
        self._hold([page for page in fresh if page.id in foreign], OTHER_KEY)
        self._join_booklets([page for page in fresh if _copy(page) and page.id not in foreign])
        gaps = {page.source for page in batch if page.id in repeated | foreign} | set(self._lost)
        gaps = {self._home(source) for source in gaps}
        for name, group in self._groups([page for page in fresh if page.id not in foreign]):
            self._join(name, group, whole=self._split.by == "qr" or self._home(group[0].source) not in gaps)

    def _came_before(self, page: StoredPage) -> bool:
        sql = (
            "SELECT 1 FROM pages own JOIN pages other USING (exam, details)"
            " WHERE own.id = ? AND other.id < own.id AND NOT other.discarded"
        )
        return "pixels" in page.details and bool(self._store.one(sql, page.id))

    def _foreign(self, batch: Sequence[StoredPage]) -> set[int]:
        key = exams.key(self._store, self._exam)
        booklets: dict[object, list[StoredPage]] = {}
        for page in batch:
            if sheet := sheet_of(page):
                booklets.setdefault(sheet.copy or sheet, []).append(page)
        foreign = [
            own for own in booklets.values() if key and not is_for(filter(None, map(sheet_of, own)), key)
        ]
        return {page.id for own in foreign for page in own}

    def _join_booklets(self, batch: Sequence[StoredPage]) -> None:
        """Of two different pages with one code, either may be another student's, so neither is chosen."""
        arrivals = Counter(page.details["code"] for page in batch)
        for page in batch:
            sheet, script = sheet_of(page), self._script(f"booklet-{_copy(page)}")
            there = [sheet_of(each) for each in pages.of_script(self._store, script.id)] if script else []
            if sheet is None or arrivals[page.details["code"]] > 1 or sheet in there:
                self._hold([page], SAME_CODE)
                continue
            script = script or self._create(sheet.copy, f"booklet-{sheet.copy}")
            pages.place(self._store, page.id, script.id, sheet.page - 1, who=self._who)
            students.identify(self._store, script.id, who=self._who)

    def _groups(self, batch: list[StoredPage]) -> Iterator[_Group]:
        if self._split.by == "qr":
            yield from self._photocopies([page for page in batch if not _copy(page)])
        elif self._split.by == "pages":
            yield from self._counted(batch)
        else:
            homes: dict[str, list[StoredPage]] = {}
            for page in batch:
                homes.setdefault(self._home(page.source), []).append(page)
            above = {str(parent) for home in homes for parent in PurePosixPath(home).parents} | {"."}
            for home, group in homes.items():
                if self._split.by == "file":
                    for _, own in groupby(group, lambda page: page.scan):
                        yield PurePosixPath(home).stem, list(own)
                elif home in above:
                    self._hold([page for page in group if not _copy(page)], NO_FOLDER)
                else:
                    yield PurePosixPath(home).name, group

    def _counted(self, batch: list[StoredPage]) -> Iterator[_Group]:
        """One slip would shift every later script, and nothing says where it was: the whole run waits."""
        each, sizes = self._split.pages_each, Counter(page.source for page in batch)
        for file, found in groupby(batch, lambda page: page.source if sizes[page.source] > 1 else ""):
            run = list(found)
            if len(run) % each or (self._lost and not file and each > 1):
                self._hold([page for page in run if not _copy(page)], MISCOUNTED)
                continue
            for start in range(0, len(run), each):
                stem = PurePosixPath(run[start].source).stem
                yield f"{stem}-{start // each + 1}" if file else stem, run[start : start + each]

    def _photocopies(self, batch: list[StoredPage]) -> Iterator[_Group]:
        """A master's pages name no student, so only their order says whose they are."""
        self._hold([page for page in batch if not sheet_of(page)], NO_CODE)
        coded = [(page, sheet) for page in batch if (sheet := sheet_of(page))]
        if not coded:
            return
        each, numbers = coded[0][1].pages, [sheet.page for _, sheet in coded]
        if list(range(1, each + 1)) * (len(coded) // each) != (
            sorted(numbers) if len(coded) == each else numbers
        ):
            self._hold([page for page, _ in coded], OUT_OF_ORDER)
            return
        for start in range(0, len(coded), each):
            stem = PurePosixPath(coded[start][0].source).stem
            yield f"{stem}-{start // each + 1}", [page for page, _ in coded[start : start + each]]

    def _join(self, name: str, group: list[StoredPage], whole: bool) -> None:
        copies, rest = {_copy(page) for page in group} - {""}, [page for page in group if not _copy(page)]
        if copies:
            script = self._script(f"booklet-{min(copies)}")
            if len(copies) > 1 or script is None:
                return self._hold(rest, AMONG_BOOKLETS)
        elif all(page.details.get("empty") for page in rest):
            return self._hold(rest, EMPTY)
        elif max(Counter(sheet.page for page in rest if (sheet := sheet_of(page))).values(), default=0) > 1:
            for part in self._photocopies(rest):
                self._join(*part, whole)
            return None
        else:
            place = f"{self._split.origin}/{self._home(group[0].source)}".encode()
            shared = self._split.origin and self._split.by == "folder"
            uid = f"folder-{hashlib.sha256(place).hexdigest()[:24]}" if shared else ""
            script = self._script(uid) or self._create(name, uid)
        for page in rest:
            if "error" in page.details:
                self._hold([page], UNREADABLE)
                whole = False
            else:
                pages.place(self._store, page.id, script.id, who=self._who)
        if not whole:
            scripts.set_incomplete(self._store, script.id, True)
        return students.identify(self._store, script.id, who=self._who)

    def _home(self, source: str) -> str:
        return str(PurePosixPath(source).parent) if self._split.by == "folder" else source

    def _script(self, uid: str) -> scripts.Script | None:
        return scripts.with_uid(self._store, self._exam, uid)

    def _create(self, name: str, uid: str) -> scripts.Script:
        return scripts.create(self._store, self._exam, name, uid=uid, who=self._who)

    def _hold(self, held: Iterable[StoredPage], why: str) -> None:
        """Empty backs among booklets are set aside, where they can still be seen and placed."""
        for page in held:
            aside = why in (NO_CODE, AMONG_BOOKLETS) and bool(page.details.get("empty"))
            reason = EMPTY if aside else UNREADABLE if "error" in page.details else why
            pages.unplace(self._store, page.id, reason, discard=aside, who=self._who)


def _copy(page: StoredPage) -> str:
    return sheet.copy if (sheet := sheet_of(page)) else ""

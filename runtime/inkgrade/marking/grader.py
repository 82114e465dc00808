"""Marks scanned or typed scripts against a key."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from inkgrade.errors import ScanError
from inkgrade.marking.assigning import assign
from inkgrade.marking.booklets import refusal
from inkgrade.marking.counting import count_best
from inkgrade.marking.key import Key
from inkgrade.marking.learning import Learner
from inkgrade.marking.results import Answer, MarkedScript
from inkgrade.marking.scorer import METHODS, Scorer
from inkgrade.marking.scripts import Script, find_scripts
from inkgrade.marking.teacher import named_as, read_marked
from inkgrade.marking.typed import read_typed
from inkgrade.pages import count_pages
from inkgrade.reading import Reader

_ANSWERS_AT_ONCE = 512
_ABSENT = Answer("", 0.0, "no answer was given for marking")


class Grader:
    """`Grader(key).grade(paths)` yields each script's marks. A bad key raises UsageError at once.

    `marked` is a table of a teacher's marks, and `reader` one to use in place of its own. With `marked`,
    every script is read before the first is yielded, since each may teach about the others. `learner` holds
    the scripts of the latest `grade` or `score`: it takes further marks and gives the review queue.
    """

    def __init__(
        self,
        key: str | Path | Key,
        models: str | Path | None = None,
        backend: str = "auto",
        *,
        marked: str | Path | None = None,
        reader: Reader | None = None,
        scorer: str = METHODS[0],
        caution: float = 1.0,
        blind: bool = False,
    ) -> None:
        self.key = key if isinstance(key, Key) else Key.read(key)
        self._marked = {} if marked is None else read_marked(marked, self.key)
        self._blind = blind
        self._models, self._backend = models, backend
        self._reader = reader
        self.scorer = Scorer(models, backend, method=scorer, caution=caution)
        self._begin(())

    @property
    def reader(self) -> Reader:
        if self._reader is None:
            self._reader = Reader(self._models, self._backend)
        return self._reader

    def grade(
        self, paths: str | Path | Iterable[str | Path], *, script_per_folder: bool = False
    ) -> Iterator[MarkedScript]:
        """A file that cannot be read is reported in its script's `errors`, and the rest are marked."""
        given = [paths] if isinstance(paths, str | Path) else paths
        return self.grade_scripts(find_scripts(given, script_per_folder))

    def grade_scripts(self, scripts: Sequence[Script]) -> Iterator[MarkedScript]:
        return self._learnt(self._read(scripts, self._begin(script.name for script in scripts)))

    def score(self, table: str | Path) -> Iterator[MarkedScript]:
        """Marks typed answers: a table with the columns `script`, `question` and `text`."""
        scripts = read_typed(table, self.key)
        self._begin(scripts)
        return self._learnt(self._add_all(scripts.items()))

    def mark(self, script: str, answers: Mapping[str, Answer]) -> MarkedScript:
        """Marks one script's answers, given by the question's name in the key, beside those marked so far."""
        result = self.add(script, answers)
        return self.revised(result) if self.learner.taught else result

    def add(self, script: str, answers: Mapping[str, Answer]) -> MarkedScript:
        """Marks one script by the key alone, and gives it to the learner."""
        return next(self._add_all([(script, answers)]))

    def revised(self, result: MarkedScript) -> MarkedScript:
        """The script after all that the learner has been taught by now."""
        return replace(result, marks=count_best(self.key, self.learner.marks(result.script)))

    def close(self) -> None:
        for part in (self._reader, self.scorer):
            if part is not None:
                part.close()
        self._reader = None

    def __enter__(self) -> Grader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, scripts: Iterable[str]) -> set[str]:
        """Starts a new exam, and returns the scripts that the teacher has marked."""
        self.learner = Learner(self.key, caution=self.scorer.caution, blind=self._blind)
        marked = named_as(self._marked, scripts)
        for (script, question), mark in marked.items():
            self.learner.teach(script, question, mark)
        return {script for script, _ in marked}

    def _read(self, scripts: Sequence[Script], taught: set[str]) -> Iterator[MarkedScript]:
        usual = statistics.median_high([count for count in map(_page_count, scripts) if count] or [0])
        readings = self.reader.read_many(file for script in scripts for file in script.files)
        for script in scripts:
            results = [result for _, result in islice(readings, len(script.files))]
            errors = tuple(result for result in results if isinstance(result, ScanError))
            pages = [page for result in results if not isinstance(result, ScanError) for page in result]
            if cause := refusal(pages, self.key):
                errors, pages = (*errors, ScanError(f"{script.files[0]}: {cause}")), []
            if pages or script.name in taught:
                answers = assign(pages, self.key, incomplete=bool(errors) or len(pages) < usual)
                yield replace(self.add(script.name, answers), errors=errors)
            else:
                yield MarkedScript(script.name, (), errors)

    def _add_all(self, scripts: Iterable[tuple[str, Mapping[str, Answer]]]) -> Iterator[MarkedScript]:
        questions, waiting = self.key.questions, iter(scripts)
        while batch := list(islice(waiting, _ANSWERS_AT_ONCE // len(questions) + 1)):
            pairs = [(each, answers.get(each.name, _ABSENT)) for _, answers in batch for each in questions]
            scored = iter(self.scorer.score(pairs))
            for script, answers in batch:
                own = list(islice(scored, len(questions)))
                self.learner.add(script, answers, own)
                yield MarkedScript(script, count_best(self.key, (each.mark for each in own)))

    def _learnt(self, results: Iterator[MarkedScript]) -> Iterator[MarkedScript]:
        yield from map(self.revised, list(results)) if self.learner.taught else results


def _page_count(script: Script) -> int:
    count = 0
    for file in script.files:
        with suppress(ScanError):  # Reading the file reports it.
            count += count_pages(file)
    return count

"""One question's answers, the teacher's marks for them, and what follows from those alone."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from inkgrade.marking.key import Question
from inkgrade.marking.learning.entry import Entry, shuffled
from inkgrade.marking.learning.identical import Precedent
from inkgrade.marking.learning.likeness import Likeness, trigrams
from inkgrade.marking.learning.regression import Fit, trend_terms

# Ordering is quadratic, so it is done in full for this many distinct answers, the commonest first.
_ORDERED_AT_ONCE = 96


class Answers:
    """The distinct answers to one question, in an order that does not depend on the scripts'."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries
        groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries.values():
            if entry.wording:
                groups[entry.wording].append(entry)
        self.wordings = sorted(groups, key=shuffled)
        self.index = {wording: index for index, wording in enumerate(self.wordings)}
        self.copies = np.array([len(groups[wording]) for wording in self.wordings])
        self.shares = np.array([statistics.fmean(e.share for e in groups[w]) for w in self.wordings])
        self._firsts = [
            min(groups[wording], key=lambda entry: entry.scored.text) for wording in self.wordings
        ]
        # Each wording's example is the script on which a mark for it would say most.
        examples: dict[str, str] = {}
        self.others: list[str] = []
        for script in sorted(
            entries, key=lambda s: (entries[s].scored.mark is not None, not entries[s].clear, s)
        ):
            wording = entries[script].wording
            if not wording or examples.setdefault(wording, script) != script:
                self.others.append(script)
        self.examples = [examples[wording] for wording in self.wordings]
        self.undecided = [entries[script].scored.mark is None for script in self.examples]

    @cached_property
    def likeness(self) -> Likeness:
        meanings = [
            entry.meaning for entry in self._firsts if entry.meaning is not None and entry.meaning.any()
        ]
        complete = len(meanings) == len(self.wordings)
        return Likeness(
            list(map(trigrams, self.wordings)), np.array(meanings, np.float32) if complete else None
        )

    @cached_property
    def terms(self) -> np.ndarray:
        lengths, cosines = np.array([(len(entry.wording), entry.cosine) for entry in self._firsts]).T
        return trend_terms(self.shares, lengths, cosines, self.copies.sum() / len(self.entries))


class Lessons:
    """`shares` are the teacher's for the distinct answers `marked`, and `missed` for those not found."""

    def __init__(
        self, question: Question, answers: Answers, given: dict[str, float], standing: Mapping[str, float]
    ) -> None:
        self.question, self.answers = question, answers
        self.count = len(given)
        self.whole_marks = sum(mark % 1 == 0 for mark in given.values())
        self.missed: list[float] = []
        self._unseen: list[float] = []
        groups: dict[int, list[tuple[Entry, float]]] = defaultdict(list)
        standings = []
        for script, mark in sorted(given.items()):
            entry = answers.entries.get(script)
            if entry and entry.wording:
                groups[index := answers.index[entry.wording]].append((entry, mark))
                if script in standing:
                    standings.append((index, standing[script]))
            elif entry is None or question.type == "manual":
                self._unseen.append(mark / question.marks)
            elif entry.scored.status == "review":
                self.missed.append(mark / question.marks)
        self.marked = sorted(groups)
        # The standing of each marked script that has one, and where its answer is in `marked`.
        self.standings = np.array([value for _, value in standings])
        self.standing_at = np.searchsorted(self.marked, [index for index, _ in standings])
        self.precedents = {index: Precedent.of(groups[index]) for index in self.marked}
        self.shares = np.array([self.precedents[index].mean / question.marks for index in self.marked])
        seen = [*self.shares, *self._unseen]
        self.usual_share = statistics.fmean(seen) if seen else None

    @cached_property
    def fit(self) -> Fit | None:
        """Choices and numbers are right or wrong: one that looks like another teaches nothing about it."""
        answers = self.answers
        if self.question.type != "text" or not answers.wordings:
            return None
        return Fit(answers.likeness, answers.shares, answers.terms, self.marked, self.shares, self._unseen)

    @cached_property
    def priorities(self) -> np.ndarray:
        """For each distinct answer, the variance, in marks, that marking it would remove from the class."""
        answers = self.answers
        gains = answers.copies * 0.001
        waiting = [
            index for index in np.argsort(-answers.copies, kind="stable").tolist() if answers.undecided[index]
        ]
        waiting = [index for index in waiting if index not in self.precedents]
        if self.fit and (first := waiting[:_ORDERED_AT_ONCE]):
            scale = answers.copies[waiting].sum() / answers.copies[first].sum()
            gains[first] += self.fit.lessons(first, answers.copies[first] * scale)
        return gains * self.question.marks**2

"""An accepted answer, as the points that it makes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, groupby, pairwise

from inkgrade.marking.language.likeness import LIKELY, likeness
from inkgrade.marking.language.parsing import Parser, Sentence, Term
from inkgrade.marking.language.words import Word
from inkgrade.marking.points import Point

# Prompts that a right answer can meet with things that the key does not list.
_OPEN = re.compile(
    r"\b(?:any|examples?|uses|ways|(?:dis)?advantages?|applications?|reasons|benefits|methods|challenges|explain"
    r"|describe|discuss|why|how(?! m))\b|ఏవైనా|ఉదాహరణ|ఉపయోగా|మార్గా|లాభా|నష్టా|కారణా|చర్యలు|వివరి|ఎందుకు|లక్షణా|ధర్మా",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"how (?:many|much)|year|ఎన్ని|ఎంత|ఉష్ణోగ్రత|సంవత్సర|temperature", re.IGNORECASE)
_DESCRIBING = 0.3
_WORDS_KEPT = 4096

Links = tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class KeyPoint:
    """Indices of the key's terms: those that an answer must have, and all those of the point's phrase."""

    needed: tuple[int, ...]
    context: tuple[int, ...]
    anchors: tuple[int, ...]
    """Those of `context` that no other point has."""
    label: str
    worth: float
    """Its share of the marks."""
    number: int
    """The wordings of one point share a number."""


class Expected:
    """Words that the prompt already has are `given`: they earn nothing, and an answer can leave them out.

    `listed` are the teacher's own points, which then take the place of those in `text`.
    """

    def __init__(
        self, parser: Parser, text: str, prompt: str, marks: float, listed: Sequence[Point] = ()
    ) -> None:
        self.text, self.parser = text, parser
        wordings = [(number, each) for number, point in enumerate(listed) for each in point.wordings]
        parts = parser.parse_parts([each for _, each in wordings] or [text])
        self.sentences = [sentence for part in parts for sentence in part]
        self.terms = terms_of(self.sentences)
        asked = parser.parse(prompt)
        self.prompt = [term.word for term in terms_of(asked)]
        self.links = lru_cache(_WORDS_KEPT)(self._links)
        self.in_prompt = lru_cache(_WORDS_KEPT)(self._in_prompt)
        self._pairs = [
            (index, parser.compound(first.word.text + second.word.text))
            for index, (first, second) in enumerate(zip(self.terms, self.terms[1:], strict=False))
            if second.place == first.place + 1 and first.word.number is None is second.word.number
        ]
        self.given = [self.in_prompt(term.word) for term in self.terms]
        # `Which is denser, ice or water?` holds every word of its answer.
        self.all_given = all(self.given)
        if self.all_given:
            self.given = [False] * len(self.terms)
        self.is_open = bool(_OPEN.search(prompt))
        self.offers_choice = any(sentence.alternatives for sentence in self.sentences)
        self.is_listed = bool(listed)
        if listed:
            ends = accumulate((len(terms_of(part)) for part in parts), initial=0)
            self.points = [
                self._point(self._fresh(span) or span, span, label, listed[number].marks / marks, number)
                for (number, label), (start, end) in zip(wordings, pairwise(ends), strict=True)
                if (span := list(range(start, end)))
            ]
        else:
            self.points = self._points(marks, _how_many(asked))
        self._set_anchors()
        self.weights = self._weights(bool(_QUANTITY.search(prompt)))
        self.is_ordered = self._follows_prompt(terms_of(asked))

    def _links(self, word: Word) -> Links:
        """The terms that a written word bears on, each with its `likeness`."""
        found = {
            index: grade for index, term in enumerate(self.terms) if (grade := likeness(term.word, word))
        }
        if len(word.sound) > 5 and word.number is None:
            for index, pair in self._pairs:
                if pair.sound[:2] == word.sound[:2] and found.get(index, 0) < LIKELY <= likeness(pair, word):
                    found[index] = found[index + 1] = LIKELY
        return tuple(found.items())

    def _in_prompt(self, word: Word) -> bool:
        return any(likeness(asked, word) >= LIKELY for asked in self.prompt)

    def _fresh(self, indices: list[int]) -> list[int]:
        return [index for index in indices if not self.given[index]]

    def _contrast(self, phrase: list[int]) -> list[int]:
        """The `rises` of `demand falls, supply rises` counts, though the prompt has `the price rises`."""
        fresh = [term.word for term, given in zip(self.terms, self.given, strict=True) if not given]
        return [
            index for index in phrase if any(self.terms[index].word.opposite & word.same for word in fresh)
        ]

    def _weights(self, asks_quantity: bool) -> list[float]:
        """What only describes the answer counts less: a number's unit, and the noun after అనే (called)."""
        weights = [term.word.weight for term in self.terms]
        words = [word.text for sentence in self.sentences for word in sentence.words]
        counted = {term.phrase for term in self.terms if term.word.number is not None}
        for index, term in enumerate(self.terms):
            describes = "అనే" in words[term.place - 1 : term.place] or term.word.text.endswith("లోని")
            if describes or (asks_quantity and term.word.number is None and term.phrase in counted):
                weights[index] *= _DESCRIBING
        return weights

    def _follows_prompt(self, asked: list[Term]) -> bool:
        """Each point answers its own part of the prompt, so a bare list of answers must keep their order."""
        parts = [
            {
                term.phrase
                for term in asked
                for i in point.anchors
                if likeness(term.word, self.terms[i].word) >= LIKELY
            }
            for point in self.points
        ]
        return all(parts) and len(set().union(*parts)) >= len(parts) > 1

    def _point(
        self, needed: list[int], context: list[int], label: str, worth: float, number: int
    ) -> KeyPoint:
        return KeyPoint(tuple(needed), tuple(context), (), label, worth, number)

    def _points(self, marks: float, wanted: int) -> list[KeyPoint]:
        """Each phrase is a point. Where the prompt says `Name two` of the key's five, each is worth half."""
        phrases = [list(each) for _, each in groupby(range(len(self.terms)), lambda i: self.terms[i].phrase)]
        parts = [
            (needed, phrase)
            for phrase in phrases
            if (needed := self._fresh(phrase) or self._contrast(phrase))
        ]
        if len(parts) == 1 and marks >= 2:
            parts = [(needed, parts[0][1]) for needed in self._facts(*parts[0])]
        enough = min(wanted or len(parts), len(parts))
        return [
            self._point(needed, phrase, self._label(needed), 1 / enough, number)
            for number, (needed, phrase) in enumerate(parts)
        ]

    def _label(self, needed: list[int]) -> str:
        words = [word for sentence in self.sentences for word in sentence.words]
        return " ".join(
            word.text for word in words[self.terms[needed[0]].place : self.terms[needed[-1]].place + 1]
        )

    def _set_anchors(self) -> None:
        homes: dict[str, set[int]] = {}
        for point in self.points:
            for index in point.context:
                homes.setdefault(self.terms[index].word.stems[0], set()).add(point.number)
        for place, point in enumerate(self.points):
            anchors = tuple(i for i in point.context if len(homes[self.terms[i].word.stems[0]]) == 1)
            # A word that every point repeats, such as `reactions`, does not tell whether this one was made.
            needed = tuple(index for index in point.needed if index in anchors) or point.needed
            self.points[place] = replace(point, needed=needed, anchors=anchors)

    def _facts(self, needed: list[int], phrase: list[int]) -> list[list[int]]:
        """`Shah Jahan built the Taj Mahal in Agra` has two, on each side of the prompt's words."""
        runs = [list(run) for given, run in groupby(phrase, self.given.__getitem__) if not given]
        runs = [run for run in runs if not all(self.terms[index].word.finite for index in run)]
        return runs if len(runs) == 2 and max(map(len, runs)) <= 3 else [needed]


def terms_of(sentences: Sequence[Sentence]) -> list[Term]:
    return [term for sentence in sentences for term in sentence.terms]


def _how_many(prompt: Sequence[Sentence]) -> int:
    """The count in an instruction such as `Name two metals` or `రెండు లోహాలు రాయండి`, or 0."""
    last = prompt[-1] if prompt else Sentence()
    counts = [
        term.word.number
        for term in last.terms
        if term.word.number and term.word.text.isalpha() | term.word.telugu
    ]
    instructs = last.asks and last.words[-1].text != "?"
    compares = any(word.text in ("between", "compare", "మధ్య") for word in last.words)
    return int(counts[0]) if len(counts) == 1 and instructs and not compares else 0

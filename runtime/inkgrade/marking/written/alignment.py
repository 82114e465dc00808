"""Which words of an answer stand for which words of the key."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from inkgrade.marking.language.likeness import LIKELY, OPPOSITE, RIVAL, likeness
from inkgrade.marking.language.parsing import Sentence, Term
from inkgrade.marking.written.expected import Expected, terms_of

# A sentence repeats the prompt when they share this much of their words.
_COPIED = 0.65
_MOST_PIECES = 3
# Each rival is weighed against the whole answer, so without a limit a page of figures would take its square.
_MOST_RIVALS = 20


class Alignment:
    """`sentences` are the answer's without any that copy the question, and `terms` are theirs.

    For each term of the key, `matches` holds the answer's terms that say it, `grades` the best likeness
    among them, and `rivals` the terms that rule it out. `extra` is in neither the key nor the prompt.
    """

    def __init__(self, expected: Expected, sentences: Sequence[Sentence]) -> None:
        self.expected, self.all_sentences = expected, sentences
        self.sentences = [each for each in sentences if not self._copies_question(each)]
        self.copied = len(self.sentences) < len(sentences)
        self.terms = terms_of(self.sentences)
        self.matches: list[list[Term]] = [[] for _ in expected.terms]
        self.rivals: list[list[tuple[Term, float]]] = [[] for _ in expected.terms]
        self.grades = [0.0] * len(expected.terms)
        self.sources: dict[int, list[int]] = {}
        """By the place of an answer's term, the key's terms that it matches."""
        for term in self.terms:
            for index, grade in expected.links(term.word):
                self._link(index, term, grade)
        self._join_pieces()
        self.extra = [
            term
            for term in self.terms
            if term.place not in self.sources and not expected.in_prompt(term.word)
        ]
        self.extra_places = {term.place for term in self.extra}

    @cached_property
    def phrases(self) -> list[set[int]]:
        """For each term of the key, the answer's phrases that have it."""
        return [{term.phrase for term in terms} for terms in self.matches]

    def opposed(self, index: int) -> list[Term]:
        return [term for term, grade in self.rivals[index] if grade == OPPOSITE]

    def _link(self, index: int, term: Term, grade: float) -> None:
        self.grades[index] = max(self.grades[index], grade)
        if grade >= LIKELY:
            self.matches[index].append(term)
            self.sources.setdefault(term.place, []).append(index)
        elif grade <= RIVAL and len(self.rivals[index]) < _MOST_RIVALS:
            self.rivals[index].append((term, grade))

    def _join_pieces(self) -> None:
        """A long word is often written, or read, with spaces in it."""
        missing: dict[str, list[int]] = {}
        for index, term in enumerate(self.expected.terms):
            if not self.matches[index] and len(term.word.sound) > 5:
                missing.setdefault(term.word.sound[:2], []).append(index)
        for start, first in enumerate(self.terms if missing else ()):
            for index in missing.get(first.word.sound[:2], ()):
                for count in range(2, _MOST_PIECES + 1):
                    pieces = self.terms[start : start + count]
                    if self.matches[index] or pieces[-1].place != first.place + count - 1:
                        break
                    whole = self.expected.parser.compound("".join(each.word.text for each in pieces))
                    if (grade := likeness(self.expected.terms[index].word, whole)) >= LIKELY:
                        for piece in pieces:
                            self._link(index, piece, grade)

    def _copies_question(self, sentence: Sentence) -> bool:
        expected = self.expected
        if any(each.asks for each in expected.sentences) or not sentence.terms:
            return False
        if not expected.prompt:
            if not sentence.asks or sentence.words[-1].text == "?":
                return sentence.asks
            # With no question mark to end the question, the answer may follow in the same sentence.
            links = [
                {i for i, grade in expected.links(term.word) if grade >= LIKELY} for term in sentence.terms
            ]
            return links.count(set()) <= 2 and len(set().union(*links)) < len(expected.terms)
        fresh = [term.word for term in sentence.terms if not expected.in_prompt(term.word)]
        if any(grade >= LIKELY for word in fresh for _, grade in expected.links(word)):
            return False
        whole = not fresh and len(sentence.terms) >= _COPIED * len(expected.prompt)
        asks = sentence.asks or (whole and any(word.use == "question" for word in sentence.words))
        return asks and len(sentence.terms) - len(fresh) >= _COPIED * len(sentence.terms)

"""Finds the key's words in the recognizer's probabilities, so that what is scored is what was written."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, process

from inkgrade.bundle import Bundle
from inkgrade.marking.contest import Classes, Expected, Outcome, Writing
from inkgrade.marking.key import Question
from inkgrade.marking.key_words import PUNCTUATION, SHORT, STOPS, KeyWords, as_letters, core
from inkgrade.marking.results import Answer, weighted_mean
from inkgrade.marking.rivals import NEGATIONS, rivals_of
from inkgrade.marking.text import bare, normalize, tokens
from inkgrade.marking.verdict import SURE_TO_AWARD, Verdict
from inkgrade.reading.decoding import Decoder
from inkgrade.reading.evidence import Frames, Spelling
from inkgrade.reading.results import Word

# Misread spaces cut a word into this many pieces at most.
_MOST_PIECES = 4
# A long answer's words meet only those of the key that share this percentage of their letters; more if the
# spaces differ too.
_ALIKE, _ALIKE_RESPACED = 55, 70
# In a long answer, a word that was read this surely as the key's needs no contest.
_PLAINLY_READ = 0.97
# A word that holds this percentage of another may be a form of it.
_CONTAINS = 70
# Two words that share this percentage of their letters may be forms of one stem.
_SAME_STEM = 50
_SURE_OF_WORD, _SURE_OF_SENTENCE = 0.95, 0.9
_SURELY_FAR = 0.9
_LEGIBLE = 0.3
# Above this share of the marks, other words than the key's may be a synonym.
_UNRELATED = 0.5
_WORDS_KEPT = 4096


@dataclass(frozen=True)
class Spotted:
    """`answer` has the key's spelling for the words found, and `sure` is the chance that all is right.

    `whole`: it is an accepted answer, word for word. `absent`: the probability that a short answer holds no
    word of a short key. `near_miss`: a word of a short key which it resembles but was not found to be.
    `other_form`: one that is spelt much like a word of it, but is clearly not that word.
    """

    answer: Answer
    sure: float = 1.0
    whole: bool = False
    absent: float = 0.0
    near_miss: str = ""
    other_form: str = ""

    def settle(self, verdict: Verdict) -> Verdict:
        """The scorer's verdict on `answer`, with what the probabilities add to it."""
        if self.whole:
            needs = _SURE_OF_WORD if len(self.answer.text.split()) <= SHORT else _SURE_OF_SENTENCE
            return Verdict(1.0, "matches the key", needs, self.sure)
        if self.absent > 0.5 and verdict.share < _UNRELATED and not verdict.mark:
            return Verdict(0.0, "not the answer in the key", SURE_TO_AWARD, self.absent)
        if doubtful := self.near_miss or (self.other_form if verdict.mark != 0 else ""):
            return replace(verdict, reason=f"close to '{doubtful}', but may be another word", needs=None)
        reading = self.answer.confidence if verdict.reading is None else verdict.reading
        return replace(verdict, reading=reading * self.sure)


@dataclass(frozen=True)
class _Spot:
    start: int
    end: int
    expected: Expected
    outcome: Outcome


class Spotter:
    def __init__(self, models: str | Path | None = None) -> None:
        self._models = models
        self._keys: dict[Question, KeyWords] = {}
        self._negation_like = lru_cache(_WORDS_KEPT)(self._nearest_negation)

    @cached_property
    def _decoder(self) -> Decoder:
        """Opened on first use: typed answers never need it."""
        return Decoder.of(Bundle.open(self._models).model("recognizer"))

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self._decoder.rules.alphabet, PUNCTUATION, fold_case=True)

    @cached_property
    def _negations(self) -> list[Classes]:
        return [self._classes(word) for word in NEGATIONS]

    def spot(self, question: Question, answer: Answer) -> Spotted:
        """An answer that has no probabilities from this bundle's recognizer comes back as it is."""
        words = [word for word in answer.words if word.text]
        if not words or not all(
            word.evidence and word.evidence.alphabet == self._decoder.rules.alphabet for word in words
        ):
            return Spotted(answer)
        if question not in self._keys:
            self._keys[question] = KeyWords(question, self.spelling, self._decoder)
        key = self._keys[question]
        short = key.short and len(words) <= SHORT * 2
        spots = list(self._candidates(words, key, short))
        chosen = _without_overlaps(spots)
        found = [spot for spot in chosen if spot.outcome.probability > 0.5]
        taken = {at for spot in found for at in range(spot.start, spot.end)}
        others = [word for at, word in enumerate(words) if at not in taken]

        sure = math.prod(1 - _doubt(spot, words, key.weight) for spot in chosen)
        sure *= math.prod(1 - self._negation(word) for word in others)
        if any(_ending_follows(spot, words, key) for spot in found if spot.end not in taken):
            sure /= 2
        respelt = _respell(words, found, key)
        confidence = weighted_mean((word.confidence, len(word.text)) for word in respelt)
        text = " ".join(word.text for word in respelt)
        answer = replace(answer, text=text, confidence=confidence, words=tuple(respelt))

        unspotted = [word for word in others if core(bare(word.text))]
        if len(unspotted) <= len(found) and _plain(text) in map(_plain, question.answers):
            # Formulae and symbols had no contest, so they count as surely as they were read.
            symbols = [
                word for word in unspotted if not core(word.text).isalpha() or len(core(word.text)) < 2
            ]
            return Spotted(answer, sure * math.prod(word.confidence for word in symbols), whole=True)
        if not key.short:
            return Spotted(answer, sure)
        seen = {word for spot in found for word in spot.expected.words}
        near = (spot.expected for spot in chosen if spot.outcome.far < _SURELY_FAR)
        unseen = (each.words for each in near if not each.is_number and not seen.issuperset(each.words))
        near_miss = " ".join(next(unseen, ()))
        absent = (
            min((spot.outcome.far for spot in spots), default=0.0)
            if short and self._unlike(answer, key)
            else 0.0
        )
        missing = [each for each in key.expected if len(each.words) == 1 and each.words[0] not in seen]
        written = [self._classes(word.text) for word in words]
        forms = (each for each in missing if any(fuzz.ratio(each.classes, w) >= _SAME_STEM for w in written))
        other_form = next((each.words[0] for each in forms if not each.is_number), "")
        return Spotted(answer, sure, absent=absent, near_miss=near_miss, other_form=other_form)

    def _candidates(self, words: Sequence[Word], key: KeyWords, short: bool) -> Iterator[_Spot]:
        """Each word of a short answer meets each of a short key: a zero rests on finding nothing."""
        spelt = [as_letters(self._classes(word.text)) for word in words]
        spans = [
            (start, end)
            for start in range(len(words))
            for end in range(start + 1, min(start + _MOST_PIECES, len(words)) + 1)
            if spelt[start] and spelt[end - 1]
        ]
        read = ["".join(spelt[start:end]) for start, end in spans]
        writings: dict[int, Writing] = {}
        settled: set[int] = set()
        sizes = np.array([end - start for start, end in spans], int)
        for span, index in _plausible_pairs(read, sizes, key, short):
            (start, end), expected = spans[span], key.expected[index]
            run = words[start:end]
            respaced = len(run) != len(expected.words)
            if (respaced and settled.issuperset(range(start, end))) or not _may_be(run, expected):
                continue
            clear = read[span] == key.spelt[index] and run[0].confidence >= _PLAINLY_READ
            if clear and not key.short and not expected.is_number:
                outcome = Outcome(1.0)
            else:
                if span not in writings:
                    writings[span] = self.writing(run)
                outcome = writings[span].contest(expected)
            if outcome.probability >= _SURE_OF_WORD:
                settled.update(range(start, end))
            yield _Spot(start, end, expected, outcome)

    def _negation(self, word: Word) -> float:
        """The probability that a word which was read as something else is a negation."""
        if not (negation := self._negation_like(word.text)):
            return 0.0
        return 1 / (1 + math.exp(min(self.writing([word]).shortfall(negation), 50)))

    def _nearest_negation(self, text: str) -> Classes:
        classes = self._classes(text)
        best = process.extractOne(classes, self._negations, scorer=fuzz.ratio, score_cutoff=50)
        return best[0] if classes and best and best[0] != classes else ()

    def _unlike(self, answer: Answer, key: KeyWords) -> bool:
        """A scrawl, another language or a compound of the key's word may be right without matching it."""
        text = normalize(answer.text)
        telugu = 2 * sum("ఀ" <= letter <= "ౣ" for letter in text) > len(text)
        same_script = any(word.isascii() != telugu for word in key.as_typed)
        written = self._classes(text)
        # Where the recognizer skips subscripts, the word's likelihood is nil although its spelling is near.
        alike = any(
            fuzz.partial_ratio(each.classes, written) >= _CONTAINS
            or fuzz.ratio(each.classes, written) >= _ALIKE
            for each in key.expected
        )
        return key.only_words and same_script and answer.confidence >= _LEGIBLE and not alike

    def writing(self, words: Sequence[Word]) -> Writing:
        packed = b"".join(word.evidence.frames for word in words if word.evidence)
        read = [classes for word in words if (classes := self._classes(word.text))]
        return Writing(Frames(packed, self.spelling), read, self._decoder)

    def _classes(self, text: str) -> Classes:
        return self.spelling.classes(text) or ()


def _plausible_pairs(
    read: list[str], sizes: np.ndarray, key: KeyWords, short: bool
) -> Iterator[tuple[int, int]]:
    """Places in `read`, which spells runs of `sizes` words, and in the key.

    Word against word comes first, since what it settles need not be tried with other spaces.
    """
    alike = process.cdist(read, key.spelt, scorer=fuzz.ratio, dtype=np.uint8)
    runs, places = np.nonzero(alike >= (0 if short else _ALIKE))
    alike, ours, theirs = alike[runs, places], sizes[runs], key.sizes[places]
    gap = np.abs(np.array([len(each) for each in read], int)[runs] - key.lengths[places])
    near = (
        (gap <= 3) & ((theirs == 1) | (alike >= _ALIKE)) if short else (gap <= 1) & (alike >= _ALIKE_RESPACED)
    )
    kept = np.flatnonzero(np.where(ours == theirs, ours == 1, near))
    kept = kept[np.argsort((ours + theirs)[kept], kind="stable")]
    return zip(runs[kept].tolist(), places[kept].tolist(), strict=True)


def _plain(text: str) -> list[str]:
    """Specks and bullets are read as punctuation, which matters only among numbers and symbols."""
    found = tokens(text)
    kept = [token for token in found if token not in PUNCTUATION]
    return kept if all(len(token) > 1 and not token[-1].isdigit() for token in kept) else found


def _may_be(run: Sequence[Word], expected: Expected) -> bool:
    if expected.is_number:
        # Punctuation counts for nothing in the contest, but 1.5 and -15 are not 15.
        text = run[0].text.rstrip(STOPS)
        return len(run) == len(expected.words) == 1 and text.isalnum() and text.isascii()
    # However faintly it was read, a negation is never swallowed by the word beside it.
    negations = (core(word.text) for word in run if core(word.text) in NEGATIONS)
    return len(run) == 1 or all(negation in "".join(expected.words) for negation in negations)


def _without_overlaps(spots: list[_Spot]) -> list[_Spot]:
    """The likeliest first; among sure ones, that which explains the most writing."""

    def rank(spot: _Spot) -> tuple[float, ...]:
        probability = spot.outcome.probability
        return -min(probability, _SURE_OF_WORD), spot.start - spot.end, -probability, spot.outcome.far

    chosen = []
    taken: set[int] = set()
    for spot in sorted(spots, key=rank):
        if taken.isdisjoint(range(spot.start, spot.end)):
            taken.update(range(spot.start, spot.end))
            chosen.append(spot)
    return chosen


def _doubt(spot: _Spot, words: Sequence[Word], weight: float) -> float:
    """One word of many matters less, unless its rival says the opposite."""
    outcome, read = spot.outcome, core(" ".join(word.text for word in words[spot.start : spot.end]))
    if outcome.probability > 0.5 or read == " ".join(spot.expected.words):
        return (1 - outcome.probability) * (1.0 if outcome.reversal else weight)
    if outcome.reversal not in ("", read) and outcome.far < 0.5:
        return 0.5  # The scorer may take the garbled opposite for the word itself.
    return outcome.probability * (1.0 if outcome.reversal else weight)


def _ending_follows(spot: _Spot, words: Sequence[Word], key: KeyWords) -> bool:
    """Telugu is written with gaps inside words, so the next piece may be this word's suffix."""
    last = spot.expected.words[-1]
    if spot.end == len(words) or last.isascii():
        return False
    piece = core(words[spot.end].text)
    reverses = rivals_of(last).get(last + piece)
    return piece not in NEGATIONS and reverses is not None and (reverses or key.short)


def _respell(words: Sequence[Word], found: list[_Spot], key: KeyWords) -> list[Word]:
    respelt = list(words)
    for spot in sorted(found, key=lambda spot: -spot.start):
        first, last = words[spot.start], words[spot.end - 1]
        text = " ".join(key.as_typed[word] for word in spot.expected.words)
        text += last.text[len(last.text.rstrip(STOPS)) :]
        respelt[spot.start : spot.end] = [Word(text, 1.0, first.left, last.right)]
    return respelt

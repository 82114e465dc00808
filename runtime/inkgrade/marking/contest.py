"""Weighs an expected word against its rivals, in the recognizer's probabilities."""

from __future__ import annotations

import itertools
import math
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Levenshtein

from inkgrade.marking.rivals import rivals_of
from inkgrade.reading.decoding import Decoder
from inkgrade.reading.evidence import Frames, Spelling

Classes = tuple[int, ...]


@dataclass(frozen=True)
class Weights:
    """The log odds of one rival against the expected word are a weighted sum. See docs/spotting.md."""

    likelihood: float = 0.5  # below 1, since the recognizer is surer than it should be
    language: float = 0.2
    edits: float = -1.0
    generated: float = 3.0
    other_ending: float = 0.5
    longer: float = 0.5  # the recognizer drops strokes more often than it invents them
    constant: float = -1.8

    @cached_property
    def vector(self) -> np.ndarray:
        return np.array(astuple(self))


WEIGHTS = Weights()
# Little but the strokes tells a word from its opposite, or one number from another: likelihood and constant.
_OPPOSITE = 0.8, -1.5
# No rival counts as rarer than this: the language model knows few names and terms, such as `ethanal`.
_RAREST = -25.0
# Past this shortfall a letter, in nats, writing is likelier another word altogether; and how fast that grows.
_FAR, _STEEPNESS = 3.0, 2.5
# Past either of these, the word has lost without its rivals being tried.
_BEYOND_DOUBT, _HOPELESS = 0.99, 45.0
# A rival this many nats behind the word changes nothing.
_NEGLIGIBLE = 16.0


class Expected:
    """A word, or a few run together. `prior` is its chance of being any one written word."""

    def __init__(self, words: tuple[str, ...], spelling: Spelling, prior: float = 0.5) -> None:
        self.prior = prior
        self.words = words
        self.classes = tuple(spelling.classes("".join(words)) or ())
        self.parts = [spelling.classes(word) or [] for word in words]
        self.is_number = any(word.isdecimal() for word in words)
        self._spelling = spelling

    @cached_property
    def rivals(self) -> dict[Classes, str]:
        """Each generated rival, with its text if it reverses the sense."""
        rivals = {}
        for at, word in enumerate(self.words):
            for rival, reverses in rivals_of(word).items():
                text = " ".join([*self.words[:at], rival, *self.words[at + 1 :]])
                if classes := self._spelling.classes(text):
                    rivals[tuple(classes)] = text if reverses else ""
        return rivals


@dataclass(frozen=True)
class Outcome:
    """`far` is the probability that the writing is nothing like the word, not even a near miss.

    `reversal` is the strongest rival, if it reverses the word's sense.
    """

    probability: float
    far: float = 0.0
    reversal: str = ""


class Writing:
    """A run of written words, which `words` spell."""

    def __init__(self, frames: Frames, words: list[Classes], decoder: Decoder) -> None:
        self._frames, self._words, self._decoder = frames, words, decoder
        self._read: Classes = sum(words, ())

    def shortfall(self, classes: Classes) -> float:
        """How much worse than the transcript a text fits, in nats."""
        read, other = self._frames.of_classes([self._read, classes]).tolist()
        return read - other if other > -math.inf else math.inf

    def contest(self, expected: Expected) -> Outcome:
        shortfall = self.shortfall(expected.classes)
        each_letter = shortfall / len(expected.classes)
        far = 1 / (1 + math.exp(min(_STEEPNESS * (_FAR - each_letter), 50)))
        if far > _BEYOND_DOUBT or shortfall > _HOPELESS:
            return Outcome(0.0, far)
        rivals, features = self.rivals(expected)
        likelihoods, priors = features[:, 0], self._decoder.priors([expected.classes, *rivals])
        opposite = np.array([bool(expected.rivals.get(rival)) for rival in rivals], bool)
        even = np.where(opposite, _OPPOSITE[0] * likelihoods + _OPPOSITE[1], -np.inf)
        odds = np.maximum(features @ WEIGHTS.vector, even)
        if len(self._words) > 1 and self._read in rivals:
            priors[1 + rivals.index(self._read)] = self._decoder.priors(self._words).sum()
        # The student may also have had no thought of the word, and written any other of the language.
        unrelated = (
            WEIGHTS.likelihood * likelihoods + priors[1:] - np.logaddexp(math.log(expected.prior), priors[0])
        )
        against = np.exp(np.logaddexp(odds, unrelated).clip(max=50))
        reversal = expected.rivals.get(rivals[against.argmax()], "") if rivals else ""
        probability = 1 / (1 + float(against.sum()))
        return Outcome(probability, min(far, 1 - probability), reversal)

    def rivals(self, expected: Expected) -> tuple[list[Classes], np.ndarray]:
        """Everything else that this writing may be, each with the features that `Weights` names."""
        word = expected.classes
        found = dict.fromkeys([word, *expected.rivals, *self._alternatives])
        # A near miss may be misread too, so each departure of a reading from the word is a rival alone.
        for reading in self._alternatives:
            for step in Levenshtein.opcodes(word, reading):
                found[
                    word[: step.src_start] + reading[step.dest_start : step.dest_end] + word[step.src_end :]
                ] = None
        likelihoods = self._frames.of_classes(list(found)).clip(-1e4)
        running = likelihoods > likelihoods[0] - _NEGLIGIBLE
        texts, likelihoods = list(itertools.compress(found, running.tolist())), likelihoods[running]
        priors = self._decoder.priors(texts)
        # Words that were run together are rare as a whole, but each has as many near misses as it has alone.
        priors += self._decoder.priors(expected.parts).max() - priors[0]
        columns = (
            likelihoods - likelihoods[0],
            priors.clip(_RAREST),
            [Levenshtein.distance(word, text) for text in texts],
            [text in expected.rivals for text in texts],
            [text[-1:] != word[-1:] for text in texts],
            [len(text) - len(word) for text in texts],
            np.ones(len(texts)),
        )
        return texts[1:], np.column_stack(columns)[1:]

    @cached_property
    def _alternatives(self) -> list[Classes]:
        return [self._read, *map(tuple, self._decoder.alternatives(np.log(self._frames.probabilities)))]

"""Weighs an expected word against its rivals, in the recognizer's probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inkgrade import _native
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
        self.classes = spelling.classes("".join(words)) or ()
        self.parts = [spelling.classes(word) or () for word in words]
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
                    rivals[classes] = text if reverses else ""
        return rivals


@dataclass(frozen=True)
class Outcome:
    """`far` is the probability that the writing is nothing like the word, not even a near miss.

    `reversal` is the strongest rival, if it reverses the word's sense.
    """

    probability: float
    far: float = 0.0
    reversal: str = ""


class Rivals(NamedTuple):
    """`features` are those that `Weights` names. `priors` has the expected word's first."""

    texts: list[list[int]]
    reversals: list[str]
    features: np.ndarray
    priors: np.ndarray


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
        texts, reversals, features, priors = self.rivals(expected)
        if not texts:
            return Outcome(1.0)
        likelihoods, odds = features[:, 0], features @ WEIGHTS.vector
        if any(reversals):
            even = _OPPOSITE[0] * likelihoods + _OPPOSITE[1]
            np.maximum(odds, even, out=odds, where=list(map(bool, reversals)))
        if len(self._words) > 1 and (read := list(self._read)) in texts:
            priors[1 + texts.index(read)] = self._decoder.priors(self._words).sum()
        # The student may also have had no thought of the word, and written any other of the language.
        unrelated = (
            WEIGHTS.likelihood * likelihoods + priors[1:] - np.logaddexp(math.log(expected.prior), priors[0])
        )
        against = np.exp(np.minimum(np.logaddexp(odds, unrelated), 50))
        probability = 1 / (1 + float(against.sum()))
        return Outcome(probability, min(far, 1 - probability), reversals[against.argmax()])

    def rivals(self, expected: Expected) -> Rivals:
        """Everything else that this writing may be."""
        frames, generated = self._frames, expected.rivals
        texts, origins, found = _native.find_rivals(
            frames.probabilities,
            frames.spelling.blank,
            expected.classes,
            [*generated],
            self._alternatives,
            _NEGLIGIBLE,
        )
        priors = self._decoder.priors(texts)
        # Words that were run together are rare as a whole, but each has as many near misses as it has alone.
        lift = self._decoder.priors(expected.parts).max() - priors[0] if len(expected.parts) > 1 else 0.0
        features = np.ones((len(texts), len(WEIGHTS.vector)))
        features[:, 0], features[:, 2:-1] = found[:, 0], found[:, 1:]
        features[:, 1] = np.maximum(priors + lift, _RAREST)
        senses = [*generated.values(), ""]
        return Rivals(texts[1:], [senses[origin] for origin in origins[1:]], features[1:], priors)

    @cached_property
    def _alternatives(self) -> list[Sequence[int]]:
        return [self._read, *self._decoder.alternatives(np.log(self._frames.probabilities))]

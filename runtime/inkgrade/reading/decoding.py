"""From the recognizer's probabilities to words."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inkgrade import _native
from inkgrade.bundle import Model
from inkgrade.errors import BundleError
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.script import STRUCK, allowed_pairs

_BEAM = 12
_EVEN_TOKEN = -3.0  # about what a letter of prose costs without its context, in nats
# Reading and marking share one copy of the language model, in memory and in the processor's cache.
_IN_USE: weakref.WeakValueDictionary[tuple[Path, str, RecognizerRules], Decoder] = (
    weakref.WeakValueDictionary()
)


class Symbol(NamedTuple):
    token: str
    probability: float
    position: float  # along the input, from 0 to 1
    frames: bytes = b""  # the packed probabilities around it, from a CTC recognizer


class Decoder:
    def __init__(self, rules: RecognizerRules, language_model: bytes | None = None) -> None:
        self.rules = rules
        self._language_model = _native.LanguageModel(language_model) if language_model else None
        self._space = rules.alphabet.index(" ") if " " in rules.alphabet else rules.blank
        bonus = rules.character_bonus if language_model else 0.0
        self._search = (
            rules.blank,
            self._space,
            self._language_model,
            rules.language_weight,
            bonus,
            _BEAM,
            allowed_pairs(rules.alphabet),
        )
        only_space = np.where(np.arange(len(rules.alphabet)) == self._space, 0.0, -np.inf)
        self._line_start = _native.pack_frames(only_space[None])[0]

    @classmethod
    def of(cls, model: Model) -> Decoder:
        rules = RecognizerRules.from_settings(model.settings)
        if "language_model" not in model.files:
            return cls(rules)
        key = model.folder, model.sha256("language_model"), rules
        try:
            return _IN_USE.get(key) or _IN_USE.setdefault(key, cls(rules, model.read("language_model")))
        except ValueError as error:
            raise BundleError(f"The language model in {model.folder} is damaged: {error}") from error

    def decode(self, log_probs: np.ndarray) -> list[Symbol]:
        rules = self.rules
        if rules.decoding == "ctc":
            classes, frames, probabilities = _native.beam_search(log_probs, *self._search)
            positions = (frames + 0.5) / len(log_probs)
            packed = self._share_frames(log_probs, classes, frames)
        else:
            classes, probabilities = self._until_end(log_probs)
            positions = (np.arange(len(classes)) + 0.5) / max(1, len(classes))
            packed = [b""] * len(classes)
        tokens = [rules.alphabet[index] for index in classes.tolist()]
        return list(map(Symbol, tokens, probabilities.tolist(), positions.tolist(), packed))

    def alternatives(self, log_probs: np.ndarray) -> list[list[int]]:
        """The classes of the likeliest few texts."""
        return _native.best_texts(log_probs, *self._search)

    def priors(self, texts: Sequence[Sequence[int]]) -> np.ndarray:
        """The language model's log probability of each text, or an even one if the bundle has none."""
        if self._language_model is None:
            return _EVEN_TOKEN * np.array([len(text) + 1 for text in texts])
        return self._language_model.log_probabilities(texts, self._space)

    def confidence(self, symbols: Sequence[Symbol]) -> float:
        """The expected share of these symbols that is right."""
        mean = min(max(sum(symbol.probability for symbol in symbols) / len(symbols), 1e-4), 1 - 1e-4)
        slope, intercept = self.rules.confidence_curve
        return 1 / (1 + math.exp(-slope * math.log(mean / (1 - mean)) - intercept))

    def _share_frames(self, log_probs: np.ndarray, classes: np.ndarray, peaks: np.ndarray) -> list[bytes]:
        """Deals all the frames among the symbols that are not spaces. A space's peak opens the next word."""
        shares = [b""] * len(classes)
        written = np.flatnonzero(classes != self._space)
        if len(written):
            packed, starts = _native.pack_frames(log_probs)
            before, after = written[:-1], written[1:]
            cuts = np.where(after - before > 1, peaks[after - 1], (peaks[before] + peaks[after] + 1) // 2)
            edges = [0, *starts[cuts].tolist(), len(packed)]
            for index, (start, end) in zip(written.tolist(), itertools.pairwise(edges), strict=True):
                shares[index] = packed[start:end]
            shares[written[0]] = self._line_start + shares[written[0]]
        return shares

    def _until_end(self, log_probs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An attention decoder gives one token a step, and the blank ends the text."""
        best = log_probs.argmax(axis=1)
        length = np.append(best == self.rules.blank, True).argmax()
        return best[:length], np.exp(log_probs.max(axis=1))[:length]


def split_words(symbols: Sequence[Symbol]) -> Iterator[list[Symbol]]:
    """Runs between spaces. A strike is a word of its own even where no space was read beside it."""
    for (is_space, _), run in itertools.groupby(symbols, lambda s: (s.token == " ", s.token == STRUCK)):
        if not is_space:
            yield list(run)

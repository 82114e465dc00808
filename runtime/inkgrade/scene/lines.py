"""Reads one line of text from a piece of a frame: a CRNN, CTC, and a second look where it is unsure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inkgrade import _native
from inkgrade.companions import find_model
from inkgrade.reading.recognizer import Recognizer
from inkgrade.reading.strips import split_to_fit
from inkgrade.scene.stamps import plausibility
from inkgrade.scene.strips import to_strip

MODEL = "camera-text"
_SURE = math.log(0.9)
_FRAMES_A_LETTER, _CROWDED = 3.6, 1.15
_HOPELESS = -30.0  # a view that cannot spell a text at all still has only one vote
# In nats, for each real part of a time stamp. It settles a near tie, and cannot overrule a clear digit.
_STAMP_BONUS = 2.0


class Text(NamedTuple):
    text: str
    confidence: float  # the geometric mean of its characters' probabilities


class LineReader:
    """Threads may share it."""

    def __init__(self, models: str | Path | None = None, backend: str = "auto") -> None:
        self._recognizer = Recognizer(find_model(MODEL, models), backend)
        self._rules = self._recognizer.rules
        self.alphabet = self._rules.alphabet
        self.description = self._recognizer.runner.description

    def read(self, crops: Sequence[np.ndarray]) -> list[Text]:
        """Each crop is a grey uint8 image of one line."""
        firsts = self._log_probs([to_strip(crop, self._rules.height) for crop in crops])
        return [self._read(crop, first) for crop, first in zip(crops, firsts, strict=True)]

    def close(self) -> None:
        self._recognizer.runner.close()

    def _read(self, crop: np.ndarray, first: np.ndarray) -> Text:
        if len(first) > self._rules.max_width:
            return Text("", 0.0)  # hundreds of heights long: a rule or an edge
        texts = self._recognizer.decoder.alternatives(first)
        stretch = self._stretch(texts[0] if texts else [], len(first))
        if texts and stretch < _CROWDED and self._likelihoods(first, texts[:1])[0] >= _SURE:
            return self._choose([first], texts[:1])
        others = self._log_probs(self._other_views(crop, stretch))
        texts += [text for view in others for text in self._recognizer.decoder.alternatives(view)[:6]]
        return self._choose([first, *others], list(map(list, dict.fromkeys(map(tuple, texts)))))

    def _stretch(self, text: list[int], frames: int) -> float:
        """What gives each character its due of frames. CTC needs a blank one between the l's of Hall."""
        letters = sum(1 if self.alphabet[index].isascii() else 1.4 for index in text)
        return float(np.clip(_FRAMES_A_LETTER * letters / frames, 0.9, 1.45))

    def _other_views(self, crop: np.ndarray, stretch: float) -> list[np.ndarray]:
        height, trim = self._rules.height, round(len(crop) * 0.08)
        framed = np.pad(crop, max(1, trim), "edge")
        return [
            to_strip(crop, height, 1.2 * stretch),
            to_strip(crop[trim : len(crop) - trim], height, 0.85 * stretch),
            to_strip(framed, height, 1.15 * stretch),
        ]

    def _choose(self, views: list[np.ndarray], texts: list[list[int]]) -> Text:
        """The text that all the views find likeliest."""
        if not texts:
            return Text("", 0.0)
        each = np.maximum([self._likelihoods(view, texts) for view in views], _HOPELESS * len(views[0]))
        scores = np.logaddexp.reduce(each) - math.log(len(views))
        spelt = [" ".join("".join(self.alphabet[index] for index in text).split()) for text in texts]
        ranks = (scores + np.maximum(each, each.max(axis=1, keepdims=True) + _HOPELESS).mean(axis=0)) / 2
        if len(texts) > 1:
            ranks += _STAMP_BONUS * np.array([plausibility(text) for text in spelt])
        best = spelt[int(ranks.argmax())]
        # Doubt about a space is no doubt about the characters.
        same = [text.replace(" ", "") == best.replace(" ", "") for text in spelt]
        return Text(best, math.exp(min(0.0, np.logaddexp.reduce(scores[same])) / max(1, len(best))))

    def _likelihoods(self, log_probs: np.ndarray, texts: list[list[int]]) -> np.ndarray:
        return _native.text_likelihoods(np.exp(log_probs), self._rules.blank, texts)

    def _log_probs(self, strips: list[np.ndarray]) -> list[np.ndarray]:
        spans = [split_to_fit(strip, self._rules.max_width) for strip in strips]
        parts = [
            strip[:, start:end] for strip, cuts in zip(strips, spans, strict=True) for start, end in cuts
        ]
        scores = iter(self._recognizer.log_probs(parts))
        return [np.concatenate([next(scores) for _ in cuts]) for cuts in spans]

"""Runs the recognizer over strips of ink."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from inkgrade.bundle import Model
from inkgrade.engine import open_runner
from inkgrade.engine.runner import StripRunner
from inkgrade.errors import BackendError
from inkgrade.reading.decoding import Decoder, Symbol
from inkgrade.reading.strips import split_to_fit
from inkgrade.reading.workers import Workers


class Recognizer:
    def __init__(self, model: Model, backend: str, workers: Workers | None = None) -> None:
        self._workers = workers or Workers(1)
        self.decoder = Decoder.of(model)
        self.rules = self.decoder.rules
        self.runner = open_runner(model, backend)
        # On a CPU one line at a time stays in the cache, and is no slower than a batch.
        self._batch_size = 1 if self.runner.backend == "cpu" else model.inputs["image"].max[0]

    def recognize(self, strips: Sequence[np.ndarray]) -> list[list[Symbol]]:
        """The symbols of each strip, with their positions as columns of that strip."""
        if self._batch_size > 1:
            return self._recognize(strips)
        return self._workers.share(lambda strip: self._recognize([strip])[0], strips)

    def _recognize(self, strips: Sequence[np.ndarray]) -> list[list[Symbol]]:
        spans = [
            (index, start, end)
            for index, strip in enumerate(strips)
            for start, end in split_to_fit(strip, self.rules.max_width)
        ]
        scores = self.log_probs([strips[index][:, start:end] for index, start, end in spans])
        lines: list[list[Symbol]] = [[] for _ in strips]
        for (index, start, end), log_probs in zip(spans, scores, strict=True):
            if start and not strips[index][:, start - 2 : start + 3].any():
                lines[index].append(Symbol(" ", 1.0, start))
            width = self.rules.padded_width(end - start) if self.rules.decoding == "ctc" else end - start
            lines[index] += [
                Symbol(token, probability, start + position * width, frames)
                for token, probability, position, frames in self.decoder.decode(log_probs)
            ]
        return lines

    def set_batch_size(self, lines: int) -> None:
        """At most the manifest's largest batch."""
        self._batch_size = lines

    def log_probs(self, strips: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Frames by classes for each strip. None may be wider than the rules allow."""
        if isinstance(self.runner, StripRunner):
            return self.runner.log_probs(strips, [self.rules.padded_width(each.shape[1]) for each in strips])
        by_width = defaultdict(list)
        for index, strip in enumerate(strips):
            by_width[self.rules.padded_width(strip.shape[1])].append(index)
        scores: dict[int, np.ndarray] = {}
        for width, indices in by_width.items():
            for first in range(0, len(indices), self._batch_size):
                batch = indices[first : first + self._batch_size]
                image = self.rules.to_input([strips[index] for index in batch], width)
                output = self.runner.run({"image": image})["log_probs"]
                if np.isnan(output).any():
                    raise BackendError(f"The recognizer gave NaN on {self.runner.description}")
                scores.update(zip(batch, output, strict=True))
        return [scores[index] for index in range(len(strips))]

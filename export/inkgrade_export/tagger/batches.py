"""The batch for each step of training. A seed and a step decide it, so a run can resume."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from inkgrade.marking.tokens import batches_by_length
from inkgrade_export.tagger.examples import Example
from inkgrade_export.tagger.model import TaggerModel

_MOST_ROWS = 256
_LEAST_HIDDEN, _PIECES_HIDDEN = 0.05, 0.1


class Batches(Dataset[list[Tensor]]):
    """Each is the chances, and then the network's inputs in the order of `names`."""

    def __init__(
        self, model: TaggerModel, examples: Sequence[Example], size: int, steps: int, seed: int, cache: Path
    ) -> None:
        self._coder, self._seed = model.coder, seed
        self._examples = [part for example in examples for part in self._windows(example)]
        self._order = list(itertools.islice(self._passes(size), steps))
        self.names = list(self._coder.feeds([["a"]]))
        self._states = None
        if model.encoder:
            self._states = model.encoder.states(
                [self._coder.ids(each.words) for each in self._examples], cache
            )
            self.names.append("states")
        if "features" in self.names:
            used = [self._coder.feeds([each.words])["features"].ravel() for each in self._examples]
            # Rare features are often hidden, which is how the network learns what to do with new words.
            self._hidden = np.maximum(_LEAST_HIDDEN, 1 / (1 + np.bincount(np.concatenate(used))))

    def __getitem__(self, step: int) -> list[Tensor]:
        chosen = self._order[step]
        feeds = self._coder.feeds([self._examples[index].words for index in chosen])
        random = np.random.default_rng([self._seed, step])
        if (features := feeds.get("features")) is not None:
            features[random.random(features.shape) < self._hidden[features]] = 0
        if (pieces := feeds.get("pieces")) is not None:
            pieces[random.random(pieces.shape) < _PIECES_HIDDEN] = 0
        chances = pad_sequence([self._examples[index].chances for index in chosen], batch_first=True)
        batch = [chances, *map(torch.from_numpy, feeds.values())]
        if self._states:
            batch.append(pad_sequence([self._states[index] for index in chosen], batch_first=True))
        return batch

    def _windows(self, example: Example) -> Iterator[Example]:
        windows = list(self._coder.windows(example.words))
        return map(Example, windows, example.chances.split([len(window) for window in windows]))

    def _passes(self, size: int) -> Iterator[list[int]]:
        random = np.random.default_rng(self._seed)
        lengths = [self._coder.length(each.words) for each in self._examples]
        size = size * sum(lengths) // sum(len(each.words) for each in self._examples)
        while True:
            shuffled = random.permutation(len(self._examples))
            # Sentences of nearly one length share a batch, and meet others on the next pass.
            rows = [range(lengths[index] + random.integers(3)) for index in shuffled]
            batches = list(batches_by_length(rows, _MOST_ROWS, size))
            for place in random.permutation(len(batches)):
                yield shuffled[batches[place]].tolist()

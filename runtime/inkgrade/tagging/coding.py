"""Turns words into a tagger's inputs, for training and tagging alike."""

from __future__ import annotations

import json
import lzma
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache

import numpy as np

from inkgrade.engine.runner import Arrays
from inkgrade.marking.tokenizer import Tokenizer
from inkgrade.marking.tokens import batches_by_length, padded, split_evenly
from inkgrade.tagging.spelling import features_of, plain

MAX_ROWS, MAX_WORDS = 64, 128
_LENGTH_AT_ONCE = 1024
_PIECES_AT_EACH_END = 4
_WORDS_KEPT = 1 << 16

Words = Sequence[str]


@dataclass(frozen=True)
class Vocabulary:
    """`features` are numbered from 1, since 0 stands for any other. `tokenizer` is JSON, or empty."""

    inputs: list[str]
    tags: list[str]
    features: list[str]
    tokenizer: str = field(default="", repr=False)
    max_tokens: int = 512

    def to_bytes(self) -> bytes:
        return lzma.compress(json.dumps(asdict(self), ensure_ascii=False).encode())

    @classmethod
    def from_bytes(cls, content: bytes) -> Vocabulary:
        return cls(**json.loads(lzma.decompress(content)))


class Coder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._numbers = {feature: number for number, feature in enumerate(vocabulary.features, 1)}
        self._features = lru_cache(_WORDS_KEPT)(self._find_features)
        self._pieces = lru_cache(_WORDS_KEPT)(self._find_pieces)
        if vocabulary.tokenizer:
            self._tokenizer = Tokenizer(vocabulary.tokenizer)
            self._frame = self._tokenizer.ids("", framed=True)

    def windows(self, words: Words) -> Iterator[Words]:
        """The sentence in as many parts as the network needs, which is nearly always one."""
        for places in split_evenly(range(len(words)), MAX_WORDS):
            window = words[places[0] : places[-1] + 1]
            if self.length(window) > self.vocabulary.max_tokens and len(window) > 1:
                yield from self.windows(window[: len(window) // 2])
                yield from self.windows(window[len(window) // 2 :])
            else:
                yield window

    def length(self, window: Words) -> int:
        """In what the network's time goes by: an encoder's tokens, or else words."""
        return len(self.ids(window) if "bert" in self.vocabulary.inputs else window)

    def ids(self, window: Words) -> list[int]:
        pieces = (piece for word in window for piece in self._pieces(word))
        return [*self._frame[:1], *pieces, *self._frame[1:]]

    def feeds(self, windows: Sequence[Words]) -> Arrays:
        """`pooling` averages each word's tokens."""
        inputs, longest = self.vocabulary.inputs, max(map(len, windows))
        mask = np.arange(longest) < np.array([len(window) for window in windows])[:, None]

        def by_word(code: Callable[[str], Sequence[int]]) -> np.ndarray:
            rows = np.array([code(word) for window in windows for word in window], np.int64)
            array = np.zeros((*mask.shape, rows.shape[1]), np.int64)
            array[mask] = rows
            return array

        feeds = {"mask": mask.astype(np.int64)}
        if "one-hot" in inputs or "spelling" in inputs:
            feeds["features"] = by_word(self._features)
        if "pieces" in inputs:
            feeds["pieces"] = by_word(self.end_pieces)
        if "bert" in inputs:
            feeds |= padded([self.ids(window) for window in windows], 0)
            feeds["pooling"] = np.zeros((*mask.shape, feeds["input_ids"].shape[1]), np.float32)
            for pooling, window in zip(feeds["pooling"], windows, strict=True):
                start = len(self._frame[:1])
                for place, count in enumerate(len(self._pieces(word)) for word in window):
                    pooling[place, start : start + count] = 1 / count
                    start += count
        return feeds

    def predict(self, sentences: Sequence[Words], run: Callable[[Arrays], np.ndarray]) -> list[np.ndarray]:
        """For each sentence, its words' log-probabilities, from a network that `run` calls."""
        parts = [list(self.windows(words)) for words in sentences]
        windows = [window for part in parts for window in part]
        found: dict[int, np.ndarray] = {}
        spans = [range(self.length(window)) for window in windows]
        for batch in batches_by_length(spans, MAX_ROWS, _LENGTH_AT_ONCE):
            rows = run(self.feeds([windows[index] for index in batch]))
            found |= {index: row[: len(windows[index])] for index, row in zip(batch, rows, strict=True)}
        in_order = (found[index] for index in range(len(windows)))
        nothing = np.zeros((0, len(self.vocabulary.tags)), np.float32)
        return [np.concatenate([nothing, *(next(in_order) for _ in part)]) for part in parts]

    def best_tags(self, log_probs: np.ndarray) -> tuple[str, ...]:
        return tuple(self.vocabulary.tags[index] for index in log_probs.argmax(-1))

    def end_pieces(self, word: str) -> tuple[int, int]:
        pieces = self._pieces(word)
        return pieces[0], pieces[-1]

    def _find_features(self, word: str) -> list[int]:
        return [self._numbers.get(feature, 0) for feature in features_of(plain(word), self.vocabulary.inputs)]

    def _find_pieces(self, word: str) -> list[int]:
        ids = self._tokenizer.ids(plain(word)) or [0]
        ends = _PIECES_AT_EACH_END
        return ids if len(ids) <= 2 * ends else ids[:ends] + ids[-ends:]

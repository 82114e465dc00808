"""Texts to unit vectors, through the bundle's BERT encoder."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from inkgrade.bundle import Bundle
from inkgrade.engine import open_runner
from inkgrade.marking.tokenizer import Tokenizer
from inkgrade.marking.tokens import batches_by_length, padded, split_evenly

# Tokens are held for this many texts at a time, which is enough to sort them into batches of like length.
TEXTS_AT_ONCE = 4096
# A CPU is fastest while a batch fits its cache, and a GPU when it is given all it can take.
CPU_BATCH_TOKENS = 256


class Encoder:
    def __init__(self, bundle: Bundle, backend: str = "auto", threads: int = 1) -> None:
        model = bundle.model("encoder")
        self.dimensions: int = model.settings["dimensions"]
        self._tokenizer = Tokenizer(model.read("tokenizer").decode())
        self._prefix: list[int] = model.settings["prefix_ids"]
        self._suffix: list[int] = model.settings["suffix_ids"]
        self._pad_id: int = model.settings["pad_id"]
        self._max_rows, max_length = model.inputs["input_ids"].max
        self._window = max_length - len(self._prefix) - len(self._suffix)
        self._runner = open_runner(model, backend, threads)
        self._max_tokens = CPU_BATCH_TOKENS if self._runner.backend == "cpu" else self._max_rows * max_length

    @property
    def description(self) -> str:
        """The back end that really runs."""
        return self._runner.description

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row for each text: a unit vector, or zeros for an empty text.

        A text longer than the model takes is encoded in windows, which are averaged.
        """
        if isinstance(texts, str):
            raise TypeError("encode takes a sequence of texts, not one text")
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            self._fill(vectors[start : start + TEXTS_AT_ONCE], texts[start : start + TEXTS_AT_ONCE])
        return vectors

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Encoder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fill(self, vectors: np.ndarray, texts: Sequence[str]) -> None:
        owners, rows = [], []
        for owner, text in enumerate(texts):
            for window in split_evenly(self._tokenizer.ids(text.strip()), self._window):
                owners.append(owner)
                rows.append([*self._prefix, *window, *self._suffix])
        for batch in batches_by_length(rows, self._max_rows, self._max_tokens):
            feeds = padded([rows[index] for index in batch], self._pad_id)
            for index, vector in zip(batch, self._runner.run(feeds)["embedding"], strict=True):
                vectors[owners[index]] += vector
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        np.divide(vectors, lengths, out=vectors, where=lengths > 0)

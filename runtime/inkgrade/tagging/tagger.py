"""Runs a bundle's tagger."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from inkgrade.companions import available_models
from inkgrade.engine import open_runner
from inkgrade.errors import UsageError
from inkgrade.tagging.coding import Coder, Vocabulary
from inkgrade.tagging.formats import Tagged

NAME_PREFIX = "tagger-"
OUTPUT = "log_probs"
_SENTENCES_AT_ONCE = 1024


class Tagger:
    """`models` is a bundle from `inkgrade export --tagger`, which comes before the shipped taggers."""

    def __init__(self, language: str, models: str | Path | None = None, backend: str = "auto") -> None:
        taggers = {
            name.removeprefix(NAME_PREFIX): model
            for name, model in available_models(models).items()
            if name.startswith(NAME_PREFIX)
        }
        if language.lower() not in taggers:
            raise UsageError(
                f"There is no tagger for {language!r}, only for {', '.join(sorted(taggers))}. "
                "Make one with `inkgrade train tagger` and `inkgrade export`, and give it with --models."
            )
        model = taggers[language.lower()]
        self._coder = Coder(Vocabulary.from_bytes(model.read("vocabulary")))
        self._runner = open_runner(model, backend)
        self.description = self._runner.description

    def tag(self, sentences: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        """Each sentence is a list of its tokens."""
        rest = iter(sentences)
        while some := list(itertools.islice(rest, _SENTENCES_AT_ONCE)):
            if any(isinstance(words, str) for words in some):
                raise TypeError("A sentence is a list of tokens, not a string")
            found = self._coder.predict(some, lambda feeds: self._runner.run(feeds)[OUTPUT])
            for words, log_probs in zip(some, found, strict=True):
                yield Tagged(tuple(words), self._coder.best_tags(log_probs))

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Tagger:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

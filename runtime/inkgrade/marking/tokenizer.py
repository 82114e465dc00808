"""Text to token ids, with `tokenizers` 1 or the 0.x that Python 3.10 and `transformers` are held to."""

from __future__ import annotations

from functools import partial
from typing import Any


class Tokenizer:
    """A student who writes "[SEP]" has written text, so no control token is ever read from it."""

    def __init__(self, layout: str) -> None:
        """`layout` is the content of a tokenizer.json."""
        import tokenizers

        loaded: Any = tokenizers.Tokenizer.from_str(layout)
        if hasattr(loaded, "compile"):
            self._encode = partial(loaded.compile().encode, encode_special_tokens=True)
        else:
            loaded.encode_special_tokens = True
            self._encode = loaded.encode

    def ids(self, text: str, *, framed: bool = False) -> list[int]:
        """`framed` adds what the model expects around a text, such as [CLS] and [SEP]."""
        return self._encode(text, add_special_tokens=framed).ids

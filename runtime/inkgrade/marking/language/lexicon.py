"""The bundle's knowledge of words: which exist, which mean the same, and which rule each other out."""

from __future__ import annotations

import json
import lzma
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class Lexicon:
    """The groups are numbered, and are looked up by stem. A phrase is its stems with spaces between.

    Words of a group in `same` can replace each other, and those in `near` often can. `opposite` gives the
    groups of `same` that a stem contradicts, and `kind` the sets of which only one member can be meant,
    such as the planets.
    """

    same: Mapping[str, list[int]] = field(default_factory=dict)
    near: Mapping[str, list[int]] = field(default_factory=dict)
    opposite: Mapping[str, list[int]] = field(default_factory=dict)
    kind: Mapping[str, list[int]] = field(default_factory=dict)
    irregular: Mapping[str, str] = field(default_factory=dict)
    verbs: frozenset[str] = frozenset()
    common: frozenset[str] = frozenset()
    """The stems of everyday words, which say less than others."""
    known: frozenset[str] = frozenset()
    """Correctly spelt words. One of these is not taken for a slip of the pen."""

    @classmethod
    def from_bytes(cls, content: bytes) -> Lexicon:
        parts = json.loads(lzma.decompress(content))
        sets = {name: frozenset(parts[name].split()) for name in _SETS}
        return cls(**(parts | sets))

    def to_bytes(self) -> bytes:
        parts = asdict(self) | {name: " ".join(sorted(getattr(self, name))) for name in _SETS}
        return lzma.compress(
            json.dumps(parts, ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode()
        )


_SETS = ("verbs", "common", "known")


def groups(table: Mapping[str, list[int]], stems: Iterable[str]) -> frozenset[int]:
    return frozenset(group for stem in stems for group in table.get(stem, ()))

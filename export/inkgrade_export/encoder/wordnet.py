"""Princeton WordNet 3.0, as Debian's `wordnet-base` installs it: general English for the encoder."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import UsageError

INSTALLED = Path("/usr/share/wordnet")
PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


@dataclass(frozen=True)
class Link:
    """`kind` is WordNet's pointer symbol. A link between whole meanings has the word numbers 0."""

    kind: str
    target: str
    word: int
    target_word: int


@dataclass(frozen=True)
class Meaning:
    words: tuple[str, ...]
    links: tuple[Link, ...]
    definition: str


class WordNet:
    def __init__(self, data: Path) -> None:
        self._folder = data / "wordnet" if (data / "wordnet").is_dir() else INSTALLED
        self.meanings: dict[str, Meaning] = {}
        self.senses: dict[str, dict[str, list[str]]] = {}
        """A word's meanings as each part of speech, the commonest first."""
        self.uses: Counter[str] = Counter()
        self.irregular: dict[str, str] = {}
        for letter, part in PARTS.items():
            self.meanings.update(_meaning(letter, line) for line in self._lines(f"data.{part}"))
            for word, _, count, *rest in map(str.split, self._lines(f"index.{part}")):
                self.senses.setdefault(word, {})[letter] = [letter + each for each in rest[-int(count) :]]
            for form, base, *_ in map(str.split, self._lines(f"{part}.exc")):
                self.irregular[form] = base
        for key, _, count in map(str.split, self._lines("cntlist.rev")):
            self.uses[key.partition("%")[0]] += int(count)

    def definitions(self, word: str) -> list[str]:
        """The commonest meaning as each part of speech."""
        return [self.meanings[senses[0]].definition for senses in self.senses.get(word, {}).values()]

    def _lines(self, name: str) -> list[str]:
        try:
            text = (self._folder / name).read_text(encoding="utf-8")
        except OSError as error:
            raise UsageError(
                f"{self._folder / name}: {error.strerror}. Install WordNet 3.0 (Debian's wordnet-base), "
                "or put its database files in the data folder, under wordnet/."
            ) from error
        return [line for line in text.splitlines() if not line.startswith(" ")]


def _meaning(letter: str, line: str) -> tuple[str, Meaning]:
    entry, _, gloss = line.partition(" | ")
    offset, _, _, count, *rest = entry.split()
    end = 2 * int(count, 16)
    words = tuple(word.lower().partition("(")[0] for word in rest[:end:2])
    links = []
    for start in range(end + 1, end + 1 + 4 * int(rest[end]), 4):
        kind, target, part, numbers = rest[start : start + 4]
        links.append(Link(kind, part.replace("s", "a") + target, int(numbers[:2], 16), int(numbers[2:], 16)))
    return letter + offset, Meaning(words, tuple(links), re.split(r"[;:]", gloss)[0].strip())

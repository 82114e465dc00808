"""Compiles the glossary, WordNet and a Telugu word list into the bundle's lexicon."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from inkgrade.marking.language import telugu
from inkgrade.marking.language.lexicon import Lexicon
from inkgrade.marking.language.sounds import sound
from inkgrade.marking.language.words import CONTENT, analyse, content_word
from inkgrade.marking.text import normalize
from inkgrade_export.encoder.corpus import telugu_words
from inkgrade_export.encoder.wordnet import WordNet

GLOSSARY = Path(__file__).with_name("glossary.txt")
KNOWN_TELUGU, COMMON_TELUGU, COMMON_ENGLISH = 45_000, 500, 500
# Rarer meanings make synonyms of words that a pupil would never exchange.
MEANINGS_PER_WORD = 2
_VERB_FORM = re.compile("[ఁ-ౣ]+(?:తుంది|తాయి|తారు|తాడు|తున్నారు|డానికి|లేదు)")


class _Tables:
    def __init__(self, forms: Lexicon) -> None:
        self.same: dict[str, list[int]] = {}
        self.near: dict[str, list[int]] = {}
        self.opposite: dict[str, list[int]] = {}
        self.kind: dict[str, list[int]] = {}
        self._forms, self._numbers = forms, count()

    def add(self, table: dict[str, list[int]], words: Iterable[str], group: int | None = None) -> int:
        group = next(self._numbers) if group is None else group
        for stem in dict.fromkeys(map(self.stem, words)):
            table.setdefault(stem, []).append(group)
        return group

    def add_opposites(self, ones: list[str], others: list[str]) -> None:
        self.add(self.opposite, others, self.add(self.same, ones))
        self.add(self.opposite, ones, self.add(self.same, others))

    def stem(self, phrase: str) -> str:
        words = [analyse(word, self._forms) for word in normalize(phrase).split()]
        if len(words) == 1:
            return content_word(words[0].text, self._forms).stems[0]
        return " ".join(word.stems[0] if word.use == CONTENT else word.text for word in words)


def build_lexicon(data: Path, glossary: bool = True) -> Lexicon:
    """Without the glossary it stands for a subject whose words the glossary lacks."""
    wordnet = WordNet(data)
    listed = [word for word in telugu_words(data) if re.fullmatch("[ఁ-ౣ]+", word)]
    verbs = {
        telugu.verb_stem(sound(word.removesuffix("లేదు"))) for word in listed if _VERB_FORM.fullmatch(word)
    }
    irregular = {
        form: base for form, base in wordnet.irregular.items() if form.isalpha() and wordnet.uses[base]
    }
    tables = _Tables(Lexicon(irregular=irregular, verbs=frozenset(verbs)))
    entries = _add_glossary(tables) if glossary else []
    _add_wordnet(tables, wordnet)
    common = [*listed[:COMMON_TELUGU], *(word for word, _ in wordnet.uses.most_common(COMMON_ENGLISH))]
    known = [*listed[:KNOWN_TELUGU], *wordnet.senses, *wordnet.irregular, *entries]
    return Lexicon(
        *(tables.same, tables.near, tables.opposite, tables.kind, irregular, frozenset(verbs)),
        common=frozenset(map(tables.stem, common)),
        known=frozenset(word for word in known if re.fullmatch("[a-z]+|[ఁ-ౣ]+", word)),
    )


def _add_glossary(tables: _Tables) -> list[str]:
    """Returns its entries."""
    entries = []
    for line in GLOSSARY.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            groups = [group.strip().split(", ") for group in re.split(r"<>|\|", line)]
            words = [word for group in groups for word in group]
            entries += words
            if "<>" in line:
                tables.add_opposites(*groups)
                continue
            for group in groups:
                tables.add(tables.same, group)
            if len(groups) > 1:
                tables.add(tables.kind, words)
    return entries


def _add_wordnet(tables: _Tables, wordnet: WordNet) -> None:
    opposites = set()
    for name, meaning in wordnet.meanings.items():
        usual = [
            word
            for word in meaning.words
            if word.isalpha() and len(word) > 2 and name in wordnet.senses[word][name[0]][:MEANINGS_PER_WORD]
        ]
        used = [word for word in usual if wordnet.uses[word]]
        if len(set(map(tables.stem, used))) > 1:
            tables.add(tables.near, used)
        for link in meaning.links:
            if link.kind == "!" and link.word:
                pair = meaning.words[link.word - 1], wordnet.meanings[link.target].words[link.target_word - 1]
                if pair[0] in usual and pair[1].isalpha():
                    opposites.add(tuple(sorted(pair)))
    for one, other in sorted(opposites):
        # A prefix such as un- needs no entry.
        if tables.stem(one) != tables.stem(other) and not {f"un{one}", f"non{one}"} & {other}:
            tables.add_opposites([one], [other])

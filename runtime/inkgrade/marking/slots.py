"""The places in a paper that writing can be headed with, and how much a piece's words point to each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from inkgrade.marking.key import Key, Question, canonical_label
from inkgrade.marking.text import normalize

_WORD = re.compile(r"[a-z]{4,}|[\u0c00-\u0c63]{3,}")
# The likeness of two words at which a match begins to count, and at which it counts in full.
_UNLIKE, _ALIKE = 0.65, 0.9


@dataclass(frozen=True)
class Slot:
    """A question, or the stem of several parts, as 3 is of 3(a) and 3(b). `label` is without the section."""

    label: str
    section: str
    question: Question | None = None

    @property
    def stem(self) -> str:
        return self.label.rpartition(".")[0]

    @property
    def takes_number(self) -> bool:
        return self.question is not None and self.question.type == "number"

    @cached_property
    def kind(self) -> str:
        """`choice`, `short`, `long` or `stem`."""
        if self.question is None:
            return "stem"
        if self.question.type == "choice":
            return "choice"
        return "short" if self.question.type != "manual" and self.length <= 3 else "long"

    @cached_property
    def vocabulary(self) -> set[str]:
        texts = (self.question.prompt, *self.question.answers) if self.question else ()
        return set(_WORD.findall(normalize(" ".join(texts))))

    @property
    def length(self) -> int:
        """The words in the key's longest answer."""
        return (
            max((len(answer.split()) for answer in self.question.answers), default=0) if self.question else 0
        )


@lru_cache(maxsize=4)
def slots_of(key: Key) -> Sequence[Slot]:
    slots: list[Slot] = []
    labels = [canonical_label(question.name) for question in key.questions]
    taken = {("", label) for label in labels}
    for question, label in zip(key.questions, labels, strict=True):
        section = canonical_label(question.section.name) if question.section else ""
        if question.section and question.name.startswith(f"{question.section.name}-"):
            label = canonical_label(question.name[len(question.section.name) + 1 :])
        elif not section and (named := re.fullmatch(r"([^\d.]+)\.(\d.*)", label)):
            section, label = named.groups()  # Keys also number their sections' questions `B1` or `II.1`.
        parts = label.split(".")
        for stem in (".".join(parts[:depth]) for depth in range(1, len(parts))):
            if not {("", stem), (section, stem)} & taken:
                taken.add((section, stem))
                slots.append(Slot(stem, section))
        taken.add((section, label))
        slots.append(Slot(label, section, question))
    return slots


def affinities(texts: Sequence[str], slots: Sequence[Slot]) -> np.ndarray:
    """For each text and slot, a log-weight for the words that it shares with few other questions.

    The letter or number in the key plays no part, so that being right never moves an answer.
    """
    vocabularies = [slot.vocabulary for slot in slots]
    written = [set(_WORD.findall(normalize(text))) for text in texts]
    ours, theirs = sorted(set().union(*written)), sorted(set().union(*vocabularies))
    if not ours or not theirs:
        return np.zeros((len(texts), len(slots)))
    likeness = cdist(ours, theirs, scorer=Indel.normalized_similarity, score_cutoff=_UNLIKE)
    likeness = np.clip((likeness - _UNLIKE) / (_ALIKE - _UNLIKE), 0, 1)
    columns, rows = ({word: at for at, word in enumerate(words)} for words in (theirs, ours))
    matches = np.column_stack(
        [likeness[:, [columns[word] for word in words]].max(axis=1, initial=0) for words in vocabularies]
    )
    # An answer's shape already tells a choice from the rest, so a word need only be rare among its like.
    choice = np.array([slot.kind == "choice" for slot in slots])
    sharing = matches @ np.where(choice[:, None] == choice, 1.0, 0.2)
    rarity = 1 / np.maximum(sharing, 1) ** 0.8
    # Short words are common ones, and match by chance.
    worth = matches * rarity * np.clip([(len(word) - 2) / 6 for word in ours], 0, 1)[:, None]
    return np.array([worth[[rows[word] for word in words]].sum(axis=0) for words in written])

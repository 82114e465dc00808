"""Compares answers with every accepted answer of their questions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from inkgrade import _native
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.key import Question
from inkgrade.marking.language.lexicon import Lexicon
from inkgrade.marking.language.parsing import Parser
from inkgrade.marking.language.words import Word
from inkgrade.marking.relatedness import Rarity
from inkgrade.marking.text import trigram_overlap
from inkgrade.marking.written.alignment import Alignment
from inkgrade.marking.written.comparison import Comparison, compare
from inkgrade.marking.written.expected import Expected

_WORDS_KEPT = 50_000


@dataclass(frozen=True)
class _Key:
    """`vectors` has a row for each accepted answer, and a last one for the prompt."""

    accepted: list[Expected]
    vectors: np.ndarray


class Examiner:
    def __init__(self, encoder: Encoder, lexicon: Lexicon, rarity: Rarity) -> None:
        self._encoder, self._parser, self._rarity = encoder, Parser(lexicon), rarity
        self._keys: dict[Question, _Key] = {}
        self._words: dict[str, np.ndarray] = {}

    def examine(self, answers: Sequence[tuple[Question, str]], vectors: np.ndarray) -> list[list[Comparison]]:
        """`vectors` are the answers' embeddings. Each answer gets a comparison for each accepted answer."""
        keys = [self._key(question) for question, _ in answers]
        parsed = [self._parser.parse(text) for _, text in answers]
        aligned = [
            [Alignment(each, said) for each in key.accepted] for key, said in zip(keys, parsed, strict=True)
        ]
        self._embed({t.word.text for each in chain(*aligned) for t in (*each.terms, *each.expected.terms)})
        results = []
        for (question, text), key, alignments, vector in zip(answers, keys, aligned, vectors, strict=True):
            *cosines, to_prompt = _native.cosine(vector[None], key.vectors)[0].tolist()
            comparisons = [compare(each, self._vectors) for each in alignments]
            for comparison, each, cosine in zip(comparisons, key.accepted, cosines, strict=True):
                comparison.evidence.update(
                    {
                        "cosine": cosine,
                        "overlap": trigram_overlap(text, each.text),
                        "relatedness": self._rarity.relatedness(cosine, text, each.text),
                        "cosine with the prompt": to_prompt,
                        "one mark": question.marks <= 1,
                        "points a mark": min(len(comparison.findings) / question.marks, 2),
                    }
                )
            results.append(comparisons)
        return results

    def _key(self, question: Question) -> _Key:
        if question not in self._keys:
            joined = "; ".join(point.wordings[0] for point in question.points)
            accepted = [
                Expected(
                    self._parser, text, question.prompt, question.marks, question.points * (text == joined)
                )
                for text in question.answers
            ]
            self._keys[question] = _Key(accepted, self._encoder.encode([*question.answers, question.prompt]))
        return self._keys[question]

    def _embed(self, words: set[str]) -> None:
        if len(self._words) > _WORDS_KEPT:
            self._words.clear()
        new = sorted(words.difference(self._words))
        self._words.update(zip(new, self._encoder.encode(new), strict=True))

    def _vectors(self, words: Sequence[Word]) -> np.ndarray:
        return np.array([self._words[word.text] for word in words]).reshape(-1, self._encoder.dimensions)

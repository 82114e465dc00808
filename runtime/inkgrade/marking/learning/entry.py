"""What learning keeps of one answer: little enough to hold a whole exam's."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from inkgrade.marking.key import Question
from inkgrade.marking.options import as_option
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.scorer import Scored
from inkgrade.marking.text import tokens
from inkgrade.marking.verdict import SURE_TO_AWARD

# Two readings hardly agree on several words by chance, so a sentence needs less confidence than a letter.
_SENTENCE_WORDS = 4
_SURE_OF_SENTENCE = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """`scored` is the mark without the teacher. Answers with the same `wording` are identical.

    `whole` is that nothing casts doubt on the text being this question's answer, and `clear` that it was also
    read well enough to be marked unseen.
    """

    scored: Mark
    wording: str
    typed: bool
    whole: bool
    clear: bool
    cosine: float
    meaning: np.ndarray | None

    @classmethod
    def of(cls, question: Question, answer: Answer, judged: Scored) -> Entry:
        scored = judged.mark
        words = [] if question.type == "manual" else tokens(answer.text)
        if question.type == "choice" and (option := as_option(answer.text)):
            words = [option]
        needed = _SURE_OF_SENTENCE if len(words) >= _SENTENCE_WORDS else SURE_TO_AWARD
        whole = not answer.doubt and answer.placement >= 0.8
        clear = scored.status == "auto" or (whole and answer.confidence >= needed)
        typed = answer.confidence == 1 and not answer.words
        cosine = 0.0 if judged.features is None else float(judged.features[0])
        meaning = None if judged.embedding is None else judged.embedding.astype(np.float16)
        return cls(scored, " ".join(words), typed, whole, clear, cosine, meaning)

    @property
    def share(self) -> float:
        return self.scored.suggested / self.scored.max_marks

    @property
    def could_be_misread(self) -> bool:
        """Whether one misread character could have made this the same as another answer."""
        return not self.typed and self.wording.count(" ") + 1 < _SENTENCE_WORDS


def shuffled(wording: str) -> bytes:
    """A sort key by which any first few are a fair sample, whatever order the scripts came in."""
    return hashlib.blake2b(wording.encode("utf-8", "replace"), digest_size=8).digest()

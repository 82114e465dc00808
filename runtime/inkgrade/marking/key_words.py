"""The words of a question's accepted answers that can be looked for in handwriting."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from inkgrade.marking.contest import Classes, Expected
from inkgrade.marking.key import Question
from inkgrade.marking.text import bare, normalize
from inkgrade.reading.decoding import Decoder
from inkgrade.reading.evidence import Spelling

STOPS = ".,;:?"
PUNCTUATION = STOPS + "!()[]'\"-_•"
# A short answer has this many words at most, and each of them decides the mark.
SHORT = 3
_SPOTTABLE = re.compile(r"[a-z]+(?:['-][a-z]+)*|[ఀ-ౣ]+|[0-9]{1,9}")
# Missed spaces run this many words together at most.
_MOST_JOINED = 3
# The log probability above which a word, such as `the`, says nothing about a long answer.
_COMMON = -7.0


class KeyWords:
    """`weight` is how much one word matters. `only_words`: the key has no number, symbol or other script."""

    def __init__(self, question: Question, spelling: Spelling, decoder: Decoder) -> None:
        wordings = [*question.answers, *(each for point in question.points for each in point.wordings)]
        texts = [bare(wording).split() for wording in wordings]
        longest = max(1, *map(len, texts))
        self.short = longest <= SHORT
        self.weight = min(1.0, SHORT / longest)
        self.as_typed = {core(word): word.rstrip(STOPS) for text in texts for word in text}
        runs = dict.fromkeys(
            tuple(map(core, text[start : start + count]))
            for text in texts
            for count in range(1, _MOST_JOINED + 1)
            for start in range(len(text) - count + 1)
        )
        spottable = [
            Expected(run, spelling, 0.5 / longest ** len(run))
            for run in runs
            if all(map(_SPOTTABLE.fullmatch, run))
        ]
        priors = decoder.priors([each.classes for each in spottable])
        self.expected = [
            each
            for each, prior in zip(spottable, priors, strict=True)
            if each.classes and (self.short or each.is_number or (len(each.classes) > 2 and prior < _COMMON))
        ]
        self.spelt = [as_letters(each.classes) for each in self.expected]
        self.lengths = np.array([len(each) for each in self.spelt], int)
        self.sizes = np.array([len(each.words) for each in self.expected], int)
        words = {each.words[0] for each in self.expected if len(each.words) == 1 and not each.is_number}
        self.only_words = words == set(self.as_typed)


@lru_cache(maxsize=4096)
def core(word: str) -> str:
    return normalize(word).strip(PUNCTUATION)


def as_letters(classes: Classes) -> str:
    """Strings are joined and compared much faster than tuples."""
    return "".join(map(chr, classes))

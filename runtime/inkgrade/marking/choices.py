"""Marks a choice. Which option was written is settled before the key is looked at."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from itertools import permutations

import numpy as np

from inkgrade.marking.key import Question
from inkgrade.marking.options import LETTERS, Family, as_option, as_options, family_of, worded_option
from inkgrade.marking.results import Answer, text_of
from inkgrade.marking.text import normalize, word_for_word
from inkgrade.marking.verdict import SURE_TO_AWARD, SURE_TO_REFUSE, Verdict
from inkgrade.reading.evidence import log_likelihoods
from inkgrade.reading.results import Word

_PUNCTUATION = "()[].:,;-→>=/'\"*•_"
# Prior weights against a usual option: a fifth or sixth option, two options at once, and anything else.
_RARE, _DOUBLE, _OTHER = 0.1, 0.03, 0.002
_USUAL_OPTIONS = 4
_ANSWER_WORD = re.compile(r"(?:ans|answer|option|జవాబు|సమాధానం|జ)[\s.:)\-]*")
_EITHER = re.compile(r"/|\bor\b|లేదా")
# Words after a letter that take it back, or add another.
_HEDGE = re.compile(r"^(?:not|or|and|is)\b|\bmaybe\b|కాదు|లేదా|\bor \W?\w\W*$|^\(?[b-f]\b")
# Lower than for other answers, since the chance of every rival option has been weighed.
_SURE_TO_AWARD, _SURE_TO_REFUSE = 0.95, 0.97


def mark_choice(question: Question, answer: Answer) -> Verdict | None:
    family = family_of(question.answers) if question.type == "choice" else None
    if family is None:
        return None
    accepted, wordings = _accepted(question, family)
    text, words = _after_question(answer)
    written = as_options(text, family)
    if len(written) > 1:
        return _several(written, accepted, bool(_EITHER.search(normalize(text))))
    if not written and (worded := worded_option(text, family)):
        option, punctuation, wording = worded
        # `A` also opens a sentence, and the words may name another option than the letter does.
        clear = (
            (punctuation or option != "a") and not _HEDGE.search(wording) and not as_option(wording, family)
        )
        names_key = any(word_for_word(wording, each) for each in wordings)
        right = frozenset([option]) in accepted
        if not clear or (names_key and not right):
            return Verdict(float(right or names_key), "not a single clear option")
        written, words = frozenset([option]), _through_option(words, family)
    elif not written and any(word_for_word(text, each) for each in wordings):
        return Verdict(1.0, "the words of the option in the key", SURE_TO_AWARD)

    chances = option_chances(words, family)
    if chances is None or (not written and len(text) > 4):
        return _one(next(iter(written)), accepted, None) if written else Verdict(0.0, "not a clear option")
    option = max(chances, key=chances.__getitem__)
    right = frozenset([option]) in accepted
    agreeing = sum(chance for other, chance in chances.items() if (frozenset([other]) in accepted) == right)
    # Whether the word beside it was really struck out decides between a correction and two answers.
    struck = min((word.confidence for word in answer.words if word.struck), default=1.0)
    return _one(option, accepted, agreeing * min(1.0, 0.5 + struck))


def option_chances(words: Sequence[Word], family: Family) -> dict[str, float] | None:
    """The probability that the words are each option and nothing else. None without probabilities."""
    written = [word for word in words if not word.struck and not _ANSWER_WORD.fullmatch(word.text.casefold())]
    spellings, candidates = _candidates(tuple(family.items()))
    scores = log_likelihoods(written, candidates, ignore=_PUNCTUATION, fold_case=True)
    if scores is None:
        return None
    likelihoods = np.exp(scores)
    chances = dict.fromkeys(family, 0.0)
    for (option, spelling), likelihood in zip(spellings, likelihoods.tolist(), strict=False):
        usual = list(family).index(option) < _USUAL_OPTIONS and (family is not LETTERS or spelling == option)
        chances[option] += likelihood * (1.0 if usual else _RARE)
    rivals = _DOUBLE * likelihoods[len(spellings) :].sum() + _OTHER * max(1 - likelihoods.sum(), 0.0)
    total = sum(chances.values()) + float(rivals)
    return {option: chance / total for option, chance in chances.items()}


@cache
def _candidates(options: tuple[tuple[str, tuple[str, ...]], ...]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each option with each of its spellings; and those spellings, followed by any two options at once."""
    family = dict(options)
    spellings = [(option, spelling) for option, others in options for spelling in (option, *others)]
    pairs = ["".join(pair) for pair in permutations(family, 2) if "".join(pair) not in family]
    return spellings, [spelling for _, spelling in spellings] + pairs


def _accepted(question: Question, family: Family) -> tuple[set[frozenset[str]], list[str]]:
    """The sets of options that earn the marks, and the options' words where the key has them."""
    accepted, wordings = set(), []
    for answer in question.answers:
        options = as_options(answer, family)
        if not options and (worded := worded_option(answer, family)):
            options = frozenset([worded[0]])
            wordings.append(worded[2])
        if not options:
            wordings.append(answer)
        elif _EITHER.search(normalize(answer)):
            accepted |= {frozenset([option]) for option in options}
        else:
            accepted.add(options)
    return accepted, wordings


def _after_question(answer: Answer) -> tuple[str, Sequence[Word]]:
    """What follows a copied question."""
    texts = [word.text for word in answer.words] or answer.text.split()
    for index in range(len(texts) - 2, 0, -1):
        if texts[index].endswith("?") or _ANSWER_WORD.fullmatch(texts[index].casefold()):
            if len(" ".join(texts[:index])) < 8:  # Too short for a question: perhaps another option.
                break
            return " ".join(texts[index + 1 :]), answer.words[index + 1 :]
    return answer.text, answer.words


def _through_option(words: Sequence[Word], family: Family) -> Sequence[Word]:
    return next(([word] for word in words if as_option(word.text, family)), [])


def _one(option: str, accepted: set[frozenset[str]], reading: float | None) -> Verdict:
    award, refuse = (SURE_TO_AWARD, SURE_TO_REFUSE) if reading is None else (_SURE_TO_AWARD, _SURE_TO_REFUSE)
    if frozenset([option]) in accepted:
        return Verdict(1.0, f"chose {option.upper()}, as in the key", award, reading)
    if any(option in options for options in accepted):
        return Verdict(0.5, f"chose {option.upper()}, only part of the key")
    return Verdict(0.0, f"chose {option.upper()}, not the option in the key", refuse, reading)


def _several(written: frozenset[str], accepted: set[frozenset[str]], hedged: bool) -> Verdict:
    chose = f"chose {' and '.join(sorted(map(str.upper, written)))}"
    if written in accepted and not hedged:
        return Verdict(1.0, f"{chose}, as in the key", SURE_TO_AWARD)
    if not any(written & options for options in accepted):
        return Verdict(0.0, f"{chose}, none of them in the key", SURE_TO_REFUSE)
    return Verdict(0.0, f"{chose}: more than one option, unless one is crossed out")


def option_read(question: Question, words: Sequence[Word]) -> str:
    """The option for a transcript such as `8` or `(`, if the writing can only be one."""
    family, text = family_of(question.answers), text_of(words)
    if family is None or len(text) > 4 or len(as_options(text, family)) > 1:
        return ""
    chances = option_chances(words, family) or {}
    option = max(chances, key=chances.__getitem__, default="")
    as_written = as_option(text, family) == option and not text.startswith(("→", "-"))
    return option.upper() if option and chances[option] > 0.5 and not as_written else ""

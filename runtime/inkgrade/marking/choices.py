"""Marks a choice."""

from __future__ import annotations

from inkgrade.marking.key import Question
from inkgrade.marking.options import OPTION_FAMILIES, as_option
from inkgrade.marking.results import Answer
from inkgrade.marking.text import word_for_word
from inkgrade.marking.verdict import SURE_TO_AWARD, SURE_TO_REFUSE, Verdict


def mark_choice(question: Question, answer: Answer) -> Verdict | None:
    text = answer.text
    accepted = [_opening_option(answer) for answer in question.answers]
    if question.type != "choice" or not all(accepted):
        return None
    option = as_option(text)
    if option in accepted:
        return Verdict(1.0, "the option in the key", SURE_TO_AWARD)
    if any(option in family and accepted[0] in family for family in map(set, OPTION_FAMILIES)):
        return Verdict(0.0, "not the option in the key", SURE_TO_REFUSE)
    if any(word_for_word(text, answer) for answer in question.answers):
        return Verdict(1.0, "matches the key", SURE_TO_AWARD)
    return Verdict(float(_opening_option(text) in accepted), "not a single clear option")


def _opening_option(text: str) -> str | None:
    """The `B` of `B` or `B) Paris`, but not of `B, C`."""
    words = text.split()
    options = [option for word in words if (option := as_option(word.rstrip(",")))]
    return as_option(text) or (as_option(words[0]) if len(options) == 1 else None)

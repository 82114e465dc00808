"""A text as its content words, each with its phrase, its role and whether it is denied."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

from inkgrade.marking.language import english
from inkgrade.marking.language.lexicon import Lexicon
from inkgrade.marking.language.numerals import joined
from inkgrade.marking.language.words import CONTENT, Word, analyse, content_word
from inkgrade.marking.text import LETTER, bare

AFFIRMED, UNCLEAR, DENIED = 1, 0, -1

_TOKEN = re.compile(
    r"(?<![\w)])-?\d+(?:,\d{2,3}){0,9},\d{3}(?!\d)|(?<![\w)])-?\d+(?:\.\d+|/\d+)?|[a-z]+\d[a-z\d]*|\d+"
    rf"|(?:(?![\u0c00-\u0c7f]){LETTER})+|[\u0c00-\u0c63]+|[.?!;।,/+=<>]"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:can|won)['’]t\b", "can not"),
        (r"n['’]t\b", " not"),
        (r"\bnot only\b|['’]s\b|(?<=\d)(?:st|nd|rd|th)\b", ""),
        (r"\b(?:could|might) be\b", "maybe"),
        (r"\b(?:rather than|instead of)\b", ", not"),
        (r"\b(non|anti)[- ]", r"\1"),
        (r"\be\.g\.|\bi\.e\.|[•→]|->", ","),
        # The numbers of a list, and the stops of initials and short forms.
        (r"(?:^|(?<=\s))\(?(?:\d|[ivx]{1,3}|[a-d])\)|^1\.(?= )|(?<=[^\d\s] )[2-9]\.(?= \D)", ";"),
        (r"(?<![^\s.])(dr|mr|[a-z]|[\u0c00-\u0c63]{1,2}|ఆర్|ఎస్|ఎం)\.(?= ?[^\s\d])", r"\1 "),
        (r"\b(vitamin|group|class|type|plan|point|విటమిన్) a\b", r"\1 ఎ"),
        (r"(?<=\d) ?°", " degrees "),
        ("%", " percent "),
    )
]
_COMMANDS = frozenset(english.COMMANDS.split())
_OPERATORS = "+=<>"
_LONGEST_PHRASE = 3
_WORDS_KEPT = 1 << 16


@dataclass
class Term:
    """A content word in its place. `phrase` counts through the text, and so does `place`, by tokens."""

    word: Word
    place: int
    phrase: int
    polarity: int = AFFIRMED
    role: str = ""


@dataclass
class Sentence:
    terms: list[Term] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    """All its tokens, with the punctuation."""
    alternatives: list[int] = field(default_factory=list)
    """The places of `or`, `maybe` and their like."""

    @property
    def asks(self) -> bool:
        """A question or an instruction, such as an exam paper sets."""
        words = [word for word in self.words if word.use != "stop"]
        if not words:
            return False
        if self.words[-1].text == "?":
            return any(word.use == "question" for word in words)
        if words[0].text in _COMMANDS:
            return len(words) > 2 and not any(word.finite for word in words[:3])
        # `When it rains` and `ఏ వాయువూ లేదు` (there is no gas) ask nothing.
        asking = [word for word in words if word.use == "question" and (word.telugu or word is words[0])]
        denies = any(word.negation for word in words)
        return any(
            word.text not in ("when", "where") and not (denies and word.text == "ఏ") for word in asking
        )


class Parser:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.word = lru_cache(_WORDS_KEPT)(self._word)
        self.compound = lru_cache(_WORDS_KEPT)(lambda text: content_word(text, lexicon))
        self._phrase_starts = {phrase.partition(" ")[0] for phrase in lexicon.same if " " in phrase}

    def parse(self, text: str) -> list[Sentence]:
        return self.parse_parts([text])[0]

    def parse_parts(self, texts: Sequence[str]) -> list[list[Sentence]]:
        """Places and phrases count on from one part to the next."""
        parts: list[list[Sentence]] = []
        phrase = place = 0
        for words in map(self._words, texts):
            parts.append([])
            start = 0
            for end, word in enumerate(words, 1):
                if word.use == "stop" or end == len(words):
                    sentence, phrase = _sentence(words[start:end], place + start, phrase)
                    parts[-1].append(sentence)
                    start = end
            place += len(words)
        return parts

    def _words(self, text: str) -> list[Word]:
        text = bare(text.replace("\n", " ; "))
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        return self._with_phrases(_with_numbers([self.word(token) for token in _TOKEN.findall(text)]))

    def _word(self, token: str) -> Word:
        if token in _OPERATORS:
            return Word(token, "operator")
        if token in ".?!;।,/":
            return Word(token, {",": "comma", "/": "slash"}.get(token, "stop"))
        return analyse(token, self.lexicon)

    def _with_phrases(self, words: list[Word]) -> list[Word]:
        """Each word of `carbon dioxide` takes on the meaning of the two together."""
        for start, first in enumerate(words):
            for opening in self._phrase_starts.intersection(first.stems):
                phrases = [opening]
                for end in range(start + 1, min(start + _LONGEST_PHRASE, len(words))):
                    phrases = [
                        f"{each} {stem}" for each in phrases for stem in words[end].stems or [words[end].text]
                    ]
                    for phrase in filter(self.lexicon.same.__contains__, phrases):
                        words[start : end + 1] = [
                            self._as_part(word, phrase) for word in words[start : end + 1]
                        ]
        return words

    def _as_part(self, word: Word, phrase: str) -> Word:
        tables = {name: getattr(self.lexicon, name) for name in ("same", "opposite", "kind")}
        changes = {name: frozenset(table.get(phrase, ())) for name, table in tables.items()}
        return replace(word, **changes)  # type: ignore[arg-type]


def _with_numbers(words: list[Word]) -> list[Word]:
    result: list[Word] = []
    for word in words:
        last = result[-1] if result else None
        spelt = word.number is not None and not word.text[-1].isdigit()
        if spelt and last and last.number and (number := joined(last.number, word.number or Fraction(0))):
            result[-1] = replace(last, text=f"{last.text} {word.text}", number=number)
        else:
            result.append(word)
    return result


def _sentence(words: list[Word], first_place: int, first_phrase: int) -> tuple[Sentence, int]:
    """Also returns the number of the next phrase."""
    sentence = Sentence(words=words)
    phrases: list[tuple[list[Word], list[Term]]] = [([], [])]
    for place, word in enumerate(words, first_place):
        if word.use in ("comma", "joiner", "break"):
            phrases.append(([], []))
        phrases[-1][0].append(word)
        if word.use == CONTENT:
            term = Term(word, place, first_phrase + len(phrases) - 1, role=word.role)
            phrases[-1][1].append(term)
            sentence.terms.append(term)
        if word.use in ("alternative", "slash"):
            sentence.alternatives.append(place)
        following = (
            words[place - first_place + 1 : place - first_place + 2] if word.telugu and word.finite else []
        )
        if following and following[0].use not in ("comma", "stop", "small", "denial"):
            phrases.append(([], []))
    # Telugu also lists alternatives by repeating -ఓ or కానీ.
    for marks in (lambda text: text.endswith("ో") and text[-2:] not in ("లో", "తో"), "కానీ".__eq__):
        places = [place for place, word in enumerate(words, first_place) if marks(word.text)]
        sentence.alternatives += places if len(places) > 1 else []
    _set_roles(words, first_place, sentence.terms)
    _set_polarity(phrases)
    return sentence, first_phrase + len(phrases)


def _set_roles(words: list[Word], first_place: int, terms: list[Term]) -> None:
    """A preposition marks the next content word, and a postposition the last."""
    at = {term.place: term for term in terms}
    for place, word in enumerate(words, first_place):
        if word.use == "role":
            near = (place - 1,) if word.telugu else (place + 1, place + 2)
            if term := next((at[each] for each in near if each in at), None):
                term.role = word.role
    # In `from the hot body to the cold body` it is the adjective that tells the two apart.
    for term in terms:
        if term.role and term.word.telugu and term.place - 1 in at and not at[term.place - 1].role:
            others = (each for place in range(term.place - 5, term.place + 6) if (each := at.get(place)))
            if any(each is not term and each.word.stems[0] == term.word.stems[0] for each in others):
                at[term.place - 1].role = term.role


def _set_polarity(phrases: list[tuple[list[Word], list[Term]]]) -> None:
    """A denial covers its phrase and the items of a list that share its verb.

    `Without X there is no Y` affirms, and `without X` alone may or may not, so both are left unclear.
    """
    waiting: list[Term] = []
    denying = conditional = False
    for words, terms in phrases:
        denials = [word for word in words if word.negation == "denial"]
        has_verb = any(word.finite for word in words)
        conditional = conditional or any(word.negation == "condition" for word in words)
        opening = next((word for word in words if word.use not in ("comma", "joiner")), None)
        if opening and opening.use == "break":
            waiting, denying = [], False
        if denials:
            compares = any(word.role == "than" for word in words)
            stacked = len(denials) > 1 and not any(word.text == "nor" for word in denials)
            polarity = UNCLEAR if conditional or stacked or (compares and not _plain(words)) else DENIED
            _set(terms + (waiting if denials[0].telugu or _shares_verb(words, waiting) else []), polarity)
            denying = polarity == DENIED and not denials[0].telugu and bool(terms)
        elif denying and not has_verb and len(terms) <= 3:
            _set(terms, DENIED if len(terms) <= 2 or any(word.text == "or" for word in words) else UNCLEAR)
        else:
            denying = False
            if any(word.negation for word in words):
                _set(terms, UNCLEAR)
        if has_verb or denials:
            waiting = []
        else:
            waiting += terms


def _set(terms: list[Term], polarity: int) -> None:
    for term in terms:
        term.polarity = polarity


def _shares_verb(words: list[Word], waiting: list[Term]) -> bool:
    """As `coal` does in `coal and oil are not renewable` and in `coal, a fuel, is not renewable`."""
    if len(words) < 2 or words[1].text in english.PRONOUNS.split():
        return False
    return words[1].finite or (
        words[0].use == "joiner" and len(waiting) <= 2 and any(w.finite for w in words)
    )


def _plain(words: list[Word]) -> bool:
    """`A is not bigger than B` denies, but `nothing is bigger than B` and `B కంటే పెద్దది లేదు` affirm."""
    return not any(word.text in ("no", "nothing", "none", "లేదు", "లేవు", "లేరు") for word in words)

"""One word, analysed."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from inkgrade.marking.language import english, telugu
from inkgrade.marking.language.lexicon import Lexicon, groups
from inkgrade.marking.language.numerals import word_value
from inkgrade.marking.language.sounds import is_telugu, skeleton, sound
from inkgrade.marking.quantities import as_number

CONTENT = "content"
_CLASSES = {
    word: name
    for language in (english, telugu)
    for name, words in {
        "small": language.SMALL_WORDS,
        "light verb": language.LIGHT_VERBS,
        "denial": language.DENIALS,
        "condition": language.CONDITIONS,
        "alternative": language.ALTERNATIVES,
        "joiner": language.JOINERS,
        "break": language.BREAKS,
        "question": language.QUESTION_WORDS,
        "role": " ".join(language.ROLES.values()),
    }.items()
    for word in words.split()
} | dict.fromkeys(telugu.COMMANDS.split(), "question")
_ROLES = {
    word: role for each in (english, telugu) for role, words in each.ROLES.items() for word in words.split()
}
# Misspelt, a long small word is still one. A short one may be another word altogether.
_CLASSES_BY_SOUND = {
    sound(word): name for word, name in _CLASSES.items() if is_telugu(word) and len(word) > 4
}
_CLASSES_BY_SOUND |= {sound(word): "denial" for word in ("లేదు", "లేవు", "కాదు")}
_NO_GROUPS: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Word:
    """`use` is `CONTENT` or the class of a grammatical word. The groups are those of the `Lexicon`."""

    text: str
    use: str = CONTENT
    telugu: bool = False
    sound: str = ""
    stems: tuple[str, ...] = ()
    number: Fraction | None = None
    negation: str = ""
    finite: bool = False
    role: str = ""
    known: bool = False
    weight: float = 1.0
    same: frozenset[int] = _NO_GROUPS
    near: frozenset[int] = _NO_GROUPS
    opposite: frozenset[int] = _NO_GROUPS
    kind: frozenset[int] = _NO_GROUPS

    @cached_property
    def skeletons(self) -> frozenset[str]:
        """Needed only to meet a word in the other script."""
        stems = (stem.removesuffix("'") for stem in self.stems)
        forms = (*stems, self.sound) if self.telugu else (self.text, self.text.removesuffix("s"))
        return frozenset(skeleton(form, self.telugu) for form in forms)

    def __hash__(self) -> int:
        """Words are looked up all the time, and the other fields mostly follow from the text."""
        return hash(self.text)


def analyse(text: str, lexicon: Lexicon) -> Word:
    """`text` is one token in its normal form."""
    in_telugu, spoken = is_telugu(text), sound(text)
    number = as_number(text) if text[-1].isdigit() else word_value(text)
    if number is not None:
        return Word(
            text, CONTENT, in_telugu, spoken, (text,), number=Fraction(number), known=True, weight=1.5
        )
    use = _CLASSES.get(text) or (in_telugu and _CLASSES_BY_SOUND.get(spoken))
    if use:
        negation = use if use in ("denial", "condition") else ""
        finite = use == "light verb" or (in_telugu and use == "denial")
        return Word(text, use, in_telugu, spoken, negation=negation, finite=finite, role=_ROLES.get(text, ""))
    return content_word(text, lexicon)


def content_word(text: str, lexicon: Lexicon) -> Word:
    in_telugu, spoken = is_telugu(text), sound(text)
    negation, finite, role = "", False, ""
    if in_telugu:
        negation, positive = telugu.negation(text, lexicon.verbs)
        finite = negation == "denial" or (not negation and telugu.is_finite(text))
        stems = telugu.stems(sound(positive), verb=finite or bool(negation))
        role = "" if finite or negation else telugu.role(text)
        # Telugu and English stems share an alphabet, and must not meet in the lexicon's tables.
        stems = tuple(f"{stem}'" for stem in stems)
    else:
        stems = tuple(map(english.stem, dict.fromkeys([lexicon.irregular.get(text, text), text])))
    weight = (0.6 if stems[0] in lexicon.common else 1.0) * (0.7 if finite else 1.0)
    return Word(
        *(text, CONTENT, in_telugu, spoken, stems, None, negation, finite, role),
        known=text in lexicon.known or (not in_telugu and text.removesuffix("s") in lexicon.known),
        weight=weight,
        same=groups(lexicon.same, stems),
        near=groups(lexicon.near, stems),
        opposite=groups(lexicon.opposite, stems),
        kind=groups(lexicon.kind, stems),
    )

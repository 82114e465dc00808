"""What an answer does with each point of the key."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, product

from inkgrade.marking.language.likeness import LIKELY
from inkgrade.marking.language.parsing import DENIED as NEGATIVE
from inkgrade.marking.language.parsing import UNCLEAR, Term
from inkgrade.marking.written.alignment import Alignment
from inkgrade.marking.written.expected import KeyPoint

FOUND, PARTLY, MISSED = "found", "partly found", "missed"
DENIED, CONTRADICTED, SWAPPED, HEDGED = (
    "negation differs",
    "contradicted",
    "swapped",
    "one of several guesses",
)
WRONG = (DENIED, CONTRADICTED, SWAPPED, HEDGED)

_ALL, _ENOUGH, _SOME = 0.85, 0.7, 0.3
_DOUBTFUL_CREDIT = 0.4
_REACH = 3  # tokens
# The other roles come from endings that many words have by chance.
_PLAIN_ROLES = ("from", "than", "around")
# Longer answers use `or` to explain, and stray numbers to illustrate.
_SHORT_ANSWER = 14


@dataclass(frozen=True)
class Finding:
    """`instead` is the word that contradicts the point; `replaced`, that an unknown one has its place."""

    point: KeyPoint
    state: str
    coverage: float
    instead: str = ""
    replaced: bool = False
    unclear: bool = False


def find(alignment: Alignment, point: KeyPoint) -> Finding:
    key, weights = alignment.expected.terms, alignment.expected.weights
    said = _said(alignment, point)
    present = [index for index in point.needed if said[index]]
    near = {index: _DOUBTFUL_CREDIT for index in point.needed if 0 < alignment.grades[index] < LIKELY}
    earned = sum(weights[index] * credit for index, credit in (near | dict.fromkeys(present, 1.0)).items())
    coverage = earned / sum(weights[index] for index in point.needed)
    compares = any(key[index].role == "than" for index in point.context)
    if rival := _rival(alignment, point, said):
        # `It does not contract` may mean `it expands`, and `B is slower than A` that `A is faster than B`.
        if rival.polarity == key[point.needed[0]].polarity and not (compares and rival.word.opposite):
            return Finding(point, CONTRADICTED, coverage, rival.word.text)
        return Finding(point, PARTLY, coverage, unclear=True)
    replaced = any(_is_replaced(alignment, index) for index in point.needed if index not in present)
    if not present:
        return Finding(point, MISSED, coverage, replaced=replaced)
    phrases = {term.phrase for index in present for term in said[index]}
    beside = [term for term in alignment.extra if term.phrase in phrases]
    agreement = [_agreement(key[index], said[index], len(alignment.terms)) for index in present]
    # An opening `No,` may be the key's denial, and a denial of some of its words need not deny the point.
    says_no = alignment.sentences[0].words[0].use == "denial" and key[present[0]].polarity == NEGATIVE
    if min(agreement) < 0 and (says_no or (sum(agreement) >= 0 and len(alignment.terms) <= _SHORT_ANSWER)):
        return Finding(point, PARTLY, coverage, unclear=True)
    if sum(agreement) < 0 and _roles_swapped(key, said):  # `Never from B to A`
        return Finding(point, PARTLY, coverage, unclear=True)
    if sum(agreement) < 0:
        # What is denied may be something else than the key's statement.
        return Finding(point, DENIED, coverage, unclear=max(agreement) >= 0 or bool(beside))
    if guesses := _other_guesses(alignment, present):
        # One other word after `or` may be a second name for the same thing.
        return Finding(point, HEDGED if guesses > 1 else PARTLY, coverage, unclear=guesses == 1)
    if _roles_swapped(key, said) or _pairs_crossed(alignment, point):
        return Finding(point, SWAPPED, coverage, unclear=bool(beside))
    if any(_is_bounded(key[index], said[index]) for index in present):
        return Finding(point, PARTLY, coverage, unclear=True)
    # `Fleming` is all of `Alexander Fleming` that an answer needs, but `Alexander Bell` is not.
    named = not beside and len(point.needed) <= 3 and not all(key[index].word.finite for index in present)
    # Without the prompt, any word that is left out may be the very one that was asked for.
    enough = (
        (_SOME if named else _ENOUGH) if alignment.expected.prompt or alignment.expected.is_listed else _ALL
    )
    made = coverage >= enough and not (
        replaced and (coverage < _ALL or len(alignment.terms) <= _SHORT_ANSWER)
    )
    state = FOUND if made else PARTLY if coverage >= _SOME else MISSED
    return Finding(point, state, coverage, replaced=replaced, unclear=min(agreement) <= 0)


def _said(alignment: Alignment, point: KeyPoint) -> dict[int, list[Term]]:
    """The point's matches. A word that other points have too counts only beside this one's own words."""
    own = _own_phrases(alignment, point)
    # With nothing of its own to look for, a point is made wherever its words are.
    anywhere = not point.anchors or any(index in point.anchors for index in point.needed)
    said = {
        index: [t for t in alignment.matches[index] if anywhere or index in point.anchors or t.phrase in own]
        for index in point.context
    }
    # Of several uses of a word, those among the point's other words are the ones that speak of it.
    uses = Counter(term.phrase for terms in said.values() for term in {t.phrase: t for t in terms}.values())
    for index, terms in said.items():
        if len(terms) > 1:
            most = max(uses[term.phrase] for term in terms)
            said[index] = [term for term in terms if uses[term.phrase] == most]
    return said


def _own_phrases(alignment: Alignment, point: KeyPoint) -> set[int]:
    return {phrase for index in point.anchors for phrase in alignment.phrases[index]}


def _agreement(wanted: Term, said: list[Term], length: int) -> int:
    """1 if the answer affirms or denies the term as the key does, -1 if it does the reverse, else 0."""
    found = {term.polarity for term in said}
    if wanted.polarity in found:
        both_ways = wanted.polarity != UNCLEAR and -wanted.polarity in found
        return 0 if both_ways and length <= _SHORT_ANSWER else 1
    return max(wanted.polarity * polarity for polarity in found)


def _is_bounded(wanted: Term, said: list[Term]) -> bool:
    """`Less than 7` is not 7."""
    return wanted.word.number is not None and all((t.role == "than") != (wanted.role == "than") for t in said)


def _rival(alignment: Alignment, point: KeyPoint, said: dict[int, list[Term]]) -> Term | None:
    """Another number, an opposite or another thing of the kind, where the answer lacks the key's own word."""
    own = _own_phrases(alignment, point)
    lone = len(alignment.expected.points) == 1
    present = any(said[index] for index in point.needed)
    for index in point.context:
        if said[index] or 0 < alignment.grades[index] < LIKELY:
            continue
        if index in point.needed:
            candidates = [term for term, _ in alignment.rivals[index]]
        else:
            candidates = alignment.opposed(index) if present else []
        for term in candidates:
            if term.place in alignment.extra_places:
                short = len(alignment.terms) <= _SHORT_ANSWER and (lone or not own)
                if short or term.phrase in own or _is_replaced(alignment, index, term.place):
                    return term
            elif term.phrase in own and term in alignment.opposed(index):
                sources = alignment.sources.get(term.place, ())
                if sources and not any(source in said for source in sources):
                    return term
    return None


def _is_replaced(alignment: Alignment, index: int, place: int | None = None) -> bool:
    """A word from outside the key stands next to the missing term's neighbour, just where the term did."""
    key = alignment.expected.terms
    for neighbour in (index - 1, index + 1):
        if 0 <= neighbour < len(key) and abs(step := key[index].place - key[neighbour].place) <= 3:
            places = {term.place + step for term in alignment.matches[neighbour]}
            if place in places if place is not None else places & alignment.extra_places:
                return True
    return False


def _other_guesses(alignment: Alignment, present: list[int]) -> int:
    """How many alternatives the answer offers to the key's words. One that rules them out counts twice."""
    if alignment.expected.offers_choice or len(alignment.terms) > _SHORT_ANSWER:
        return 0
    signs = [place for sentence in alignment.sentences for place in sentence.alternatives]
    places = [term.place for index in present for term in alignment.matches[index]]
    rivals = {term.place for index in present for term, _ in alignment.rivals[index]} & alignment.extra_places
    if any(abs(sign - place) <= _REACH for sign in signs for place in places):
        others = [
            each for each in alignment.extra_places if any(abs(sign - each) <= _REACH for sign in signs)
        ]
        return len(others) and min(len(others), len(signs)) + (bool(rivals) or len(signs) > 1)
    # A bare list of candidates needs no `or`.
    rivals = max(({term.place for term, _ in alignment.rivals[index]} & rivals for index in present), key=len)
    listed = len(rivals) + len(places) >= len(alignment.terms) - 1
    return len(rivals) if listed and len(rivals) > len(alignment.expected.points) == 1 else 0


def _roles_swapped(key: list[Term], said: dict[int, list[Term]]) -> bool:
    """Two terms have exchanged their parts: `from A to B` has become `from B to A`."""
    stems = Counter(key[index].word.stems[0] for index in said)
    once = {
        index: terms[0] for index, terms in said.items() if len(terms) == 1 == stems[key[index].word.stems[0]]
    }
    marked = [index for index in once if key[index].role]
    for one, other in product(marked, once):
        role, ours, theirs = key[one].role, once[one], once[other]
        moved = theirs.role == role not in (ours.role, key[other].role) and ours.phrase == theirs.phrase
        if moved and (role in _PLAIN_ROLES or ours.role == key[other].role) and not theirs.word.finite:
            return True
    # In English, only the order and `by` show who does what.
    for one in once:
        if one + 1 in once and one + 2 in once and not key[one].word.telugu and len(said) <= 4:
            wanted, written = key[one : one + 3], [once[index] for index in range(one, one + 3)]
            if _gaps(written[::-1]) == _gaps(wanted) and written[0].role == wanted[2].role:
                return True
            if min(_gaps(written)) > 0 and {written[2].role, wanted[2].role} == {"by", ""}:
                return True
    return False


def _gaps(terms: list[Term]) -> list[int]:
    return [after.place - before.place for before, after in pairwise(terms)]


def _pairs_crossed(alignment: Alignment, point: KeyPoint) -> bool:
    """The point's words lie in different phrases, each of them beside the words of another point."""
    homes = [alignment.phrases[index] for index in point.anchors if alignment.matches[index]]
    if len(homes) < 2 or set.intersection(*homes):
        return False
    others = [
        index for each in alignment.expected.points if each.number != point.number for index in each.anchors
    ]
    foreign = {phrase for index in others for phrase in alignment.phrases[index]}
    return all(home <= foreign for home in homes)

"""An answer against one accepted answer or list of points: the share that it earns, and the evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from inkgrade.marking.language.likeness import LIKELY
from inkgrade.marking.language.parsing import DENIED as NEGATIVE
from inkgrade.marking.language.parsing import Sentence
from inkgrade.marking.language.words import CONTENT
from inkgrade.marking.written import findings
from inkgrade.marking.written.alignment import Alignment
from inkgrade.marking.written.findings import FOUND, MISSED, PARTLY, WRONG, Finding
from inkgrade.marking.written.nearness import WordVectors, nearness

_CREDIT = {FOUND: 1.0, PARTLY: 0.5}
_STATES = (FOUND, PARTLY, MISSED, *WRONG)


@dataclass(frozen=True)
class Comparison:
    """Any `doubt` forbids a final mark, except zero for an answer that is plainly wrong or copied."""

    findings: Sequence[Finding]
    share: float
    evidence: dict[str, float]
    copied: bool = False
    doubt: str = ""
    words: int = 0
    own_words: int = 0


def compare(alignment: Alignment, vectors: WordVectors) -> Comparison:
    expected, terms = alignment.expected, alignment.terms
    found = _best_wordings([findings.find(alignment, point) for point in expected.points])
    counted = _counted(found)
    count = max(len(counted), 1)
    share = min(round(sum(_CREDIT.get(each.state, 0) * each.point.worth for each in counted), 6), 1.0)
    states = [each.state for each in counted]
    needed = [index for each in counted for index in each.point.needed]
    matched = [index for index in needed if alignment.matches[index]]
    given = [index for index, given in enumerate(expected.given) if given]
    size = max(len(terms), 1)
    in_order, grammar = _in_order(alignment), _grammar(alignment.sentences)
    evidence = {
        "share": share,
        "all found": share == 1,
        "none found": share == 0,
        **{state: states.count(state) / count for state in _STATES},
        "any wrong": any(each.state in WRONG for each in found),
        "coverage": sum(each.coverage for each in counted) / count,
        "best coverage": max((each.coverage for each in counted), default=0),
        "worst coverage": min((each.coverage for each in counted), default=0),
        "words missing": math.log1p(len(needed) - len(matched)) / 2,
        "words matched": math.log1p(len(matched)) / 2,
        "weakest match": min((alignment.grades[index] for index in matched), default=1) * 5 - 4,
        "doubtful match": any(0 < alignment.grades[index] < LIKELY for index in needed),
        "replaced": sum(each.replaced for each in counted) / count,
        "unclear negation": any(each.unclear for each in counted),
        "stray negation": _has_denial(alignment.sentences) and not _has_denial(expected.sentences),
        "key denies": _has_denial(expected.sentences),
        "number missed": any(expected.terms[i].word.number is not None for i in needed if i not in matched),
        "number matched": any(expected.terms[index].word.number is not None for index in matched),
        "rival beside": any(
            t.place in alignment.extra_places for i in matched for t, _ in alignment.rivals[i]
        ),
        "opposite anywhere": any(
            alignment.opposed(i) and not each for i, each in enumerate(alignment.matches)
        ),
        "alternatives": min(sum(len(each.alternatives) for each in alignment.sentences), 3) / 3,
        "frame": sum(bool(alignment.matches[index]) for index in given) / max(len(given), 1),
        "from key": len(alignment.sources) / size,
        "extra": len(alignment.extra) / size,
        "no extra": not alignment.extra,
        "extra count": math.log1p(len(alignment.extra)) / 3,
        "extra unknown": sum(not term.word.known for term in alignment.extra) / size,
        "other script": _other_script(alignment),
        "length": math.log1p(len(terms)) / 3,
        "empty": not terms,
        "copied": alignment.copied and not terms,
        "key length": math.log1p(len(needed)) / 3,
        "one point": len(counted) == 1,
        "has prompt": bool(expected.prompt) and not expected.all_given,
        "all given": expected.all_given and bool(expected.prompt),
        "open question": expected.is_open,
        "in order": in_order,
        "grammar": grammar,
        **nearness(alignment, needed, vectors),
    }
    only_prompt = bool(expected.prompt and terms) and not matched and not alignment.extra
    copied = bool(evidence["copied"]) or (only_prompt and len(terms) > 2)
    doubt = _doubt(alignment, found, in_order, grammar)
    evidence["doubt"] = bool(doubt)
    words = sum(len(each.words) for each in alignment.sentences)
    return Comparison(found, share, evidence, copied, doubt, words, len(alignment.extra))


def _merit(finding: Finding) -> tuple[float, bool, float]:
    return _CREDIT.get(finding.state, 0), finding.state in WRONG, finding.coverage


def _best_wordings(found: list[Finding]) -> list[Finding]:
    return [max(group, key=_merit) for _, group in groupby(found, lambda each: each.point.number)]


def _counted(found: list[Finding]) -> list[Finding]:
    """The best points, as many as make up the question's marks."""
    counted, worth = [], 0.0
    for finding in sorted(found, key=_merit, reverse=True):
        if worth < 0.999:
            counted.append(finding)
            worth += finding.point.worth
    return counted


def _doubt(alignment: Alignment, found: list[Finding], in_order: float, grammar: float) -> str:
    expected = alignment.expected
    points, prose = expected.points, _grammar(expected.sentences) > 0
    listed = all(len(point.needed) <= 2 for point in points) and len(points) > 1
    jumbled = in_order < 0.5 and min(len(alignment.sources), expected.given.count(False)) >= 4 and not listed
    padded = len(alignment.extra) >= max(5, len(alignment.sources)) and len(alignment.sources) > 0
    if not grammar and ((prose and jumbled) or padded):
        return "key words in a heap, not a statement"
    if _changed_places(alignment):
        return "two of the key's words have changed places"
    if _among_others(alignment):
        return "it lists other things too"
    # Which point each word of the answer belongs to, in the order written.
    once = [(point.number, alignment.matches[index]) for point in points for index in point.anchors]
    owners = {terms[0].place: number for number, terms in once if len(terms) == 1}
    turns = [owner for owner, _ in groupby(owners[place] for place in sorted(owners))]
    named = any(expected.given[i] and alignment.matches[i] for point in points for i in point.anchors)
    if expected.is_ordered and not named and turns != sorted(turns):
        return "the parts are in another order than the question's"
    one_phrase = len({term.phrase for term in alignment.terms}) < len(set(turns))
    if one_phrase and len(turns) > len(set(turns)):
        return "it is not clear which words go together"
    if any(sentence.asks for sentence in alignment.sentences) and not any(s.asks for s in expected.sentences):
        return "it reads as a question"
    if not alignment.terms and not alignment.copied:
        return "it has no words to compare with the key"
    if not expected.terms:
        return "the key has no words to look for"
    if expected.all_given and expected.prompt and any(each.coverage < 1 for each in found):
        return "the question already has the key's words"
    return ""


def _changed_places(alignment: Alignment) -> bool:
    """Within one phrase, each of two words now stands before the word that followed the other in the key."""
    ours, theirs = (
        [word.stems[0] if word.stems else word.text for each in sentences for word in each.words] + [""]
        for sentences in (alignment.expected.sentences, alignment.all_sentences)
    )
    moves = {
        (wanted.phrase, ours[wanted.place + 1], theirs[said[0].place + 1])
        for wanted, said in zip(alignment.expected.terms, alignment.matches, strict=True)
        if len(said) == 1 and len(alignment.sources[said[0].place]) == 1
    }
    return any(before != after and (phrase, after, before) in moves for phrase, before, after in moves)


def _among_others(alignment: Alignment) -> bool:
    """A bare list in which the key's words are outnumbered, as when a pupil names all the candidates."""
    items = [list(terms) for _, terms in groupby(alignment.terms, lambda term: term.phrase)]
    others = sum(not any(term.place in alignment.sources for term in item) for item in items)
    return len(items) > others > len(items) - others and all(len(item) <= 3 for item in items)


def _in_order(alignment: Alignment) -> float:
    """The share of neighbours in the answer that come in the same order, and close together, in the key."""
    sources = [alignment.sources[place] for place in sorted(alignment.sources)]
    kept = [any(0 <= b - a <= 2 for a in ones for b in others) for ones, others in pairwise(sources)]
    return sum(kept) / len(kept) if kept else 1.0


def _grammar(sentences: Sequence[Sentence]) -> float:
    """The share of small words, where a Telugu sentence that ends in a verb counts as having some."""
    words = [word for each in sentences for word in each.words if word.use not in ("stop", "comma", "slash")]
    if not words:
        return 0.0
    if words[-1].telugu and words[-1].finite:
        return 0.5
    return sum(word.use not in (CONTENT, "joiner") for word in words) / len(words)


def _has_denial(sentences: Sequence[Sentence]) -> bool:
    return any(
        any(term.polarity == NEGATIVE for term in each.terms)
        or any(w.negation == "denial" for w in each.words)
        for each in sentences
    )


def _other_script(alignment: Alignment) -> float:
    scripts = {term.word.telugu for term in alignment.expected.terms if term.word.number is None}
    return sum(term.word.telugu not in scripts for term in alignment.extra) / max(len(alignment.terms), 1)

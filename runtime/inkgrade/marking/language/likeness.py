"""Whether a written word is the key's word: in another form, misspelt, translated, or its very opposite."""

from __future__ import annotations

import re

from rapidfuzz.distance import OSA, Prefix

from inkgrade.marking.language.words import Word

SAME, SYNONYM, MISSPELT, LIKELY, DOUBTFUL = 1.0, 0.95, 0.9, 0.8, 0.5
RIVAL, OPPOSITE = -0.5, -1.0

_UNDOING = re.compile("un|non|in|im|ir|il|dis|anti|de|a|an|ana|nir|ni|nis|vi|dur|prati")
# One vowel tells a sulphate from a sulphite, and ethane from ethene.
_CHEMICAL = re.compile("(?:at|it|id|[aey]n|(?:e|ai|i)[TDn])e?'?$")


def likeness(wanted: Word, written: Word) -> float:
    """One of this module's grades, or 0 for words that have nothing to do with each other."""
    if wanted.number is not None or written.number is not None:
        if wanted.number is None or written.number is None:
            return 0.0
        return SAME if wanted.number == written.number else RIVAL
    if wanted.text == written.text:
        return SAME
    if not set(wanted.stems).isdisjoint(written.stems):
        return _same_stem(wanted, written)
    if wanted.same & written.same:
        return SYNONYM
    if wanted.opposite & written.same or _one_undoes_other(wanted, written):
        return OPPOSITE
    if wanted.kind & written.kind:
        return RIVAL
    if wanted.near & written.near:
        return LIKELY
    return (
        _spelling(wanted, written) if wanted.telugu == written.telugu else _transliteration(wanted, written)
    )


def _same_stem(wanted: Word, written: Word) -> float:
    """Stems ignore vowel length, which is all that parts నెల (month) from నేల (soil)."""
    if not wanted.telugu or wanted.text[1:2] == written.text[1:2]:
        return SAME
    short = len(min(set(wanted.stems) & set(written.stems), key=len)) <= 5
    return DOUBTFUL if short and wanted.known and written.known else MISSPELT


def _one_undoes_other(one: Word, other: Word) -> bool:
    """As insoluble does soluble, and అలోహం లోహం."""
    stem, longer = one.stems[0], other.stems[0]
    if len(stem) > len(longer):
        stem, longer = longer, stem
    if not longer.endswith(stem) or len(stem) < (4 if one.known and other.known else 6):
        return False
    return bool(_UNDOING.fullmatch(longer.removesuffix(stem)))


def _spelling(wanted: Word, written: Word) -> float:
    ours, theirs = wanted.sound, written.sound
    if ours[:1] != theirs[:1] and ours[1:4] != theirs[1:4]:
        return 0.0
    pairs = [(ours, theirs), *((one, other) for one in wanted.stems for other in written.stems)]
    one, other = min(pairs, key=lambda pair: OSA.normalized_distance(*pair))
    length, slips = len(one.rstrip("'")), OSA.distance(one, other)
    if slips > (length >= 5) + (length >= 9):
        shared = Prefix.similarity(ours, theirs)
        return DOUBTFUL if shared >= max(5, 0.6 * min(len(ours), len(theirs))) else 0.0
    endings = _CHEMICAL.search(one), _CHEMICAL.search(other)
    other_compound = endings[0] and endings[1] and one[: endings[0].start()] == other[: endings[1].start()]
    if written.known or (other_compound and wanted.telugu) or any(map(str.isdigit, ours)):
        return DOUBTFUL
    return MISSPELT if ours[0] == theirs[0] and slips == 1 else LIKELY


def _transliteration(wanted: Word, written: Word) -> float:
    if max(map(len, wanted.skeletons & written.skeletons), default=0) >= 3:
        close = OSA.normalized_similarity(wanted.sound.lower(), written.sound.lower()) >= 0.3
        return LIKELY if close or len(max(wanted.skeletons, key=len)) > 3 else DOUBTFUL
    for one in wanted.skeletons:
        for other in written.skeletons:
            if len(one) >= 5 and one[0] == other[:1] and OSA.distance(one, other) == 1:
                return LIKELY if len(one) > 5 else DOUBTFUL
    alike = OSA.normalized_similarity(wanted.sound.lower(), written.sound.lower()) >= 0.6
    return LIKELY if alike and wanted.skeletons & written.skeletons else 0.0

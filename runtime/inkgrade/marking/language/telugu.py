"""Telugu grammar: suffixes, and the small words that hold a sentence together."""

from __future__ import annotations

import re
from collections.abc import Container

from inkgrade.marking.language.sounds import sound

SMALL_WORDS = """
    ఒక ఈ ఆ ఇది అది ఇవి అవి దీని దాని దీనిని దానిని దీన్ని దాన్ని దీనికి దానికి వీటి వాటి వీటిని వాటిని వీటిలో వాటిలో వాటికి వీటికి
    అందులో అందులోని ఇందులో దీనిలో దానిలో అతను అతడు ఆయన ఈయన ఆమె వారు వీరు వారి తన తమ తాను తామే మన మనం మనకు నేను గారు
    అనే అని అనగా అంటే అంటారు అందురు అనబడే పిలుస్తారు యొక్క లో లోని లోకి లోనికి ను ని కు కి గా న వ తో పై ల లు లలో నే
    వల్ల వలన ద్వారా వద్ద దగ్గర మీద గుండా కోసం కొరకు నాడు నాటి కూడా సుమారు దాదాపు చాలా బాగా అతి అత్యంత అన్ని అన్నీ అందరు
    ప్రతి ఇతర మాత్రమే వంటి లాంటి అలాగే తర్వాత తరువాత అప్పుడు కారణం కారణంగా డాక్టర్ డా శ్రీ పండిట్
    ఉన్న ఉండే ఉండి ఉంటే ఉండటం ఉండడం ఉండటానికి ఉండడానికి అయిన అయి అయ్యే చేసే చేసి చేయడం చేసిన కలిగి గల చెంది
"""
# Verbs that say nothing alone. They still end a clause and can carry its negation.
LIGHT_VERBS = """
    ఉంది ఉన్నది ఉన్నాయి ఉంటుంది ఉంటాయి ఉంటారు ఉన్నారు ఉన్నాడు ఉండాలి కలదు కలవు ఉండును అవుతుంది అవుతాయి అయింది అయ్యింది
    అయ్యాడు అగును చేస్తుంది చేస్తాయి చేస్తారు చేశారు చేశాడు చేసింది చేయాలి చేయును జరుగుతుంది జరిగింది జరుగుతాయి వస్తుంది వస్తాయి
    వచ్చింది వచ్చును కలుగుతుంది కలుగుతాయి చెందుతుంది చెందుతాయి
"""
DENIALS = """
    కాదు కావు కాడు లేదు లేవు లేరు లేడు లేని రాదు రావు రారు ఉండదు ఉండవు ఉండరు ఉండడు అవదు అవ్వదు అవ్వవు అవవు కాలేదు రాలేదు
    చేయదు చేయవు చేయరు చేయడు చేయలేదు చెయ్యదు చెయ్యవు అనరు జరగదు జరగవు జరగలేదు కలగదు కలగవు చెందదు చెందవు కూడదు వద్దు దు
"""
CONDITIONS = "లేకపోతే లేకుండా లేనిదే లేకుంటే లేకపోవడం కాకపోతే కాకుండా లేనప్పుడు కాక మినహా తప్ప వరకు అంత మించిన"
ALTERNATIVES = "లేదా లేక గానీ గాని అయినా కావచ్చు కావొచ్చు ఉండవచ్చు ఉండొచ్చు బహుశా ఏదో ఏమో"
JOINERS = "మరియు"
BREAKS = "కానీ కాని కాబట్టి కనుక అందుకే అందువల్ల ఎందుకంటే అయితే"
QUESTION_WORDS = """
    ఏ ఏది ఏవి ఏమి ఏం ఏమిటి ఏయే ఎవరు ఎవరి ఎవరిని ఎవరికి ఎన్ని ఎంత ఎప్పుడు ఎక్కడ ఎందుకు ఎలా ఎట్లు ఎటు దేని దేనిని దేనికి వేటి
    వేటిని వేటికి ఏమవుతుంది ఏమంటారు ఏమని ఎన్నవ
"""
COMMANDS = """
    రాయండి వ్రాయండి రాయుము వ్రాయుము తెలపండి తెలుపండి తెలుపుము వివరించండి వివరించుము వివరింపుము పేర్కొనండి పేర్కొనుము
    నిర్వచించండి నిర్వచించుము ఇవ్వండి చెప్పండి పోల్చండి వర్ణించండి గుర్తించండి
"""
ROLES = {
    "from": "నుండి నుంచి",
    "to": "వైపు వైపుకు",
    "than": "కంటే కన్నా కన్న కంటె",
    "around": "చుట్టూ చుట్టు",
    "by": "చేత చేతిలో",
}

# These end like a negative verb, or are positive in spite of their ending.
_NOT_NEGATIVE = re.compile("(?:పొడవు|కరవు|సెలవు|పెదవు|కలవు|కలదు|గలవు|గలదు|గలరు|గలడు|అందరు|కొందరు|వలసినదు|ప్రభవు)$")
_BARE = "[క-హ]"  # A consonant with no vowel sign after it, which is to say with a short a.
_DENIED = re.compile(
    f"(.+?)(?:(?:(?<={_BARE})|(?<=కో)|(?<=పో))(?:దు|వు|ద్దు|వద్దు|కూడదు|కుడదు|రాదు|కపోవ[డట]ం)"
    "|లే[దవరడ]ు|లేద[నే]ి?|కా[దవ]ు|(?<=కో)[రడ]ు)$"
)
_DENIED_IF_VERB = re.compile(f"(.+(?![తసశ]){_BARE})(?:రు|డు|ని|నివి|నిది)$")
_UNLESS = re.compile("(.+?)(?:లే)?(?<![ిు్])(?:కపోతే|కపోయినా|కుంటే|కుండా|నిదే|కపోయిన)$")
_FINITE = re.compile(
    "(?:[తట]ు[ం](?:ది)|[తట]ా(?:యి|రు|డు|ము|ం)|ున్న(?:ది|ాయి|ారు)|ింది|ినది|బడును|[చశసయ]ా(?:రు|డు|యి)|..ాలి|ించును|వచ్చు)$"
)
_ROLE_SUFFIXES = [
    (re.compile(suffix), role)
    for suffix, role in (
        ("..నుం[డచ]ి$", "from"),
        ("..క(?:ంటే|న్నా)$", "than"),
        ("..క[ిు]$", "to"),
        ("..గా$", "as"),
        ("..న[ిు]$|ాన్ని$", "object"),
    )
]

# The rest work on `sound`s, in which T and D are the retroflex consonants.
_CASE = re.compile(
    "(?:(?<=a)ni(?:ki|ke)|lon?iki|loki|lon[ieu]|lo|nun[Dc]i|kan(?:Te|a)|to(?:ne)?|ceta|pai|mida|vala(?:na)?|dvara|g[a]|k[iue]|n[iuea]|pu)$"
)
_PLURAL = re.compile("l[uae]$")
_NOUN_END = re.compile("(?:am(?:u|e|aina(?:di|vi)?)?|an|u[Dn][iu]|a?[iu]?na(?:di|vi)|[aeiou]+)$")
_VERB_END = re.compile(
    "(?:[aiu]?(?:baD|po)(?=[aeiuty]))?(?:u?k[uo][nv]?)?"
    "(?:u?[tT](?:undi|a(?:yi|ru|Du|m|mu)|u|una(?:di|yi|ru))|[aiu]?y?(?:indi|ina(?:di|puDu|vi)?|ite)"
    "|a?[DT]a(?:m|mu|ni|niki)|a(?:ru|Du|yi|li|du|vu|vacu)|unu|[aeiu])$"
)
_SHORTEST_STEM = 3


def negation(word: str, verbs: Container[str]) -> tuple[str, str]:
    """`denial`, `condition` or nothing, and the word without the suffix that says so."""
    if _NOT_NEGATIVE.search(word):
        return "", word
    # The -కుంటే of చేసుకుంటే is reflexive, which the vowel before it shows.
    if match := _UNLESS.match(word):
        return "condition", match[1]
    if match := _DENIED.match(word):
        return "denial", match[1]
    # Nouns end in -రు and -డు too, and take -ని as their object ending.
    match = _DENIED_IF_VERB.match(word)
    if match and (match[1].endswith("ించ") or verb_stem(sound(match[1])) in verbs):
        return "denial", match[1]
    return "", word


def is_finite(word: str) -> bool:
    """A finite verb ends its clause, with or without a full stop."""
    return bool(_FINITE.search(word))


def role(word: str) -> str:
    return next((name for suffix, name in _ROLE_SUFFIXES if suffix.search(word)), "")


def stems(spoken: str, verb: bool) -> tuple[str, ...]:
    """What the word may be a form of, the likeliest first. Only context could tell a noun from a verb."""
    if verb:
        return (verb_stem(spoken),)
    caseless = _strip(_CASE, spoken)
    forms = (_strip(_PLURAL, caseless), caseless, _strip(_PLURAL, spoken), spoken)
    return tuple(dict.fromkeys([*(_strip(_NOUN_END, form) for form in forms), verb_stem(spoken)]))


def verb_stem(spoken: str) -> str:
    """One stem for పెరుగుతుంది, పెరిగితే and పెరగ, and one for మారుస్తుంది and మార్చ."""
    stem = _strip(_VERB_END, spoken)
    if len(stem) > _SHORTEST_STEM + 1:
        stem = re.sub("u?k[uo]n?$", "", stem)
    stem = re.sub("(?:n?c|y|mp)$", "s", stem)
    return re.sub("(?<=[aeiou][^aeiou])[aiu](?=[^aeiou]$)", "", stem)


def _strip(suffix: re.Pattern[str], spoken: str) -> str:
    match = suffix.search(spoken, _SHORTEST_STEM)
    return spoken[: match.start()] if match else spoken

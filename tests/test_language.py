import random
from itertools import pairwise

import pytest

from inkgrade.bundle import Bundle
from inkgrade.marking.language.lexicon import Lexicon
from inkgrade.marking.language.likeness import LIKELY, OPPOSITE, RIVAL, likeness
from inkgrade.marking.language.parsing import AFFIRMED, DENIED, UNCLEAR, Parser
from inkgrade.marking.written.expected import terms_of


@pytest.fixture(scope="module")
def parser():
    return Parser(Lexicon.from_bytes(Bundle.open().model("encoder").read("lexicon")))


@pytest.mark.parametrize(
    ("wanted", "written"),
    [
        ("పుస్తకం", "పుస్తకాలను"),
        ("సముద్రం", "సముద్రానికి"),
        ("పెరుగుతుంది", "పెరిగితే"),
        ("ప్రవహిస్తాయి", "ప్రవహించవు"),
        ("విశాఖపట్నం", "విసాకపట్నం"),
        ("అల్యూమినియం", "aluminium"),
        ("టెలిస్కోప్", "telescope"),
        ("నీరు", "water"),
        ("పన్నెండు", "12"),
        ("evaporation", "evaporates"),
        ("chlorophyll", "chlorophyl"),
    ],
)
def test_forms_of_one_word_match(parser, wanted, written):
    assert likeness(parser.word(wanted), parser.word(written)) >= LIKELY


@pytest.mark.parametrize(
    ("wanted", "written"),
    [("nitrate", "nitrite"), ("absorb", "adsorb"), ("సల్ఫేట్", "సల్ఫైట్"), ("నేల", "నెల"), ("co2", "so2")],
)
def test_another_word_is_not_a_slip(parser, wanted, written):
    assert likeness(parser.word(wanted), parser.word(written)) < LIKELY


@pytest.mark.parametrize(
    ("wanted", "written", "grade"),
    [
        ("soluble", "insoluble", OPPOSITE),
        ("ascend", "descend", OPPOSITE),
        ("పెరుగుతుంది", "తగ్గింది", OPPOSITE),
        ("తూర్పు", "ఉత్తరం", RIVAL),
        ("1947", "1974", RIVAL),
    ],
)
def test_words_that_rule_each_other_out(parser, wanted, written, grade):
    assert likeness(parser.word(wanted), parser.word(written)) == grade


@pytest.mark.parametrize(
    ("text", "polarity"),
    [
        ("ఉప్పు నీటిలో కరుగుతుంది", AFFIRMED),
        ("ఉప్పు నీటిలో కరగదు", DENIED),
        ("ఉప్పు, చక్కెర కరగవు", DENIED),
        ("ఉప్పు వాడరు", DENIED),
        ("ఉప్పు వాడకూడదు", DENIED),
        ("ఉప్పు లేకపోతే రుచి రాదు", UNCLEAR),
        ("మెదడు పొడవు", AFFIRMED),
        ("సుబ్బారావు డాక్టరు", AFFIRMED),
        ("Salt doesn't dissolve", DENIED),
        ("Salt and sugar are not metals", DENIED),
        ("Salt dissolves, but sand does not", AFFIRMED),
        ("Salt not only dissolves", AFFIRMED),
    ],
)
def test_whether_the_first_word_is_denied(parser, text, polarity):
    assert terms_of(parser.parse(text))[0].polarity == polarity


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("రెండు వందల ఆరు", [206]),
        ("twenty one", [21]),
        ("two three", [2, 3]),
        ("three lakh or 3,00,000", [300000, 300000]),
        ("౧౯౪౭లో", [1947]),
        ("-5 and 1-2", [-5, 1, 2]),
    ],
)
def test_numbers(parser, text, numbers):
    assert [t.word.number for t in terms_of(parser.parse(text)) if t.word.number is not None] == numbers


def test_any_text_parses_with_its_terms_in_order(parser):
    rng = random.Random(0)
    pieces = [*"కాిు్ంో౧a1-/.,?;() \n\u200c=²½", "not ", "లేదు ", " or ", "hundred ", "1/0", "9" * 40, "నుంచి "]
    for _ in range(500):
        terms = terms_of(parser.parse("".join(rng.choices(pieces, k=rng.randrange(25)))))
        assert [term.place for term in terms] == sorted({term.place for term in terms})
        for first, second in pairwise(terms):
            assert -1 <= likeness(first.word, second.word) <= 1

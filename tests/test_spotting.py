"""Spotting the key's words, on probabilities that are written out by hand."""

import re

import numpy as np
import pytest

from inkgrade import _native
from inkgrade.bundle import Bundle
from inkgrade.marking.key import Question
from inkgrade.marking.results import Answer
from inkgrade.marking.rivals import rivals_of
from inkgrade.marking.scorer import Scorer
from inkgrade.marking.spotting import Spotter
from inkgrade.reading.results import Evidence, Word
from inkgrade.reading.script import to_text, to_tokens

ALPHABET = tuple(Bundle.open().model("recognizer").settings["alphabet"])
SENTENCE = "plants make their food from sunlight and water"


def written(text, confidence=0.8):
    """`[ab]` is a letter that was read as a, at odds of 3 to 1 against b."""
    words = []
    for word in text.split():
        choices = [[" "]]
        for doubtful, plain in re.findall(r"\[(..)\]|([^\[]+)", word):
            choices += [list(doubtful)] if doubtful else [[token] for token in to_tokens(plain)]
        probs = np.full((2 * len(choices), len(ALPHABET)), 1e-9)
        probs[1::2, ALPHABET.index("")] = 1
        for row, tokens in zip(probs[::2], choices, strict=True):
            row[list(map(ALPHABET.index, tokens))] = [0.75, 0.25] if len(tokens) > 1 else 1
        evidence = Evidence(ALPHABET, _native.pack_frames(np.log(probs))[0])
        words.append(Word(to_text([each[0] for each in choices[1:]]), confidence, 0, 1, evidence=evidence))
    return Answer(" ".join(word.text for word in words), confidence, words=tuple(words))


@pytest.fixture(scope="module")
def mark():
    scorer = Scorer(backend="cpu")
    yield lambda key, answer: scorer.score([(Question("1", (key,), 1.0), answer)])[0].mark
    scorer.close()


@pytest.fixture(scope="module")
def spot():
    spotter = Spotter()
    return lambda key, answer: spotter.spot(Question("1", (key,), 1.0), answer)


@pytest.mark.parametrize(
    ("key", "writing"),
    [
        ("గోదావరి", "గ[ాో]దా[నవ]రి"),
        ("గోదావరి", "గోదా [నవ]రి."),
        ("water", "Ans: w[oa]ter"),
        ("గోదావరి నది", "- గోదా[నవ]రినది"),
        ("Photosynthesis", "ph[ao]tosyn[lt]hesis"),
        (SENTENCE, "Plants [nm]ake their f[ao]od fromsunlight and wa ter."),
    ],
)
def test_a_misread_right_answer_keeps_its_marks_and_its_transcript(mark, key, writing):
    answer = written(writing)
    result = mark(key, answer)
    assert (result.mark, result.status, result.text) == (1, "auto", answer.text)


@pytest.mark.parametrize(
    ("key", "writing"),
    [
        ("కనిపించి", "కనిపించక"),
        ("పెరుగు", "పెరు[మగ]ుదు"),
        ("పెరుగు", "పెరుగు దు"),
        ("మంత్రులపై", "మంత్రులను"),
        ("రాముడికి", "రాముడి[నక]ి"),
        ("soluble", "insolub[1l]e"),
        ("nitrate", "nitr[ia]te"),
        ("ethanol", "ethanal"),
        ("vitamin D", "vitamin [BD]"),
        ("world war II", "world war III"),
        ("in 1947", "in 194[87]"),
        ("in 1947", "in 194[78]"),
        ("it is 15", "it is 1.5"),
        ("it is soluble", "it is n[ao]t soluble"),
        (SENTENCE, "plants n[ao]t make their food from sunlight and water"),
    ],
)
def test_a_near_miss_gains_nothing(mark, key, writing):
    assert mark(key, written(writing)).mark != 1


def test_clearly_another_word_is_zero(mark):
    result = mark("గోదావరి", written("కుర్చీ[లఅ]ో", 0.6))
    assert (result.mark, result.status) == (0, "auto")


@pytest.mark.parametrize("answer", [written("శ్రీరాముడు"), written("Rama"), written("టఠఝ", 0.1)])
def test_a_compound_another_script_or_a_scrawl_is_not_called_absent(spot, answer):
    assert spot("రాముడు", answer).absent == 0


def test_only_the_keys_words_are_respelt(spot):
    spotted = spot(SENTENCE, written("gr[ce]en pl[oa]nts need sun light, not wafer"))
    assert spotted.answer.text == "grcen plants need sunlight, not wafer"


def test_answers_without_probabilities_are_left_alone(spot):
    foreign = Evidence(("", "a"), _native.pack_frames(np.zeros((1, 2)))[0])
    for words in ((), (Word("watcr", 0.9, 0, 1),), (Word("watcr", 0.9, 0, 1, evidence=foreign),)):
        answer = Answer("watcr", 0.9, words=words)
        spotted = spot("water", answer)
        assert (spotted.answer, spotted.sure, spotted.whole, spotted.absent) == (answer, 1, False, 0)


@pytest.mark.parametrize("seed", range(5))
def test_any_key_and_writing_give_probabilities(spot, seed):
    random = np.random.default_rng(seed)
    pieces = ["a", "not", "కా", "దు", "్క", "7", "౭", ".", "(", "-", " ", " ", "=", "ం"]
    for _ in range(40):
        key = "".join(random.choice([*pieces, "é", "\u200c", "Ans:"], random.integers(1, 14)))
        spotted = spot(key, written("".join(random.choice(pieces, random.integers(1, 20)))))
        assert 0 <= spotted.sure <= 1
        assert 0 <= spotted.absent <= 1


def test_rivals_say_which_reverse_the_sense():
    assert rivals_of("పెరుగుతుంది")["పెరుగదు"]
    assert not rivals_of("రాజు")["రాజుకు"]
    assert rivals_of("unstable")["stable"]
    assert rivals_of("1947")["1941"]
    assert "1947" not in rivals_of("1947")


def test_a_word_that_lost_its_subscripts_is_not_given_zero(mark):
    assert mark("బ్రహ్మాస్త్రం", written("(బహ్య సం")).status == "review"

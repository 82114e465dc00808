"""Choices and numbers marked from the recognizer's probabilities."""

import numpy as np
import pytest

from inkgrade import _native
from inkgrade.marking.key import Question
from inkgrade.marking.results import Answer
from inkgrade.marking.scorer import Scorer
from inkgrade.reading.evidence import log_likelihoods, split_word
from inkgrade.reading.results import Evidence, Word

ALPHABET = ("", " ", *"0123456789.()/ABCDEFabcdef")


def word(*characters):
    """Each character is itself, or the probability of each thing that it may be."""
    shapes = [each if isinstance(each, dict) else {each: 1.0} for each in characters]
    frames = [
        [shape.get(token, 1e-9) for token in ALPHABET] for each in shapes for shape in (each, {"": 1.0})
    ]
    evidence = Evidence(ALPHABET, _native.pack_frames(np.log(frames))[0])
    return Word("".join(max(each, key=each.get) for each in shapes), 0.9, 0, 100, evidence=evidence)


def mark(kind, key, *words):
    answer = Answer(" ".join(each.text for each in words if each.text), 0.9, words=words)
    return Scorer().score([(Question("1", (key,), 1, kind), answer)])[0].mark.mark


@pytest.mark.parametrize(
    ("words", "marks"),
    [
        ([word("B")], [0, 1, 0, 0]),
        ([word({"8": 0.7, "B": 0.3})], [0, 1, 0, 0]),
        ([word({"B": 0.7, "D": 0.3})], [0, None, 0, None]),
        ([Word("", 0.9, 0, 9, struck=True), word("(", "c", ")")], [0, 0, 1, 0]),
        ([word("A"), word("C")], [None] * 4),
        ([word("7")], [None] * 4),
    ],
)
def test_a_choice_under_each_key(words, marks):
    assert [mark("choice", key, *words) for key in "ABCD"] == marks


@pytest.mark.parametrize(
    ("written", "marks"),
    [
        (word("4", "1"), {"41": 1, "47": 0, "4": 0}),
        (word("4", {"1": 0.7, "7": 0.3}), {"41": None, "47": None, "52": 0}),
        (word("4", {"/": 0.6, "1": 0.4}), {"41": 1, "4": None}),
        (word("4", "/"), {"41": None, "4": None}),
    ],
)
def test_a_number_under_each_key(written, marks):
    assert {key: mark("number", key, written) for key in marks} == marks


def test_a_number_broken_into_scraps_is_never_refused():
    assert mark("number", "1947", word("(", "9", "4"), word("f")) is None


def test_each_half_of_a_cut_word_keeps_its_own_probabilities():
    label, letter = split_word(word("1", "2", ".", {"B": 0.7, "D": 0.3}), 3)
    assert np.exp(log_likelihoods([label], ["12."])) == pytest.approx([1], abs=0.01)
    assert np.exp(log_likelihoods([letter], ["B", "D"])) == pytest.approx([0.7, 0.3], abs=0.01)

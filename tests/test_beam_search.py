"""The beam search and its language model."""

from __future__ import annotations

import itertools
from collections import defaultdict

import numpy as np
import pytest

from inkgrade import _native
from inkgrade_export.recognizer.alphabet import ALPHABET, to_classes
from inkgrade_export.recognizer.language_model import model_of_texts
from inkgrade_export.recognizer.ngrams import pruned_model

MODEL = model_of_texts([["the", "cat", "ate", "a", "cot"] * 20])
ANY = np.ones((3, 3), bool)


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_brute_force(seed: int) -> None:
    random = np.random.default_rng(seed)
    probs, follows = random.dirichlet([2] * 4, 5), random.random((4, 4)) < 0.8
    totals: dict[tuple[int, ...], float] = defaultdict(float)
    for path in itertools.product(range(4), repeat=5):
        text = tuple(token for token, _ in itertools.groupby(path) if token)
        if all(follows[pair] for pair in itertools.pairwise((1, *text))):
            totals[text] += probs[range(5), path].prod() * np.exp(0.3 * len(text))
    classes, frames, peaks = _native.beam_search(np.log(probs), 0, 1, None, 0, 0.3, 512, follows)
    assert tuple(classes) == max(totals, key=totals.__getitem__)
    assert (np.diff(frames) > 0).all()
    np.testing.assert_allclose(peaks, probs[frames, classes], rtol=1e-5)


@pytest.mark.parametrize(("known", "rival"), [("the cat", "the cot"), ("a cot", "a cat")])
def test_context_settles_a_doubtful_letter(known: str, rival: str) -> None:
    probs = np.full((len(known), len(ALPHABET)), 1e-8)
    probs[range(len(known)), to_classes(known)] += 0.4
    probs[range(len(known)), to_classes(rival)] += 0.6
    follows = np.ones((len(ALPHABET),) * 2, bool)
    for model, expected in ((None, rival), (_native.LanguageModel(MODEL), known)):
        classes, _, _ = _native.beam_search(np.log(probs), 0, 1, model, 0.5, 0, 8, follows)
        assert classes.tolist() == to_classes(expected)


def test_an_unlikely_last_word_is_not_dropped() -> None:
    text = to_classes("a C")
    probs = np.full((len(text), len(ALPHABET)), 1e-8)
    probs[range(len(text)), text], probs[-1, 0] = 0.99, 0.01
    follows = np.ones((len(ALPHABET),) * 2, bool)
    classes, _, _ = _native.beam_search(np.log(probs), 0, 1, _native.LanguageModel(MODEL), 0.8, 1, 8, follows)
    assert classes.tolist() == text


def test_nothing_is_learnt_from_one_text_to_the_next() -> None:
    def preference(texts: list[list[str]]) -> float:
        model = _native.LanguageModel(model_of_texts(texts))
        return np.subtract(*model.log_probabilities([to_classes("ax by"), to_classes("by ax")], 1))

    assert preference([["ax", "by"]] * 9) > 3
    assert abs(preference([["ax"], ["by"]] * 9)) < 0.01


@pytest.mark.parametrize(("seed", "most"), [*itertools.product(range(4), (60, 400, 10_000))])
def test_every_context_shares_out_all_its_probability(seed: int, most: int) -> None:
    text = np.random.default_rng(seed).choice(6, 2000, p=[0.02, 0.4, 0.3, 0.2, 0.05, 0.03]).astype(np.uint8)
    grams, weights, shares, backoffs = pruned_model(text, 5, most)
    assert len(grams) <= most
    longer = grams > 255
    assert np.isin(grams[longer] >> 8, grams).all()
    assert min(weights.min(), shares[longer].min(), backoffs.min()) > 0
    np.testing.assert_allclose([shares[grams >> 8 == gram].sum() for gram in grams] + backoffs, 1)


def test_pruning_keeps_a_repeated_run_and_not_the_noise_around_it() -> None:
    rng, run = np.random.default_rng(0), [3, 1, 4, 2, 5]
    text = np.concatenate([[*rng.integers(1, 9, 12), *run] for _ in range(200)]).astype(np.uint8)
    assert int.from_bytes(bytes(token + 1 for token in run[:4]), "big") in pruned_model(text, 4, 60).grams


def test_damaged_bytes_are_refused() -> None:
    not_a_number = MODEL[:20] + b"\xff" * 4 + MODEL[24:]
    for data in (b"", MODEL[:-1], MODEL + b"0", b"x" + MODEL[1:], MODEL[:-4] + b"1" * 4, not_a_number):
        with pytest.raises(ValueError, match="damaged"):
            _native.LanguageModel(data)


def test_no_frames_read_as_nothing() -> None:
    assert not _native.beam_search(np.zeros((0, 3)), 0, 1, None, 0, 0, 8, ANY)[0].size


def test_bad_input_is_refused() -> None:
    for log_probs in (np.zeros(3), np.zeros((2, 4)), np.full((2, 3), np.nan)):
        with pytest.raises(ValueError, match="must"):
            _native.beam_search(log_probs, 0, 1, None, 0, 0, 8, ANY)
    with pytest.raises(ValueError, match="another alphabet"):
        _native.beam_search(np.zeros((2, 3)), 0, 1, _native.LanguageModel(MODEL), 0, 0, 8, ANY)

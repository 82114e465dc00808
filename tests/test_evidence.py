"""The probabilities kept with a reading, and the likelihood of a text under them."""

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import inkgrade
from inkgrade import _native
from inkgrade.reading import Reader, Word
from inkgrade.reading.evidence import log_likelihoods
from inkgrade.reading.results import Evidence
from inkgrade.station.store import Store, readings, scans

SAMPLE = Path(inkgrade.__file__).parent / "samples" / "ravi.png"


@pytest.mark.parametrize("seed", range(10))
def test_likelihoods_agree_with_brute_force(seed):
    probs = np.random.default_rng(seed).dirichlet([2] * 4, 5)
    totals = defaultdict(float)
    for path in itertools.product(range(4), repeat=5):
        totals[tuple(token for token, _ in itertools.groupby(path) if token)] += probs[range(5), path].prod()
    kept = _native.expand_frames(_native.pack_frames(np.log(probs))[0], [0, 1, 2, 3])
    scores = _native.text_likelihoods(kept, 0, [*map(list, totals), [1, 1, 1, 1]])
    np.testing.assert_allclose(scores, [*np.log(list(totals.values())), -np.inf], atol=0.01)


def test_a_likelihood_far_below_the_smallest_float_is_exact():
    text = [1, 2] * 200
    (score,) = _native.text_likelihoods(np.full((len(text), 3), 1 / 8), 0, [text])
    assert score == pytest.approx(len(text) * np.log(1 / 8))


@pytest.mark.parametrize("seed", range(20))
def test_rivals_are_the_near_texts_that_stay_within_the_margin(seed):
    rng = np.random.default_rng(seed)
    probs = rng.dirichlet([0.3] * 5, 24).astype(np.float32)
    word, *others = (rng.integers(1, 5, rng.integers(1, 9)).tolist() for _ in range(12))
    generated, readings = others[:3], others[3:]
    departures = [
        word[: step.src_start] + reading[step.dest_start : step.dest_end] + word[step.src_end :]
        for reading in readings
        for step in Levenshtein.opcodes(word, reading)
    ]
    texts = list(map(list, dict.fromkeys(map(tuple, [word, *others, *departures]))))
    scores = _native.text_likelihoods(probs, 0, texts)
    near = [
        (text, score - scores[0]) for text, score in zip(texts, scores, strict=True) if score > scores[0] - 4
    ]
    found, origins, features = _native.find_rivals(probs, 0, word, generated, readings, 4)
    assert found == [text for text, _ in near]
    assert origins[1:] == [generated.index(text) if text in generated else -1 for text in found[1:]]
    expected = [
        (
            lead,
            Levenshtein.distance(word, text),
            text in generated,
            text[-1:] != word[-1:],
            len(text) - len(word),
        )
        for text, lead in near
    ]
    np.testing.assert_allclose(features[1:], np.array(expected)[1:])


def test_spaces_case_and_ignored_signs_count_for_nothing():
    alphabet = ("", " ", "a", "A", ".")
    frames = _native.pack_frames(np.log(np.eye(5)[[3, 1, 2, 4]] + 1e-9))[0]
    words = [Word("A a.", 1.0, 0, 1, evidence=Evidence(alphabet, frames))]
    assert np.exp(log_likelihoods(words, ["Aa.", "aa.", "Aa", "z"])) == pytest.approx([1, 0, 0, 0], abs=1e-3)
    assert log_likelihoods(words, ["a A"], ignore=".", fold_case=True) == pytest.approx([0], abs=1e-3)


def test_words_without_probabilities_give_none():
    assert log_likelihoods([], ["a"]) is None
    assert log_likelihoods([Word("a", 1.0, 0, 1)], ["a"]) is None


def test_bad_input_is_refused():
    for packed, fold in ((b"abc", [0]), (bytes(4), [0]), (b"\x05\0\0\x80", [0]), (b"", [1]), (b"", [])):
        with pytest.raises(ValueError, match=r"damaged|must"):
            _native.expand_frames(packed, fold)
    with pytest.raises(ValueError, match="must be a class"):
        _native.text_likelihoods(np.ones((2, 3)), 0, [[3]])


def test_each_word_keeps_its_own_frames_through_the_store(tmp_path):
    with Reader(backend="cpu") as reader, Store(tmp_path) as store:
        (fresh,) = reader.read(SAMPLE)
        job = readings.Job(scans.add(store, SAMPLE).hash, str(SAMPLE), (1,))
        readings.save(store, job, 1, reader.fingerprint, fresh)
        stored = readings.load(store, job.scan, 1, reader.fingerprint, job.name)
    words, again = ([word for line in page.lines for word in line.words] for page in (fresh, stored))
    assert fresh == stored
    assert [word.evidence for word in words] == [word.evidence for word in again]
    texts = sorted({word.text for word in words if len(word.text) > 3})
    assert len(texts) > 3
    for word in (word for word in words if word.text in texts):
        assert texts[log_likelihoods([word], texts).argmax()] == word.text

"""Seeded odd input for each entry point of the extension and for our parsers. `.ci/sanitize` runs it too."""

import json
import random
from contextlib import suppress

import numpy as np
import pytest

from inkgrade import _native
from inkgrade.bundle import DEFAULT_BUNDLE, MANIFEST, SAMPLES, Bundle
from inkgrade.errors import BundleError, UsageError
from inkgrade.marking.key import Key

ODD = np.array([0, -0.0, 1, -1, 1e-42, 3e38, -3e38, -np.inf, np.inf, np.nan], np.float32)


def image(rng):
    shape = rng.choice([1, 2, 3, 7, 8, 31, 33, 64, 150, 401], 2)
    y, x = np.indices(shape)
    step, other = rng.integers(1, 40, 2)
    kinds = [
        rng.random(shape) < rng.random(),
        y % step == 0,
        (x + y) % step == 0,
        (x % step) * (y % other) > 9,
    ]
    grey = np.where(kinds[rng.integers(4)] ^ (rng.random() < 0.3), rng.integers(200), 255).astype(np.uint8)
    return grey[::-1, ::2] if rng.random() < 0.2 else grey


def floats(rng, *shape):
    values = np.log(rng.random(shape) ** rng.integers(1, 9) + 1e-30).astype(np.float32)
    odd = rng.random(shape) < rng.choice([0, 0, 0.05, 1])
    return np.where(odd, rng.choice(ODD[: rng.integers(1, len(ODD) + 1)], shape), values)


def texts(rng, classes):
    return [rng.integers(classes + (rng.random() < 0.1), size=rng.integers(9)).tolist() for _ in range(3)]


def damaged(rng, data):
    spoilt = np.frombuffer(data, np.uint8).copy()
    if len(spoilt):
        spoilt[rng.integers(len(spoilt), size=rng.integers(4))] = rng.integers(256)
    return spoilt[: rng.integers(len(data) + 1) if rng.random() < 0.1 else None].tobytes()


def language_model(rng, classes):
    header = b"ILM2" + np.array([rng.integers(1, 9), classes, 8, 12], "<u4").tobytes()
    slots = rng.bytes(4 * 11) + bytes(4)
    return _native.LanguageModel(damaged(rng, header + np.full(2 * classes, 0.1, "<f4").tobytes() + slots))


def segment_page(rng):
    height = rng.choice([8, 40, 64])
    strips, skew = _native.segment_page(image(rng), height, rng.random() < 0.5)
    return np.isfinite(skew) and all(ink.shape == (height, len(columns)) for ink, columns, *_ in strips)


def segment_line(rng):
    height = rng.choice([8, 40, 64])
    strips = _native.segment_line(image(rng), height, rng.random() < 0.5)
    return all(ink.shape == (height, len(columns)) for ink, columns, *_ in strips)


def ink_contrast(rng):
    grey = image(rng)
    return _native.ink_contrast(grey, *rng.integers(-1, 258, 2)).shape == grey.shape


def contour_boxes(rng):
    ink = 255 - image(rng)
    return _native.contour_boxes(ink)[:, 4].sum() <= np.count_nonzero(ink)


def cosine(rng):
    rows, others, size = rng.integers(40, size=3)
    return (np.abs(_native.cosine(floats(rng, rows, size), floats(rng, others, size))) < 1.001).all()


def cosine_top_k(rng):
    rows, others, size, k = rng.integers(40, size=4)
    indices, _ = _native.cosine_top_k(floats(rng, rows, size), floats(rng, others, size), k)
    return all(len(set(row) & set(range(others))) == min(k, others) for row in indices.tolist())


def cosine_kernel(_):
    return _native.cosine_kernel() in ("avx512", "avx2", "neon", "scalar")


def log_probabilities(rng):
    return (language_model(rng, 5).log_probabilities(texts(rng, 5), rng.integers(6)) < np.inf).all()


def search(function, rng):
    classes = rng.integers(1, 30)
    model = language_model(rng, classes) if rng.random() < 0.5 else None
    follows = rng.random((classes, classes)) < rng.choice([0, 0.5, 1])
    blank, space = rng.integers(classes + 1, size=2)
    weight, bonus = rng.choice([0, 0.5, -2, 1e6, -1e6], 2)
    scores = floats(rng, rng.integers(30), classes)
    return function(scores, blank, space, model, weight, bonus, rng.integers(20), follows), scores.shape


def beam_search(rng):
    (tokens, frames, _), (length, classes) = search(_native.beam_search, rng)
    return set(tokens) <= set(range(classes)) and set(frames) <= set(range(length))


def best_texts(rng):
    found, (_, classes) = search(_native.best_texts, rng)
    return all(set(text) <= set(range(classes)) for text in found)


def pack_frames(rng):
    scores = floats(rng, rng.integers(30), rng.choice([1, 5, 255, 300]))
    packed, starts = _native.pack_frames(scores)
    return len(starts) == len(scores) + 1 and starts[-1] == len(packed)


def expand_frames(rng):
    packed, _ = _native.pack_frames(floats(rng, rng.integers(30), 9))
    return _native.expand_frames(damaged(rng, packed), rng.integers(9, size=9).tolist()).shape[1] == 9


def text_likelihoods(rng):
    return (
        len(_native.text_likelihoods(-floats(rng, rng.integers(20), 6), rng.integers(7), texts(rng, 6))) == 3
    )


def find_rivals(rng):
    word, *generated = texts(rng, 6)
    scores, margin = -floats(rng, rng.integers(20), 6), rng.choice([0, 16, np.inf, np.nan])
    found, origins, features = _native.find_rivals(
        scores, rng.integers(7), word, generated, texts(rng, 6), margin
    )
    return found[0] == word and len(set(map(tuple, found))) == len(origins) == len(features)


def forward_backward(rng):
    steps, states = rng.integers(9, size=2)
    tables = [-floats(rng, steps + (rng.random() < 0.05), states) for _ in range(5)]
    found = _native.forward_backward(tables, -floats(rng, 2, states + (rng.random() < 0.1), states))
    return found[0].shape == found[1].shape == tables[0].shape


@pytest.mark.parametrize("name", [name for name in dir(_native) if name[0].islower()] + ["log_probabilities"])
def test_each_entry_point_gives_a_sound_result_or_a_value_error(name):
    """A new entry point fails here until it has a function of its name above."""
    accepted = 0
    for seed in range(150):
        with suppress(ValueError):
            assert globals()[name](np.random.default_rng(seed)), f"seed {seed}"
            accepted += 1
    assert accepted >= 20


def test_a_damaged_key_loads_or_is_refused_by_name(tmp_path):
    chance, path = random.Random(0), tmp_path / "key.csv"
    pieces = [each.encode() for each in (*'",;\t\n\r\0|½.-=/()\u200d్', "1e999", "nan", "²", "9" * 5000)]
    for _ in range(300):
        data = bytearray((SAMPLES / "key.csv").read_bytes())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(3)] = chance.choice(pieces)
        path.write_bytes(data)
        try:
            assert all(0 <= question.marks < np.inf for question in Key.read(path).questions)
        except UsageError as error:
            assert "key.csv" in str(error)


def test_a_damaged_manifest_opens_or_is_refused_by_name(tmp_path):
    chance = random.Random(0)
    for _ in range(300):
        node = manifest = json.loads((DEFAULT_BUNDLE / MANIFEST).read_bytes())
        while (
            isinstance(node[key := chance.choice(list(node))], dict) and node[key] and chance.random() < 0.8
        ):
            node = node[key]
        node[key] = chance.choice([None, 1, "", "../x", "\0", [], {}])
        (tmp_path / MANIFEST).write_text(json.dumps(manifest))
        with pytest.raises(BundleError, match=tmp_path.name):
            model = Bundle.open(tmp_path).model("recognizer")
            model.read(chance.choice(["graph", "samples"]))

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from inkgrade import _native


def reference(a, b):
    a, b = a.astype(np.float64), b.astype(np.float64)
    lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return a @ b.T / np.where(lengths > 0, lengths, 1)


def vectors(size):
    rng = np.random.default_rng(size)
    return [rng.standard_normal((rng.integers(1, 20), size)).astype(np.float32) for _ in range(2)]


@pytest.mark.parametrize("size", [0, 1, 7, 8, 15, 16, 17, 33, 384, 769])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_scores_match_numpy_at_any_length_and_scale(size, scale):
    a, b = (each * np.float32(scale) for each in vectors(size))
    scores = _native.cosine(a, b)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, reference(a, b), atol=1e-5)
    assert _native.cosine(a, a).max() <= 1


def test_a_zero_vector_scores_zero():
    assert _native.cosine(np.zeros((1, 5)), np.eye(6, 5)).tolist() == [[0] * 6]


def test_strided_vectors_are_read_in_order():
    a, b = (each[::-1, ::2] for each in vectors(40))
    np.testing.assert_allclose(_native.cosine(a, b), reference(a, b), atol=1e-5)


@pytest.mark.parametrize("k", [1, 3, 100])
def test_top_k_is_best_first_with_ties_by_index(k):
    a, b = vectors(24)
    b = np.concatenate([b, b])
    indices, best = _native.cosine_top_k(a, b, k)
    scores = _native.cosine(a, b)
    np.testing.assert_array_equal(indices, np.argsort(-scores, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(best, np.take_along_axis(scores, indices, axis=1))


def test_no_vectors_give_no_scores():
    some, none = np.ones((2, 4)), np.ones((0, 4))
    assert _native.cosine(none, some).shape == (0, 2)
    assert _native.cosine_top_k(some, none, 3)[0].shape == (2, 0)


@pytest.mark.parametrize(
    ("a", "cause"),
    [(np.ones(4), "two dimensions"), (np.ones((1, 5)), "same length"), (np.full((1, 4), np.nan), "finite")],
)
def test_bad_vectors_are_refused(a, cause):
    with pytest.raises(ValueError, match=cause):
        _native.cosine(a, np.ones((2, 4)))
    with pytest.raises(ValueError, match=cause):
        _native.cosine_top_k(a, np.ones((2, 4)), 1)


def test_k_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        _native.cosine_top_k(*vectors(4), 0)


@pytest.mark.parametrize(("rows", "columns"), [(1, 97), (8, 96), (9, 200), (33, 95), (200, 5000)])
def test_blocks_panels_and_threads_join_up(rows, columns):
    rng = np.random.default_rng(rows)
    a, b = (rng.standard_normal((count, 70)).astype(np.float32) for count in (rows, columns))
    b[-1], b[-2], b[-3] = 0, b[0] * np.float32(1e30), b[1] * np.float32(1e-30)
    expected = reference(a, b)
    np.testing.assert_allclose(_native.cosine(a, b), expected, atol=1e-5)
    indices, best = _native.cosine_top_k(a, b, 7)
    np.testing.assert_allclose(best, -np.sort(-expected)[:, :7], atol=1e-5)
    np.testing.assert_allclose(best, np.take_along_axis(expected, indices, axis=1), atol=1e-5)
    b[-1, -1] = np.inf
    with pytest.raises(ValueError, match="finite"):
        _native.cosine_top_k(a, b, 7)


@pytest.mark.parametrize("kernel", ["scalar", "avx2"])
def test_a_narrower_kernel_can_be_forced(kernel):
    if kernel == "avx2" and not _native.cosine_kernel().startswith("avx"):
        pytest.skip("needs AVX2")
    code = (
        "import test_cosine as tests; print(tests._native.cosine_kernel())\n"
        "for rows in 1, 33: tests.test_blocks_panels_and_threads_join_up(rows, 200)"
    )
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = {**os.environ, "INKGRADE_KERNEL": kernel, "PYTHONPATH": path}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == kernel

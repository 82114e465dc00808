"""The C++ cosine with top-k beside the same in NumPy, on random vectors and the same cores."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np

from inkgrade import _native

SHAPES = [(1, 50), (4, 50), (8, 200), (30, 300), (1, 100_000), (100, 10_000), (1_000, 100_000)]


def numpy_top_k(a: np.ndarray, b: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    # einsum makes no copy, and is several times as fast as linalg.norm.
    scores = (a / np.sqrt(np.einsum("ij,ij->i", a, a))[:, None]) @ b.T
    scores /= np.sqrt(np.einsum("ij,ij->i", b, b))
    indices = np.argpartition(scores, -k, axis=1)[:, -k:]
    best = np.take_along_axis(scores, indices, axis=1)
    order = np.argsort(-best, axis=1)
    return np.take_along_axis(indices, order, axis=1), np.take_along_axis(best, order, axis=1)


def seconds_a_call(function: Callable[..., object], arguments: tuple, clock: Callable[[], float]) -> float:
    calls, start = 0, clock()
    while not calls or clock() - start < 0.03:
        for _ in range(calls + 1):
            function(*arguments)
        calls += calls + 1
    return (clock() - start) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=384, help="of a vector; default: %(default)s")
    parser.add_argument("--k", type=int, default=5, choices=range(1, 51), metavar="K", help="default: 5")
    parser.add_argument("--rounds", type=int, default=5, help="the median is given; default: %(default)s")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; default: wall time")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    rng = np.random.default_rng(0)
    print(f"Kernel {_native.cosine_kernel()}, vectors of {args.size}, best {args.k}.\n")
    print("| Vectors | C++ ms | NumPy ms | Times as fast |\n|---|---|---|---|")
    for shape in SHAPES:
        arguments = (*(rng.random((count, args.size), np.float32) - 0.5 for count in shape), args.k)
        functions = (_native.cosine_top_k, numpy_top_k)
        np.testing.assert_allclose(*(function(*arguments)[1] for function in functions), atol=1e-5)
        rounds = [[seconds_a_call(each, arguments, clock) for each in functions] for _ in range(args.rounds)]
        ours, theirs = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"| {shape[0]:,} × {shape[1]:,} | {ours:,.3f} | {theirs:,.3f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()

"""Fits the weights of the contest between a key's word and its rivals, and prints what they trade."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from options import data_parser
from scipy.optimize import minimize
from scipy.special import expit
from sheets import key_answers, paste_up

from inkgrade.marking.contest import WEIGHTS, Expected, Weights
from inkgrade.marking.spotting import Spotter
from inkgrade.reading import Reader

# How often each kind of key is taken to meet a written word, beside the right one.
MIX = {"right": 1.0, "other words": 0.5, "nearest dictionary word": 0.2, "negated or another ending": 0.2}
_NO_RIVAL = -1e3 * np.eye(1, len(WEIGHTS.vector))


def contests(data: Path, models: Path | None, half: str) -> Iterator[tuple[str, np.ndarray]]:
    """The kind of key, and its rivals' features, for each word on a sheet whose lines were all found."""
    spotter = Spotter(models)
    with tempfile.TemporaryDirectory() as folder, Reader(models) as reader:
        sheets = paste_up(data, Path(folder), half, 1, rounds=4)
        pages = [next(reader.read(sheet.path)) for sheet in sheets]
    for kind in MIX:
        keyed = [replace(sheet, right=(kind == "right",) * len(sheet.lines)) for sheet in sheets]
        for page, answers in zip(pages, key_answers(keyed, kind, data), strict=True):
            for line, answer in zip(page.lines, answers, strict=False):
                if len(page.lines) == len(answers) and len(line.words) > 1:
                    expected = Expected((answer,), spotter.spelling)
                    rivals = spotter.writing(line.words[1:]).rivals(expected)
                    yield kind, rivals.features if rivals.texts else _NO_RIVAL


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--half", choices=("fit", "report"), default="fit", help="of the dev words")
    args = parser.parse_args()
    names, rivals = zip(*contests(args.data, args.models, args.half), strict=True)
    kinds, features = np.array(names), np.vstack(rivals)
    starts = np.cumsum([0, *map(len, rivals[:-1])])
    signs, shares = np.where(kinds == "right", -1, 1), np.array([MIX[kind] for kind in names])

    def log_odds(weights: np.ndarray) -> np.ndarray:
        return -np.logaddexp.reduceat(features @ weights, starts)

    shipped = WEIGHTS.vector
    fitted = minimize(lambda weights: shares @ np.logaddexp(0, signs * log_odds(weights)), shipped).x
    for title, weights in (("Shipped", shipped), ("Fitted", fitted)):
        print(f"\n{title}: {Weights(*weights.round(2).tolist())}\n")
        print(f"| Taken for the key's word at | {' | '.join(MIX)} |\n" + "|---" * (len(MIX) + 1) + "|")
        for least in (0.5, 0.8, 0.9, 0.95, 0.97):
            taken = expit(log_odds(weights)) >= least
            print(f"| {least} | " + " | ".join(f"{taken[kinds == kind].mean():.1%}" for kind in MIX) + " |")


if __name__ == "__main__":
    main()

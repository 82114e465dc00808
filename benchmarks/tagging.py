"""Measures part-of-speech taggers on the test splits: the shipped ones, checkpoints, or the paper's eight."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from options import data_parser

from inkgrade.tagging import Tagger
from inkgrade.tagging.accuracy import Accuracy, measure
from inkgrade.tagging.formats import Tagged, read_corpus

TREEBANKS = {"te": "ud_telugu_mtg", "id": "ud_indonesian_gsd", "id-csui": "ud_indonesian_csui"}


def on_test(data: Path, name: str, tag: Callable[..., Iterable[Tagged]], trained_on: str = "") -> Accuracy:
    test = read_corpus(data / "pos" / TREEBANKS[name] / "test.tsv")
    training = read_corpus(data / "pos" / TREEBANKS[trained_on or name] / "train.tsv")
    return measure(test, tag([each.words for each in test]), training)


def report_shipped(data: Path, models: Path | None) -> None:
    for language, name in (("te", "te"), ("id", "id"), ("id", "id-csui")):
        with Tagger(language, models, "cpu") as tagger:
            print(f"{language} on {TREEBANKS[name]}: {on_test(data, name, tagger.tag, language)}")


def report_checkpoints(data: Path, checkpoints: Sequence[Path]) -> None:
    from inkgrade_export.tagger.model import load_tagger

    for path in checkpoints:
        model, language, _ = load_tagger(path)
        print(f"{path} on {TREEBANKS[language]}: {on_test(data, language, model.tag)}")


def report_eight(data: Path, name: str, work: Path, units: int, steps: int) -> None:
    """The paper's optimiser and rate. The encoder is frozen, so its outputs are cached in `work`."""
    from inkgrade_export.tagger.recipe import Recipe
    from inkgrade_export.tagger.training import fit_tagger

    path = data / "pos" / TREEBANKS[name] / "train.tsv"
    paper = Recipe(name, [path], units=units, steps=steps, batch=256, optimiser="rmsprop", rate=0.001)
    for given, layer in itertools.product(("one-hot", "bert"), ("lstm", "gru", "bilstm", "bigru")):
        recipe = replace(paper, inputs=[given], layer=layer, depth=4 if given == "bert" else None)
        model = fit_tagger(recipe, read_corpus(path), work)
        print(f"{given} + {layer}: {on_test(data, name, model.tag)}", flush=True)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--checkpoint", type=Path, nargs="+", help="from `inkgrade train tagger`")
    parser.add_argument("--eight", choices=TREEBANKS, help="train the paper's eight models on this treebank")
    parser.add_argument("--work", type=Path, default=Path("runs/tagging"), help="for their training state")
    parser.add_argument("--units", type=int, default=512)
    parser.add_argument("--steps", type=int, default=400)
    args = parser.parse_args()
    if args.eight:
        report_eight(args.data, args.eight, args.work, args.units, args.steps)
    elif args.checkpoint:
        report_checkpoints(args.data, args.checkpoint)
    else:
        report_shipped(args.data, args.models)


if __name__ == "__main__":
    main()

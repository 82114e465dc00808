"""a part-of-speech tagger, on any CoNLL-U file"""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inkgrade.cli.options import whole_number

if TYPE_CHECKING:
    from inkgrade_export.exporting.writing import Draft


def configure(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("corpus", type=Path, nargs="+", metavar="CORPUS", help="CoNLL-U, or a word and its tag on each line")
    add("--lang", dest="language", required=True, help="the name for `inkgrade tag --lang`, such as ms")
    add("--val", type=Path, metavar="CORPUS", help="sentences to measure on; default: a part of CORPUS")
    add("--hold-out", type=float, metavar="SHARE", help="that part; default: 0.1")
    add("--credit", metavar="TEXT", help="the data's source and licence, for the model card")
    add = parser.add_argument_group("the network").add_argument
    inputs = ["one-hot", "spelling", "pieces", "bert"]
    add("--input", dest="inputs", choices=inputs, help="one or more; default: spelling", **several)
    add("--layer", choices=["lstm", "gru", "bilstm", "bigru"], help="default: bilstm")
    add("--units", type=whole_number(1, 4096), metavar="N", help="in each direction; default: 96")
    add("--encoder", metavar="HUB_OR_FOLDER", help="for pieces and bert; default: LaBSE")
    add("--depth", type=whole_number(1, 99), metavar="N", help="the encoder's layers to use; default: all")
    add("--tune", type=whole_number(0, 99), metavar="N", help="the top ones of those to train; default: 0")
    add = parser.add_argument_group("training").add_argument
    add("--steps", type=int, metavar="N", help="default: 12 passes over the data, and 300 at least")
    add("--batch", type=whole_number(1, 10**5), metavar="WORDS", help="default: 384")
    add("--optimiser", choices=["adam", "rmsprop"], help="default: adam")
    add("--rate", type=float, metavar="X", help="the peak learning rate; default: 0.004")
    add("--teacher", type=Path, metavar="CHECKPOINT", help="a larger tagger, to label --text with")
    add("--text", type=Path, metavar="FILE", help="untagged prose in the same language", **several)


def train(args: argparse.Namespace) -> Path:
    from inkgrade_export.tagger.recipe import Recipe

    given = {field.name: getattr(args, field.name) for field in dataclasses.fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in given.items() if value is not None})

    from inkgrade_export.tagger.training import train_tagger

    checkpoint, accuracy = train_tagger(recipe, args.out)
    if accuracy:
        print(f"Accuracy on sentences not trained on: {accuracy}")
    return checkpoint


def export(checkpoint: Path) -> dict[str, Draft]:
    from inkgrade_export.tagger.exporting import export_tagger

    return export_tagger(checkpoint)

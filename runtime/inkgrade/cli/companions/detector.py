"""The finder of text in camera pictures, from synthetic scenes and boxed photos."""

from __future__ import annotations

import argparse
import importlib.util
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import add_fonts_option, say, whole_number
from inkgrade.errors import UsageError

if TYPE_CHECKING:
    from inkgrade_export.exporting.writing import Draft

_VIN = Path("camera_text/vin/labels.jsonl")
_VIN_CREDIT = "The training split of Roboflow Universe's kirill-sergeev/vin-detection (CC BY 4.0)"
_SWITCHES = {
    "coordinate-attention": "in place of squeeze-and-excitation",
    "bifpn": "a weighted BiFPN in place of the FPN",
    "copy-paste": "paste lines of text from one photo into another",
    "cosine": "warm up, then lower the rate along a cosine",
    "imagenet": "start from ImageNet weights, which are downloaded once",
}


def configure(parser: argparse.ArgumentParser) -> None:
    photos = parser.add_mutually_exclusive_group()
    photos.add_argument(
        "--data", type=Path, metavar="DIR", help=f"the folder of data sets, with {_VIN.parent}"
    )
    photos.add_argument("--photos", type=Path, metavar="FILE", help="the labels of your own, as JSON Lines")
    parser.add_argument(
        "--teacher",
        action=argparse.BooleanOptionalAction,
        help="have RapidOCR box the text that the labels leave out; default: with --data only",
    )
    parser.add_argument(
        "--finds",
        choices=["all", "labelled"],
        help="all text (the default), or only the kind that the labels box",
    )
    parser.add_argument("--steps", type=int, default=3000, metavar="N", help="default: 3000")
    parser.add_argument("--start", type=Path, metavar="CHECKPOINT", help="weights to go on from")
    add_fonts_option(parser)
    for name, meaning in _SWITCHES.items():
        parser.add_argument(
            f"--{name}", action=argparse.BooleanOptionalAction, help=f"{meaning}; default: on"
        )
    parser.add_argument("--adam", action="store_true", help="the paper's optimiser, in place of Muon")
    parser.add_argument("--rate", type=float, metavar="X", help="the peak learning rate; default: 0.002")
    parser.add_argument("--batch", type=whole_number(2, 1024), metavar="N", help="default: 12")
    parser.add_argument("--synthetic", type=float, metavar="SHARE", help="of each batch; default: 0.4")
    parser.add_argument(
        "--crop", type=whole_number(64, 1600), nargs=2, metavar=("ROWS", "COLUMNS"), help="default: 160 256"
    )


def train(args: argparse.Namespace) -> Path:
    if args.synthetic is not None and not 0 <= args.synthetic <= 1:
        raise UsageError("--synthetic must be from 0 to 1")
    if any(side % 32 for side in args.crop or ()):
        raise UsageError("--crop must be multiples of 32")
    labels = args.data / _VIN if args.data else args.photos
    teacher = bool(args.data) if args.teacher is None else args.teacher
    if labels and teacher and not importlib.util.find_spec("rapidocr"):
        raise UsageError(
            "RapidOCR boxes the unlabelled text. Run `pip install rapidocr`, or give --no-teacher."
        )

    from inkgrade_export.detector.training import Material, Recipe, read_material, train_detector

    given = {field.name: getattr(args, field.name) for field in fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in given.items() if value is not None})
    material = Material()
    if labels:
        credit = _VIN_CREDIT if args.data else f"The photos of {labels.name}"
        material = read_material(labels, args.out / "other_text.json" if teacher else None, credit)
    return train_detector(args.out, recipe, material, args.fonts, args.start, say)


def export(checkpoint: Path) -> Mapping[str, Draft]:
    from inkgrade.scene.detector import MODEL
    from inkgrade_export.detector.exporting import export_detector

    return {MODEL: export_detector(checkpoint)}

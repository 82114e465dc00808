"""Train the recognizer or the encoder, or calibrate the scorer."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from inkgrade.errors import UsageError

TRAINING_PACKAGES = {"torch", "transformers", "safetensors", "onnx", "skimage", "huggingface_hub"}


def configure(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(title="models", dest="model", required=True)
    recognizer = models.add_parser("recognizer", help="the network that reads a line of handwriting")
    encoder = models.add_parser("encoder", help="the network that compares answers by meaning")
    scorer = models.add_parser(
        "scorer", help="the calibration that turns an encoder's comparisons into marks"
    )
    for model in (recognizer, encoder, scorer):
        model.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder of data sets")
        model.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    scorer.add_argument(
        "--models", type=Path, metavar="DIR", help="the bundle to calibrate, if not the default"
    )
    scorer.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the bundle to write or update"
    )
    for model in (recognizer, encoder):
        model.add_argument("--out", type=Path, required=True, metavar="DIR", help="where checkpoints go")
        model.add_argument("--steps", type=int, required=True, metavar="N", help="batches to train on")
    recognizer.add_argument(
        "--fonts", type=Path, nargs="+", action="extend", default=[], metavar="DIR", help="folders of fonts"
    )
    recognizer.add_argument("--start", type=Path, metavar="CHECKPOINT", help="a recognizer to fine-tune")


def run(args: argparse.Namespace) -> int:
    _check(args)
    with train_extra():
        if args.model == "scorer":
            from inkgrade_export.calibration.training import train_scorer

            print(f"Wrote {train_scorer(args.data, args.out, args.models, args.seed).folder}")
            return 0
        if args.model == "recognizer":
            from inkgrade_export.recognizer.training import train_recognizer

            result = train_recognizer(
                args.data, args.out, seed=args.seed, steps=args.steps, fonts=args.fonts, start=args.start
            )
        else:
            from inkgrade_export.encoder.training import train_encoder

            result = train_encoder(args.data, args.out, seed=args.seed, steps=args.steps)
    print(f"Wrote {result}\nExport it with: inkgrade export --{args.model} {result} --out DIR")
    return 0


@contextlib.contextmanager
def train_extra() -> Iterator[None]:
    """Names the cure for a missing training package, which a plain install leaves out for its size."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in TRAINING_PACKAGES:
            raise
        raise UsageError(
            f"This command needs {package}, from the `train` extra. Run: pip install 'inkgrade[train]'"
        ) from error


def _check(args: argparse.Namespace) -> None:
    if getattr(args, "steps", 1) < 1:
        raise UsageError("--steps must be at least 1")
    if args.seed < 0:
        raise UsageError("--seed cannot be negative")
    for folder in (args.data, *getattr(args, "fonts", ())):
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
    if getattr(args, "start", None) and not args.start.exists():
        raise UsageError(f"{args.start}: no such checkpoint")
    if args.out.is_file():
        raise UsageError(f"{args.out} is a file, and --out must be a folder")

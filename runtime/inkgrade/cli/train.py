"""Fine-tune the recognizer on your own images, train a model afresh, or calibrate the scorer."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from inkgrade.cli.companions import companions
from inkgrade.cli.options import SYSTEM_FONTS, check_out_folder, say
from inkgrade.errors import UsageError

TRAINING_PACKAGES = {
    "torch",
    "torchvision",
    "transformers",
    "safetensors",
    "onnx",
    "scipy",
    "timm",
    "skimage",
    "wordfreq",
    "huggingface_hub",
}
ARCHITECTURES = ("ctc", "attention", "attention-narrow")


def configure(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(title="models", dest="model", required=True)
    own = models.add_parser("fine-tune", help="the shipped recognizer, on your own images and labels")
    _configure_fine_tuning(own)
    recognizer = models.add_parser("recognizer", help="the network that reads a line of handwriting")
    encoder = models.add_parser("encoder", help="the network that compares answers by meaning")
    scorer = models.add_parser(
        "scorer", help="the calibration that turns an encoder's comparisons into marks"
    )
    for model in (recognizer, encoder, scorer):
        model.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder of data sets")
    scorer.add_argument(
        "--models", type=Path, metavar="DIR", help="the bundle to calibrate, if not the default"
    )
    scorer.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the bundle to write or update"
    )
    for model in (recognizer, encoder):
        model.add_argument("--out", type=Path, required=True, metavar="DIR", help="where checkpoints go")
        model.add_argument("--steps", type=int, required=True, metavar="N", help="batches to train on")
    for model in (own, recognizer, encoder, scorer):
        model.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    recognizer.add_argument(
        "--fonts", type=Path, nargs="+", action="extend", default=[], metavar="DIR", help="folders of fonts"
    )
    recognizer.add_argument("--start", type=Path, metavar="CHECKPOINT", help="a recognizer to go on from")
    recognizer.add_argument(
        "--architecture", choices=ARCHITECTURES, help="default: ctc; attention is ResNet-101 + Inception-v3"
    )
    for name, companion in companions().items():
        model = models.add_parser(name, help=companion.__doc__, description=companion.__doc__)
        companion.configure(model)
        model.add_argument("--out", type=Path, required=True, metavar="DIR", help="where checkpoints go")
        model.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def _configure_fine_tuning(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a folder of word or line images with labels, or one label file: lines of `path.jpg text`, "
        "a TSV, CSV or XLSX table with the columns image and text, or a .txt beside each image",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the bundle to write")
    parser.add_argument(
        "--val", type=Path, metavar="DATA", help="images to measure on; default: a part of DATA"
    )
    parser.add_argument("--models", type=Path, metavar="DIR", help="the bundle to start from")
    parser.add_argument("--start", type=Path, metavar="CHECKPOINT", help="weights to start from instead")
    parser.add_argument("--steps", type=int, metavar="N", help="default: by the amount of data")
    parser.add_argument(
        "--rate", type=float, metavar="X", help="the peak learning rate; default: by the steps"
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    if args.model == "fine-tune":
        return _fine_tune(args)
    with train_extra():
        if args.model == "scorer":
            from inkgrade_export.calibration.training import train_scorer

            print(f"Wrote {train_scorer(args.data, args.out, args.models, args.seed).folder}")
            return 0
        if args.model == "recognizer":
            from inkgrade_export.recognizer.training import train_recognizer

            result = train_recognizer(
                args.data,
                args.out,
                seed=args.seed,
                steps=args.steps,
                fonts=args.fonts,
                start=args.start,
                architecture=args.architecture,
            )
        elif args.model == "encoder":
            from inkgrade_export.encoder.training import train_encoder

            result = train_encoder(args.data, args.out, seed=args.seed, steps=args.steps)
        else:
            result = companions()[args.model].train(args)
    print(f"Wrote {result}\nExport it with: inkgrade export --{args.model} {result} --out DIR")
    return 0


def _fine_tune(args: argparse.Namespace) -> int:
    with train_extra():
        from inkgrade_export.fine_tuning.tuning import Recipe, fine_tune

        recipe = Recipe(args.models, args.start, args.steps, args.rate, args.seed)
        outcome = fine_tune(args.data, args.out, recipe, val=args.val, say=say)
    print(f"{'':<34}{'character error':>18}{'word error':>20}")
    for name, (before, after) in outcome.errors.items():
        print(
            f"{name:<34}{before.character:>8.1%} -> {after.character:>6.1%}"
            f"{before.word:>10.1%} -> {after.word:>6.1%}"
        )
    for warning in outcome.warnings:
        say(f"Warning: {warning}")
    weights = "new" if outcome.improved else "earlier"
    print(f"Wrote {args.out} with the {weights} weights. Use it with: --models {args.out}")
    if outcome.refused:
        say(f"{outcome.refused:,} labelled images could not be used; each is named above.")
    return 1 if outcome.refused else 0


@contextlib.contextmanager
def train_extra(extra: str = "train") -> Iterator[None]:
    """Names the cure for a missing training package, which a plain install leaves out for its size."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in TRAINING_PACKAGES:
            raise
        raise UsageError(
            f"This command needs {package}, from the `{extra}` extra. Run: pip install 'inkgrade[{extra}]'"
        ) from error


def _check(args: argparse.Namespace) -> None:
    if getattr(args, "steps", None) is not None and args.steps < 1:
        raise UsageError("--steps must be at least 1")
    if args.seed < 0:
        raise UsageError("--seed cannot be negative")
    if getattr(args, "rate", None) is not None and not 0 < args.rate <= 1:
        raise UsageError("--rate must be above 0 and at most 1, such as 0.0003")
    data = None if args.model == "fine-tune" else getattr(args, "data", None)
    # Not every machine has the default folder, and a run that draws no text needs none.
    fonts = [folder for folder in getattr(args, "fonts", ()) if folder is not SYSTEM_FONTS]
    for folder in filter(None, (data, *fonts)):
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
    if getattr(args, "start", None) and not args.start.exists():
        raise UsageError(f"{args.start}: no such checkpoint")
    check_out_folder(args.out)

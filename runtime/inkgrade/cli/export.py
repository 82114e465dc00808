"""Turn PyTorch models into a checked ONNX bundle."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.companions import companions
from inkgrade.cli.options import check_out_folder, say
from inkgrade.cli.train import train_extra
from inkgrade.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recognizer", metavar="CHECKPOINT", help="from `inkgrade train`, or your own as module:factory"
    )
    parser.add_argument("--encoder", metavar="HUB_OR_FOLDER", help="a BERT-style sentence encoder")
    for name in companions():
        parser.add_argument(
            f"--{name}", dest=name, type=Path, metavar="CHECKPOINT", help=f"from `inkgrade train {name}`"
        )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the bundle to write or update"
    )
    own = parser.add_argument_group("with --recognizer module:factory")
    own.add_argument("--weights", type=Path, metavar="FILE", help="the network's weights, as safetensors")
    own.add_argument("--rules", type=Path, metavar="FILE", help="its alphabet and input rules, as JSON")


def run(args: argparse.Namespace) -> int:
    _check(args)
    if not args.recognizer and not args.encoder:
        return _export_companions(args)
    with train_extra():
        from inkgrade_export.exporting.encoder import export_encoder
        from inkgrade_export.exporting.recognizer import export_checkpoint, export_own_recognizer
        from inkgrade_export.exporting.updating import earlier_models, update_bundle

        earlier_models(args.out)  # A damaged manifest stops the run before the slow part.
        drafts = {}
        if args.recognizer:
            say(f"Exporting the recognizer {args.recognizer}")
            drafts["recognizer"] = (
                export_own_recognizer(args.recognizer, args.weights, args.rules)
                if args.weights
                else export_checkpoint(Path(args.recognizer))
            )
        if args.encoder:
            say(f"Exporting the encoder {args.encoder}")
            drafts["encoder"] = export_encoder(args.encoder)
    bundle = update_bundle(args.out, drafts)
    for name in ("recognizer", "encoder"):
        if name in drafts:
            print(f"{name}: exported, within {drafts[name].card['distance_from_pytorch']:g} of PyTorch")
        else:
            print(f"{name}: kept" if name in bundle.models else f"{name}: missing, add it with --{name}")
    print(f"Wrote {bundle.folder}")
    if "encoder" in drafts:
        say(
            "The new encoder has no calibration, so written answers get suggestions but no marks. "
            f"Add it with: inkgrade train scorer --data DATA --models {args.out} --out {args.out}"
        )
    return 0


def _export_companions(args: argparse.Namespace) -> int:
    """The bundle keeps what it has, and gets no copy of the grading models."""
    with train_extra():
        from inkgrade_export.exporting.updating import add_to_bundle
        from inkgrade_export.exporting.writing import Draft, files_to_replace

        files_to_replace(args.out)  # A damaged manifest stops the run before the slow part.
        drafts: dict[str, Draft] = {}
        for name, checkpoint in _companion_checkpoints(args).items():
            say(f"Exporting the {name} {checkpoint}")
            drafts.update(companions()[name].export(checkpoint))
    for name in add_to_bundle(args.out, drafts).models:
        distance = drafts[name].card.get("distance_from_pytorch") if name in drafts else None
        within = "" if distance is None else f", within {distance:g} of PyTorch"
        print(f"{name}: {'exported' if name in drafts else 'kept'}{within}")
    print(f"Wrote {args.out}")
    return 0


def _companion_checkpoints(args: argparse.Namespace) -> dict[str, Path]:
    return {name: getattr(args, name) for name in companions() if getattr(args, name)}


def _check(args: argparse.Namespace) -> None:
    checkpoints = _companion_checkpoints(args)
    if not (args.recognizer or args.encoder or checkpoints):
        options = ", ".join(f"--{name}" for name in ("recognizer", "encoder", *companions()))
        raise UsageError(f"Nothing to export: give one or more of {options}")
    if checkpoints and (args.recognizer or args.encoder):
        raise UsageError(f"Export --{next(iter(checkpoints))} and the grading models in separate commands")
    for checkpoint in checkpoints.values():
        if not checkpoint.exists():
            raise UsageError(f"{checkpoint}: no such checkpoint")
    parts = (args.recognizer or "").replace(".", "_").split(":")
    factory = len(parts) == 2 and all(map(str.isidentifier, parts)) and not Path(args.recognizer).exists()
    given = [factory, bool(args.weights), bool(args.rules)]
    if any(given) and not all(given):
        raise UsageError(
            "Your own recognizer needs all of --recognizer module:factory, --weights and --rules"
        )
    check_out_folder(args.out)

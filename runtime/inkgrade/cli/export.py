"""Turn PyTorch models into a checked ONNX bundle."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import check_out_folder, say
from inkgrade.cli.train import train_extra
from inkgrade.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recognizer", metavar="CHECKPOINT", help="from `inkgrade train`, or your own as module:factory"
    )
    parser.add_argument("--encoder", metavar="HUB_OR_FOLDER", help="a BERT-style sentence encoder")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the bundle to write or update"
    )
    own = parser.add_argument_group("with --recognizer module:factory")
    own.add_argument("--weights", type=Path, metavar="FILE", help="the network's weights, as safetensors")
    own.add_argument("--rules", type=Path, metavar="FILE", help="its alphabet and input rules, as JSON")


def run(args: argparse.Namespace) -> int:
    _check(args)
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


def _check(args: argparse.Namespace) -> None:
    if not args.recognizer and not args.encoder:
        raise UsageError("Nothing to export: give --recognizer, --encoder or both")
    parts = (args.recognizer or "").replace(".", "_").split(":")
    factory = len(parts) == 2 and all(map(str.isidentifier, parts)) and not Path(args.recognizer).exists()
    given = [factory, bool(args.weights), bool(args.rules)]
    if any(given) and not all(given):
        raise UsageError(
            "Your own recognizer needs all of --recognizer module:factory, --weights and --rules"
        )
    check_out_folder(args.out)

"""Build, check and cache the TensorRT engines for this GPU."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import add_bundle_option, say, whole_number
from inkgrade.errors import BackendError, UsageError

if TYPE_CHECKING:
    from inkgrade.bundle import Bundle
    from inkgrade.engine.runner import Arrays

_CALIBRATION_PAGES = 16


def configure(parser: argparse.ArgumentParser) -> None:
    add_bundle_option(parser)
    parser.add_argument("--companions", action="store_true", help="the shipped companion models too")
    parser.add_argument(
        "--precision",
        choices=["fp16", "fp32", "int8"],
        help="by default fp16, or fp32 for a model whose fp16 engine disagrees with the CPU; "
        "int8 is for the recognizer only",
    )
    parser.add_argument(
        "--batch",
        type=whole_number(1, 1024),
        metavar="N",
        help="lines in a call of the recognizer; default: 16",
    )
    parser.add_argument(
        "--calibrate",
        nargs="+",
        type=Path,
        default=[],
        metavar="SCAN",
        help="scans like those to be read, for int8; default: the bundled samples",
    )


def run(args: argparse.Namespace) -> int:
    from inkgrade.bundle import Bundle
    from inkgrade.companions import shipped_models
    from inkgrade.engine.builder import build_plan
    from inkgrade.engine.cache import engine_path, save_engine
    from inkgrade.engine.device import open_device
    from inkgrade.engine.engines import build_checked
    from inkgrade.engine.library import load_library, require_onnx

    if args.calibrate and args.precision != "int8":
        raise UsageError("--calibrate goes with --precision int8")
    bundle = Bundle.open(args.models)
    library = load_library()
    require_onnx()
    from inkgrade.engine.design import design_engine, reference_cases

    lines, refused = _calibration(bundle, args.calibrate) if args.precision == "int8" else ([], False)
    try:
        device = open_device()
    except BackendError as error:
        if not library.is_rtx:
            raise
        say(f"{error}\nWithout a GPU this only shows that the engines build: none is checked or kept.")
        device = None
    companions = shipped_models() if args.companions else {}
    for model in {**companions, **bundle.models}.values():
        say(f"Building the {model.name} with {library.title}...")
        precision = None if args.precision == "int8" and model.name != "recognizer" else args.precision
        if device is None:
            reference_cases(model)  # fails on shape ranges that the graph cannot take
            precision = precision or "fp16"
            size = len(build_plan(model, design_engine(model, precision, lines, args.batch), library)) / 2**20
            print(f"{model.name}: builds in {precision} ({size:.1f} MiB); not checked, not kept")
        else:
            built = build_checked(model, library, device, precision, lines, args.batch)
            path = engine_path(model, library, device)
            save_engine(path, built.engine)
            print(
                f"{model.name}: {built.engine.precision} on {device.name}, "
                f"within {built.difference:.2g} of the CPU, kept in {path}"
            )
    return int(refused)


def _calibration(bundle: Bundle, paths: list[Path]) -> tuple[list[Arrays], bool]:
    """Lines of the scans, and whether any scan was refused."""
    from inkgrade.bench.scans import choose_scans

    scans = choose_scans(paths, bundle.model("recognizer"), _CALIBRATION_PAGES, say)
    say(f"Calibrating on {len(scans.lines)} lines. `inkgrade bench SCAN...` shows what int8 changes.")
    return scans.lines, bool(scans.refused)

"""Build, check and cache the TensorRT engines for this GPU."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", type=Path, metavar="DIR", help="another model bundle")
    parser.add_argument(
        "--precision",
        choices=["fp16", "fp32"],
        help="by default fp16, or fp32 for a model whose fp16 engine disagrees with the CPU",
    )


def run(args: argparse.Namespace) -> int:
    from inkgrade.bundle import Bundle
    from inkgrade.engine.builder import build_plan
    from inkgrade.engine.cache import engine_path, save_engine
    from inkgrade.engine.check import reference_cases
    from inkgrade.engine.device import open_device
    from inkgrade.engine.engines import build_checked
    from inkgrade.engine.library import load_library
    from inkgrade.errors import BackendError

    bundle = Bundle.open(args.models)
    library = load_library()
    try:
        device = open_device()
    except BackendError as error:
        if not library.is_rtx:
            raise
        say(f"{error}\nWithout a GPU this only shows that the engines build: none is checked or kept.")
        device = None
    for model in bundle.models.values():
        say(f"Building the {model.name} with {library.title}...")
        if device is None:
            precision = args.precision or "fp16"
            reference_cases(model)  # fails on shape ranges that the graph cannot take
            size = len(build_plan(model, precision, library)) / 2**20
            print(f"{model.name}: builds in {precision} ({size:.1f} MiB); not checked, not kept")
        else:
            built = build_checked(model, library, device, args.precision)
            path = engine_path(model, library, device)
            save_engine(path, built.engine)
            print(
                f"{model.name}: {built.engine.precision} on {device.name}, "
                f"within {built.difference:.2g} of the CPU, kept in {path}"
            )
    return 0

"""The reader of text on camera frames, from synthetic overlays. It needs fonts and no data set."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import add_fonts_option, say

if TYPE_CHECKING:
    from inkgrade_export.exporting.writing import Draft


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--steps", type=int, default=7000, help="default: 7000")
    add_fonts_option(parser)
    parser.add_argument("--start", type=Path, metavar="CHECKPOINT", help="weights to go on from")


def train(args: argparse.Namespace) -> Path:
    from inkgrade_export.camera_text.training import train_camera_text
    from inkgrade_export.camera_text.typefaces import Typefaces

    typefaces = Typefaces.find(args.fonts)
    if not typefaces.chinese:
        say("No font has Chinese, so this model will read none. Debian's fonts-wqy-zenhei has it.")
    return train_camera_text(
        args.out, seed=args.seed, steps=args.steps, typefaces=typefaces, start=args.start
    )


def export(checkpoint: Path) -> Mapping[str, Draft]:
    from inkgrade.scene.lines import MODEL
    from inkgrade_export.camera_text.exporting import export_camera_text

    return {MODEL: export_camera_text(checkpoint)}

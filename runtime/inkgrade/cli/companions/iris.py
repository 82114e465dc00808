"""the iris network on synthetic eyes, for timing; `inkgrade iris enrol` trains it on real people"""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import whole_number

if TYPE_CHECKING:
    from inkgrade_export.exporting.writing import Draft


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--people", type=whole_number(1, 1000), default=40, metavar="N", help="default: 40")
    parser.add_argument("--steps", type=int, metavar="N", help="default: by the number of people")


def train(args: argparse.Namespace) -> Path:
    from inkgrade_export.iris.stand_in import train_stand_in

    return train_stand_in(args.out, args.people, args.seed, args.steps)


def export(checkpoint: Path) -> Mapping[str, Draft]:
    from inkgrade_export.iris.stand_in import export_stand_in

    return export_stand_in(checkpoint)

"""Print the relatedness that marking uses, from 0 to 1, for each pair of texts."""

from __future__ import annotations

import argparse
from contextlib import closing
from pathlib import Path

from inkgrade.cli.options import add_model_options, progress

_PAIRS_AT_ONCE = 256


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, metavar="PAIRS", help="CSV or XLSX: first, second")
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.marking.relatedness import Relatedness
    from inkgrade.tables import read_table

    rows = read_table(args.pairs, ("first", "second"))
    with closing(Relatedness(args.models, args.backend)) as relatedness:
        for start in progress(range(0, len(rows), _PAIRS_AT_ONCE), unit="batch"):
            batch = rows[start : start + _PAIRS_AT_ONCE]
            for value in relatedness.pairs([row["first"] for row in batch], [row["second"] for row in batch]):
                print(f"{value:.6f}")
    return 0

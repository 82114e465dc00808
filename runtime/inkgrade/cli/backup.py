"""Copy an output folder's scans, marks and audit trail into one file, even while it is in use."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import say
from inkgrade.cli.serve import add_station_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the backup, or a folder for a dated one")
    add_station_folder(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.station.store import Store, backups

    with Store(args.out.expanduser(), create=False) as store:
        say(f"Wrote {backups.back_up(store, args.file)}")
    return 0

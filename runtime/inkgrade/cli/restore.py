"""Check a backup and make it an output folder's database."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import say
from inkgrade.cli.serve import add_station_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="what `inkgrade backup` wrote")
    add_station_folder(parser)
    parser.add_argument("--force", action="store_true", help="replace the folder's database, keeping a copy")


def run(args: argparse.Namespace) -> int:
    from inkgrade.station.store import backups

    folder = args.out.expanduser()
    kept = backups.restore(args.file, folder, force=args.force)
    say(f"Restored {folder}" + (f"; what it held is kept in {kept}" if kept else ""))
    return 0

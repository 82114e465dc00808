"""Carry an exam, with its scans and results, to another station as one file."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import say
from inkgrade.cli.serve import add_station_folder
from inkgrade.errors import UsageError

if TYPE_CHECKING:
    from inkgrade.station.store import Store


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    sending = actions.add_parser("export", help="write an exam to a file")
    taking = actions.add_parser("import", help="merge a file's exam into this station, and list conflicts")
    for action in (sending, taking):
        action.add_argument("file", type=Path, metavar="FILE", help="such as /media/usb/science.inkgrade")
        add_station_folder(action)
    sending.add_argument("--exam", metavar="NAME", help="needed if the station has several")
    sending.add_argument("--blank", action="store_true", help="only the key and the roster, to start from")
    taking.add_argument("--theirs", action="store_true", help="settle conflicts in the file's favour")


def run(args: argparse.Namespace) -> int:
    from inkgrade.station.exchange import export_exam, import_exam
    from inkgrade.station.store import Store

    with Store(args.out.expanduser(), create=args.action == "import") as store:
        if args.action == "export":
            export_exam(store, _chosen(store, args.exam), args.file, blank=args.blank)
            say(f"Wrote {args.file}")
            return 0
        report = import_exam(store, args.file, theirs=args.theirs)
    for conflict in report.conflicts:
        print(conflict)
    say(f"{report.name}: {report.summary}")
    if unsettled := [each for each in report.conflicts if not each.taken]:
        say(f"Conflicts left as they were here: {len(unsettled)}. --theirs takes the file's key and marks.")
    return int(bool(unsettled))


def _chosen(store: Store, name: str | None) -> int:
    from inkgrade.station.store import exams

    listed = exams.listed(store)
    found = [exam for exam in listed if name in (None, exam.name, exam.uid[:8])]
    if len(found) != 1:
        choices = ", ".join(f"'{exam.name}' ({exam.uid[:8]})" for exam in listed) or "it has none"
        raise UsageError(f"Say with --exam which of the station's exams: {choices}")
    return found[0].id

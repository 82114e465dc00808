"""Print answer booklets from a key, as a PDF."""

from __future__ import annotations

import argparse
import io
from pathlib import Path

from inkgrade.cli.options import say
from inkgrade.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "key_file", nargs="?", type=Path, metavar="KEY", help="CSV or XLSX: question, answer, marks"
    )
    parser.add_argument("--key", type=Path, help="the same, as the other commands take it")
    parser.add_argument(
        "--out", type=Path, default=Path("booklets.pdf"), metavar="PDF", help="default booklets.pdf"
    )
    parser.add_argument("--roster", type=Path, metavar="FILE", help="a booklet for each student: roll, name")
    parser.add_argument(
        "--copies", type=int, default=0, metavar="N", help="numbered booklets with no student"
    )
    parser.add_argument("--title", default="", help="printed on each page")
    parser.add_argument("--no-names", action="store_true", help="name the student in the QR code only")
    parser.add_argument("--duplex", action="store_true", help="start each booklet on a new sheet")
    parser.add_argument(
        "--room", type=float, default=1.0, metavar="X", help="scales the boxes of written answers"
    )


def run(args: argparse.Namespace) -> int:
    from inkgrade.marking.key import Key
    from inkgrade.station.intake.roster import read_roster
    from inkgrade.tables import write_atomically

    try:
        from inkgrade.station.sheets import write_booklets
    except ModuleNotFoundError as error:
        raise UsageError(f"Booklets need {error.name}: pip install 'inkgrade[station]'") from error
    if bool(args.key) == bool(args.key_file):
        raise UsageError("Name one key: inkgrade sheets --key KEY --out PDF")
    key = Key.read(args.key or args.key_file)
    students = read_roster(args.roster) if args.roster else []
    out = args.out if args.out.suffix.lower() == ".pdf" else args.out / "booklets.pdf"
    pdf = io.BytesIO()
    pages = write_booklets(
        pdf,
        key,
        args.title,
        students=students,
        copies=args.copies,
        names=not args.no_names,
        duplex=args.duplex,
        room=args.room,
    )
    write_atomically(out, pdf.getvalue())
    count = len(students) + args.copies
    say(f"Booklets: {count or 'one master, to photocopy'}. Pages in each: {pages}")
    print(out)
    return 0

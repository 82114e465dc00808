"""Set or reset a station's password, offline. Whoever used the old one is logged out."""

from __future__ import annotations

import argparse
import getpass
import sys

from inkgrade.cli.options import say
from inkgrade.cli.serve import NEEDS_EXTRA, add_station_folder
from inkgrade.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    add_station_folder(parser)
    parser.add_argument("--role", choices=["teacher", "operator"], default="teacher", help="default: teacher")


def run(args: argparse.Namespace) -> int:
    try:
        from inkgrade.station.web.accounts import Accounts
    except ModuleNotFoundError as error:
        raise UsageError(NEEDS_EXTRA.format(error=error)) from error

    if not sys.stdin.isatty():
        password = sys.stdin.readline().rstrip("\r\n")
    elif (password := getpass.getpass("New password: ")) != getpass.getpass("The same again: "):
        raise UsageError("The two passwords differ.")
    folder = args.out.expanduser()
    Accounts(folder).set_password(args.role, password)
    say(f"The {args.role}'s password for the station in {folder} is set.")
    return 0

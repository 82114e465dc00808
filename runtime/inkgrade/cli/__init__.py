"""The `inkgrade` command: one module for each subcommand, thin over the Python API."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from inkgrade.cli.options import say
from inkgrade.errors import InkgradeError

COMMANDS = (
    "grade",
    "read",
    "score",
    "similarity",
    "tag",
    "serve",
    "password",
    "backup",
    "restore",
    "exchange",
    "sheets",
    "iris",
    "demo",
    "doctor",
    "kit",
    "train",
    "export",
    "build",
    "bench",
)


def build_parser(commands: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="inkgrade", description="Read handwritten answer scripts and mark them against a key, offline."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in commands:
        module = importlib.import_module(f"inkgrade.cli.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Telugu must survive a pipe whatever the locale says.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if words[:1] not in (["train"], ["export"]):
        # The pages fill the cores. NumPy's own threads would spin beside them, from the moment it loads.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # A reading thread needs Python's lock briefly between kernels, and would wait 5 ms for it each time.
        sys.setswitchinterval(2e-4)
    if words[:1] in (["grade"], ["score"]):
        # Marking makes many small objects and few cycles, so frequent searches for those find nothing.
        gc.set_threshold(50_000)
    if words[:1] in (["grade"], ["score"], ["read"]):
        # These close what they open, and Python's last searches for cycles would take a tenth of a second.
        atexit.register(gc.freeze)
    named = [name for name in COMMANDS if words[:1] == [name]]
    try:
        args = build_parser(named or COMMANDS).parse_args(words)
        status: int = args.run(args)
        sys.stdout.flush()
    except InkgradeError as error:
        say(f"inkgrade: {error}")
        return 2
    except KeyboardInterrupt:
        say("inkgrade: interrupted")
        return 130
    except BrokenPipeError:
        _drop_output()
        return 141
    except OSError as error:
        say(f"inkgrade: {error.filename}: {error.strerror}" if error.filename else f"inkgrade: {error}")
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return 2
    except MemoryError:
        say("inkgrade: out of memory; close other programs and run the same command again")
        return 2
    return status


def _drop_output() -> None:
    """Python flushes standard output again on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

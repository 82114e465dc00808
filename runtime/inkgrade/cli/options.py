"""Options and output habits that the commands share."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from pathlib import Path
from typing import TypeVar

from inkgrade.errors import UsageError

SYSTEM_FONTS = Path("/usr/share/fonts")

Item = TypeVar("Item")


def add_bundle_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", type=Path, metavar="DIR", help="another model bundle")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_bundle_option(parser)
    add_backend_option(parser)


def add_backend_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=["auto", "tensorrt", "cpu"],
        default="auto",
        help="auto (the default) takes TensorRT where it can run, and says which one ran",
    )


def add_marking_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--marked", type=Path, metavar="FILE", help="a teacher's marks: script, question, mark"
    )
    parser.add_argument(
        "--blind",
        action="store_true",
        help="keep a student's other answers out of what is suggested for review",
    )
    parser.add_argument(
        "--caution",
        type=float,
        default=1.0,
        metavar="X",
        help="default 1; higher sends more answers to review and gets fewer marks wrong",
    )
    parser.add_argument(
        "--scorer",
        choices=["points", "cosine"],
        default="points",
        help="points (the default) checks what an answer says; cosine marks by likeness alone and is unsafe",
    )


def add_fonts_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fonts",
        type=Path,
        nargs="+",
        default=[SYSTEM_FONTS],
        metavar="DIR",
        help=f"folders of outline and bitmap fonts; default: {SYSTEM_FONTS}",
    )


def check_out_folder(folder: Path) -> None:
    if folder.is_file():
        raise UsageError(f"{folder} is a file, and --out must be a folder")


def say(message: str) -> None:
    """Write to standard error without tearing a progress bar."""
    if sys.stderr.isatty() and "tqdm" in sys.modules:
        from tqdm import tqdm

        tqdm.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr)


def progress(items: Iterable[Item], total: int | None = None, unit: str = "item") -> Iterator[Item]:
    """Show a bar once the work has taken a moment; a log file gets an update now and then."""
    pause = 0.2 if sys.stderr.isatty() else 5.0
    if total is None and isinstance(items, Sized):
        total = len(items)
    due, rest = time.monotonic() + 2 * pause, iter(items)
    for done, item in enumerate(rest, 1):
        yield item
        if time.monotonic() >= due:
            from tqdm import tqdm  # Only now, since a short run would spend much of its time loading it.

            yield from tqdm(rest, total=total, initial=done, unit=unit, mininterval=pause, leave=False)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return number

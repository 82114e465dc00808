"""Print the text of each page of the scans, or of camera photos and video."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inkgrade.cli.options import add_model_options, progress, say
from inkgrade.errors import ScanError, UsageError

if TYPE_CHECKING:
    from inkgrade.reading import PageReading
    from inkgrade.scene import Checker, Finding, FrameReading

_CHECK_OPTIONS = ("check", "time", "place", "tolerance", "date_order")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="scans, or folders of them")
    parser.add_argument("--json", action="store_true", help="one JSON object for each page, with polygons")
    parser.add_argument("--line", action="store_true", help="each image is one word or line")
    parser.add_argument("--scene", action="store_true", help="camera photos and video, not handwriting")
    add_model_options(parser)
    scene = parser.add_argument_group("with --scene")
    scene.add_argument(
        "--every",
        type=float,
        metavar="SECONDS",
        help="between a video's frames; default: 1; 0 reads them all",
    )
    scene.add_argument(
        "--check", action="store_true", default=None, help="report a clock that is impossible, stops or jumps"
    )
    scene.add_argument(
        "--expect-time",
        dest="time",
        type=_moment,
        metavar="TIME",
        help="check, and against this time for the first frame: '2026-03-14 09:30:00' or '09:30'",
    )
    scene.add_argument("--expect-place", dest="place", metavar="NAME", help="check, and for this name too")
    scene.add_argument("--tolerance", type=float, metavar="SECONDS", help="for --expect-time; default: 60")
    scene.add_argument(
        "--date-order", choices=["dmy", "mdy", "ymd"], help="of printed dates; default: whichever fits"
    )


def run(args: argparse.Namespace) -> int:
    from inkgrade.pages import find_scans
    from inkgrade.reading import Reader

    asked = {name: getattr(args, name) for name in _CHECK_OPTIONS if getattr(args, name) is not None}
    if not args.scene and (asked or args.every is not None):
        raise UsageError("Sampling video, and checking a camera's time and place, need --scene.")
    scans, printer = find_scans(args.files), _Printer(args.json, args.line)
    if args.scene:
        return _read_scenes(args, scans, asked, printer)
    with Reader(args.models, args.backend, line=args.line) as reader:
        say(f"Reading on {reader.description}")
        for page in progress(reader.read_all(scans), unit="page"):
            printer.show(page)
    return printer.status


def _read_scenes(
    args: argparse.Namespace, files: list[Path], asked: dict[str, Any], printer: _Printer
) -> int:
    from inkgrade.scene import Checker, Expected, SceneReader

    expected = Expected(**{name: value for name, value in asked.items() if name != "check"})
    every = 1.0 if args.every is None else args.every
    with SceneReader(args.models, args.backend, line=args.line, every=every) as reader:
        checker = Checker(expected, reader.alphabet)
        say(f"Reading on {reader.description}")
        if asked:
            for file in files:
                _show_checked(progress(reader.read_all([file]), unit="frame"), checker, printer)
        else:
            for frame in progress(reader.read_all(files), unit="frame"):
                printer.show(frame)
    return printer.status


def _show_checked(results: Iterable[FrameReading | ScanError], checker: Checker, printer: _Printer) -> None:
    """Only once the file is read, since later frames tell a fault from a misreading."""
    read = list(results)
    frames = [result for result in read if not isinstance(result, ScanError)]
    findings = checker.check(frames)
    by_page: dict[int, list[Finding]] = {}
    for finding in findings:
        by_page.setdefault(finding.page, []).append(finding)
    for result in read:
        printer.show(result, None if isinstance(result, ScanError) else by_page.get(result.page, []))
    if frames:
        kinds = ", ".join(dict.fromkeys(finding.kind.replace("_", " ") for finding in findings))
        say(f"Checked {frames[0].source}: {kinds or 'no fault found'}")


class _Printer:
    def __init__(self, as_json: bool, one_line: bool) -> None:
        self._as_json, self._one_line = as_json, one_line
        self._separator = ""
        self.status = 0

    def show(self, page: PageReading | ScanError, findings: Sequence[Finding] | None = None) -> None:
        if isinstance(page, ScanError):
            say(f"Skipped {page}")
            self.status = 1
            return
        seconds = getattr(page, "seconds", None)
        if self._as_json:
            print(_as_json(page, seconds, findings), flush=True)
            return
        heading = "" if seconds is None else f"[{timedelta(seconds=int(seconds))}{f'{seconds % 1:.3f}'[1:]}]"
        notes = "".join(f"\n! {item.kind.replace('_', ' ')}: {item.message}" for item in findings or ())
        text = (" " if self._one_line else "\n").join(filter(None, (heading, page.text)))
        print(self._separator + text + notes, flush=True)
        self._separator = "" if self._one_line else "\n"


def _as_json(page: PageReading, seconds: float | None, findings: Sequence[Finding] | None) -> str:
    lines = [
        {"text": line.text, "confidence": round(line.confidence, 4), "polygon": line.polygon}
        | ({"crossed_out": True} if line.crossed_out else {})
        for line in page.lines
        if line.text
    ]
    record: dict[str, object] = {"source": page.source, "page": page.page, "lines": lines}
    if seconds is not None:
        record["seconds"] = seconds
    if findings is not None:
        record["findings"] = [{"kind": item.kind, "message": item.message} for item in findings]
    return json.dumps(record, ensure_ascii=False)


def _moment(text: str) -> datetime | time:
    plain = " ".join(text.replace("T", " ").replace("/", "-").split())
    for form in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%H:%M:%S", "%H:%M"):
        with suppress(ValueError):
            moment = datetime.strptime(plain, form)
            return moment if "%Y" in form else moment.time()
    raise argparse.ArgumentTypeError(f"{text!r} is not like '2026-03-14 09:30:00' or '09:30', with no zone")

"""Print the text of each page of the scans."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import add_model_options, progress, say
from inkgrade.errors import ScanError

if TYPE_CHECKING:
    from inkgrade.reading import PageReading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="scans, or folders of them")
    parser.add_argument("--json", action="store_true", help="one JSON object for each page, with polygons")
    parser.add_argument("--line", action="store_true", help="each image is one word or line")
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.pages import find_scans
    from inkgrade.reading import Reader

    scans = find_scans(args.files)
    status = 0
    separator = ""
    with Reader(args.models, args.backend, line=args.line) as reader:
        say(f"Reading on {reader.description}")
        for result in progress(reader.read_all(scans), unit="page"):
            if isinstance(result, ScanError):
                say(f"Skipped {result}")
                status = 1
            elif args.json:
                print(_as_json(result), flush=True)
            else:
                print(separator + result.text, flush=True)
                separator = "" if args.line else "\n"
    return status


def _as_json(page: PageReading) -> str:
    lines = [
        {"text": line.text, "confidence": round(line.confidence, 4), "polygon": line.polygon}
        for line in page.lines
        if line.text
    ]
    return json.dumps({"source": page.source, "page": page.page, "lines": lines}, ensure_ascii=False)

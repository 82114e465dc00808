"""Mark three synthetic Telugu and English scripts, and draw each marked page."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.bundle import SAMPLES
from inkgrade.cli.options import add_model_options, say

if TYPE_CHECKING:
    from inkgrade.marking.results import MarkedScript


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("inkgrade-demo"), metavar="DIR", help="default: %(default)s"
    )
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    import cv2

    from inkgrade.marking.assigning import assign
    from inkgrade.marking.grader import Grader
    from inkgrade.marking.picture import draw_marked_page
    from inkgrade.marking.results import marks_table
    from inkgrade.pages import read_pages
    from inkgrade.tables import write_atomically

    scans = sorted(SAMPLES.glob("*.png"))
    print("These scripts are synthetic: drawn from fonts, in a careful hand. Real ones read worse.")
    with Grader(SAMPLES / "key.csv", args.models, args.backend) as grader:
        say(f"Reading on {grader.reader.description}")
        results = []
        for scan in scans:
            (page,), (reading,) = read_pages(scan), grader.reader.read(scan)
            results.append(result := grader.mark(scan.stem, assign([reading], grader.key)))
            _show(result)
            picture = draw_marked_page(page, reading, result, grader.key)
            write_atomically(args.out / scan.name, cv2.imencode(".png", picture)[1].tobytes())
    write_atomically(args.out / "marks.csv", marks_table(results))
    write_atomically(args.out / "key.csv", (SAMPLES / "key.csv").read_bytes())
    print(f"\nThe marked pages, marks.csv and the key are in {args.out}")
    print("For your own scripts: inkgrade grade SCANS --key key.csv --out out")
    return 0


def _show(script: MarkedScript) -> None:
    pending = f" so far, {script.pending} to review" if script.pending else ""
    print(f"\n{script.script}: {script.total:g} of {script.out_of:g}{pending}")
    for mark in script.marks:
        given = "?" if mark.mark is None else f"{mark.mark:g}"
        # The text comes last because terminals disagree on how wide Telugu is.
        text = f"{mark.text}  [{mark.reason}]" if mark.status != "auto" else mark.text
        print(f"  {mark.question:>2}  {given:>3}/{mark.max_marks:g}  {mark.status:<6}  {text.strip()}")

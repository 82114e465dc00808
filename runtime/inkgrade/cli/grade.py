"""Mark scanned scripts against a key and write marks.csv."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import add_marking_options, add_model_options, progress, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="scans, or folders of them")
    parser.add_argument("--key", required=True, type=Path, help="CSV or XLSX: question, answer, marks")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the same folder again resumes"
    )
    parser.add_argument("--script-per-folder", action="store_true", help="each folder's files are one script")
    add_marking_options(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.marking.folder import OutputFolder
    from inkgrade.marking.grader import Grader
    from inkgrade.marking.scripts import find_scripts

    with Grader(
        args.key,
        args.models,
        args.backend,
        scorer=args.scorer,
        caution=args.caution,
        blind=args.blind,
        cache=args.out / ".readings",
    ) as grader:
        scripts = find_scripts(args.scans, args.script_per_folder)
        folder = OutputFolder(args.out, grader.key, scripts, args.marked)
        say(f"Reading on {grader.reader.description}")
        results = []
        for result in progress(grader.grade_scripts(scripts), len(scripts), "script"):
            for refusal in result.errors:
                say(f"Skipped {refusal}")
            results.append(result)
        saved = folder.save(grader, results)
    for note in saved.notes:
        say(note)
    for result in saved.results:
        if result.marks:
            pending = f" so far, {result.pending} to review" if result.pending else ""
            print(f"{result.script}: {result.total:g} of {sum(m.max_marks for m in result.marks):g}{pending}")
    say(f"Wrote {folder.table}")
    if any(result.pending for result in saved.results):
        say(f"Type marks into it, in the order of {folder.queue}, and run this again to learn from them")
    return int(any(result.errors for result in results))

"""Mark scanned scripts against a key and write marks.csv."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import add_marking_options, add_model_options, progress, say
from inkgrade.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="scans, or folders of them")
    parser.add_argument("--key", required=True, type=Path, help="CSV or XLSX: question, answer, marks")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the same folder again resumes"
    )
    parser.add_argument(
        "--marked", type=Path, metavar="FILE", help="a teacher's marks: script, question, mark"
    )
    parser.add_argument("--script-per-folder", action="store_true", help="each folder's files are one script")
    add_marking_options(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.marking.grader import Grader
    from inkgrade.marking.results import marks_table
    from inkgrade.marking.scripts import find_scripts
    from inkgrade.tables import write_atomically

    table = args.out / "marks.csv"
    results = []
    with Grader(
        args.key,
        args.models,
        args.backend,
        marked=args.marked,
        scorer=args.scorer,
        caution=args.caution,
        cache=args.out / ".readings",
    ) as grader:
        scripts = find_scripts(args.scans, args.script_per_folder)
        try:
            args.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot use {args.out} as the output folder: {error.strerror}") from error
        if table.exists():
            grader.teacher.carry_over(table)
        if unknown := grader.teacher.scripts - {script.name for script in scripts}:
            say(
                f"The teacher's marks name scripts that are not among the scans: {', '.join(sorted(unknown))}"
            )
        say(f"Reading on {grader.reader.description}")
        for result in progress(grader.grade_scripts(scripts), len(scripts), "script"):
            for refusal in result.errors:
                say(f"Skipped {refusal}")
            results.append(result)
        # A run on other scans must not drop what a teacher decided.
        results += [grader.mark(name, {}) for name in sorted(unknown) if name in grader.teacher.carried]
    write_atomically(table, marks_table(results))
    for result in results:
        if result.marks:
            pending = f" so far, {result.pending} to review" if result.pending else ""
            print(f"{result.script}: {result.total:g} of {sum(m.max_marks for m in result.marks):g}{pending}")
    say(f"Wrote {table}")
    return int(any(result.errors for result in results))

"""Mark typed answers against a key and print the marks table."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import add_marking_options, add_model_options, progress, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("answers", type=Path, metavar="ANSWERS", help="CSV or XLSX: script, question, text")
    parser.add_argument("--key", required=True, type=Path, help="CSV or XLSX: question, answer, marks")
    parser.add_argument(
        "--queue", type=Path, metavar="FILE", help="write the rows to review, in the best order"
    )
    add_marking_options(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.marking.grader import Grader
    from inkgrade.marking.results import marks_table
    from inkgrade.marking.teacher import write_queue

    with Grader(
        args.key,
        args.models,
        args.backend,
        marked=args.marked,
        scorer=args.scorer,
        caution=args.caution,
        blind=args.blind,
    ) as grader:
        print(marks_table(progress(grader.score(args.answers), unit="script")), end="")
        if unknown := grader.learner.absent:
            say(f"The teacher's marks name scripts that are not among the answers: {', '.join(unknown)}")
        if args.queue and (note := write_queue(args.queue, grader.learner.queue())):
            say(note)
    return 0

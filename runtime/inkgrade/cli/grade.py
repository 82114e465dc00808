"""Mark scanned scripts against a key and write marks.csv."""

from __future__ import annotations

import argparse
import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import add_marking_options, add_model_options, progress, say

if TYPE_CHECKING:
    from inkgrade.marking.scripts import Script
    from inkgrade.station.grading.folder import Saved
    from inkgrade.station.store.readings import JobReader


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="scans, or folders of them")
    parser.add_argument("--key", required=True, type=Path, help="CSV or XLSX: question, answer, marks")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the same folder again resumes"
    )
    parser.add_argument("--script-per-folder", action="store_true", help="each folder's files are one script")
    parser.add_argument("--exam", metavar="NAME", help="one of several exams in a station's folder")
    add_marking_options(parser)
    add_model_options(parser)
    cluster = parser.add_argument_group("reading on a Dask cluster")
    cluster.add_argument(
        "--cluster", metavar="ADDRESS", help="the scheduler: tls://HOST:PORT, or on loopback"
    )
    cluster.add_argument("--tls-ca-file", type=Path, metavar="FILE", help="the cluster's authority")
    cluster.add_argument("--tls-cert", type=Path, metavar="FILE", help="this machine's certificate")
    cluster.add_argument("--tls-key", type=Path, metavar="FILE", help="and its private key")


def run(args: argparse.Namespace) -> int:
    with ExitStack() as stack:
        saved = _grade(args, stack)
    for result in saved.results:
        for refusal in result.errors:
            say(f"Skipped {refusal}")
    for note in saved.notes:
        say(note)
    for result in saved.results:
        if result.marks:
            pending = f" so far, {result.pending} to review" if result.pending else ""
            print(f"{result.script}: {result.total:g} of {result.out_of:g}{pending}")
    say(f"Wrote {args.out / 'marks.csv'}")
    if any(result.pending for result in saved.results):
        say("Type marks into it, in the order of review.csv, and run this again to learn from them")
    return int(any(result.errors for result in saved.results))


def _grade(args: argparse.Namespace, stack: ExitStack) -> Saved:
    from inkgrade.marking.scripts import find_scripts, printable
    from inkgrade.station.store import Store, exams
    from inkgrade.tables import table_bytes

    key_file = printable(str(args.key)), table_bytes(args.key)
    key = exams.parse_key(*key_file)
    scripts = find_scripts(args.scans, args.script_per_folder)
    reader = _cluster(args) or _head_start(args, scripts, stack)

    # Only now, so that they load while the first pages are read.
    from inkgrade.marking.grader import Grader
    from inkgrade.station.grading.registering import WHO, find_exam
    from inkgrade.station.grading.run import Run
    from inkgrade.station.store.marker import Marker

    settings = {"scorer": args.scorer, "caution": args.caution, "blind": args.blind}
    grader = stack.enter_context(Grader(key, args.models, args.backend, **settings))
    store = stack.enter_context(Store(args.out))
    marker = stack.enter_context(Marker(store, args.models, args.backend, reader))
    exam = find_exam(store, args.exam and printable(args.exam)).id
    grading = Run(marker, exam, grader, scripts, args.marked)
    with store.writing():
        # The run has checked the teacher's marks against this key, with the edits that it has yet to store.
        exams.set_key(store, exam, printable(args.key.name), key_file[1], who=WHO, checked=True)
        exams.update(store, exam, who=WHO, **settings)
    for _ in progress(grading.register(), len(scripts), "script"):
        pass
    while pending := grading.pending():
        if any(map(marker.unread, pending)):
            say(f"Reading on {marker.reader.description}")
        for _ in progress(marker.mark(pending), len(pending), "script"):
            pass
    return grading.save()


def _head_start(args: argparse.Namespace, scripts: list[Script], stack: ExitStack) -> JobReader | None:
    """Only for a new folder, since any other may hold the readings already."""
    from inkgrade.station.grading.head_start import HeadStart
    from inkgrade.station.store.database import FILE_NAME
    from inkgrade.station.store.readings import LocalReader

    if os.path.exists(args.out / FILE_NAME):  # noqa: PTH110 (never raises)
        return None
    reader = stack.enter_context(closing(HeadStart(scripts, LocalReader(args.models, args.backend))))
    reader.start()
    return reader


def _cluster(args: argparse.Namespace) -> JobReader | None:
    if args.cluster is None:
        return None
    from inkgrade.station.cluster.client import ClusterReader, Tls

    return ClusterReader(
        args.cluster, args.models, args.backend, Tls(args.tls_ca_file, args.tls_cert, args.tls_key)
    )

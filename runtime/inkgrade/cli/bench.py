"""Measure speed, memory and power on this machine, for each back end, precision and batch size."""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inkgrade.cli.options import add_bundle_option, check_out_folder, say, whole_number
from inkgrade.errors import UsageError

if TYPE_CHECKING:
    from inkgrade.bench.results import Result
    from inkgrade.bench.settings import Plan

    Measured = tuple[dict[str, Any], list[Result], int]  # the subject, its results, the scans refused

_USUAL_OUT = Path("inkgrade-bench")
_PLOT_FILE = "bench.png"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="*", type=Path, metavar="SCAN", help="default: the bundled samples")
    parser.add_argument("--key", type=Path, help="time marking too, against this key")
    add_bundle_option(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"for the JSON and the plot; default: {_USUAL_OUT}"
    )
    parser.add_argument("--compare", nargs=2, type=Path, metavar="RUN", help="compare two earlier runs")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    grid = parser.add_argument_group("what to measure; by default all that this machine offers")
    grid.add_argument("--backend", choices=["auto", "cpu", "tensorrt"], **several)
    grid.add_argument("--precision", choices=["fp32", "fp16", "int8"], **several)
    grid.add_argument("--batch", type=whole_number(1, 1024), metavar="N", **several)
    grid.add_argument(
        "--companions",
        action=argparse.BooleanOptionalAction,
        help="a row for each companion model; on unless scans, a bundle, a precision or a batch is named",
    )
    grid.add_argument(
        "--repeats",
        type=whole_number(1, 10**6),
        default=50,
        metavar="N",
        help="timed pages or calls; default: 50",
    )
    grid.add_argument(
        "--warmup",
        type=whole_number(0, 10**6),
        default=3,
        metavar="N",
        help="untimed ones before them; default: 3",
    )
    one = parser.add_argument_group("a single model instead of pages")
    one.add_argument("--model", help="a bundle's or a companion model, an ONNX file, or module:factory")
    one.add_argument("--shape", help="such as 8x1x48x512, or ids=8x32,mask=8x32", **several)
    one.add_argument("--samples", type=Path, metavar="FILE", help="real inputs as .npy or .npz, for int8 too")
    one.add_argument(
        "--torch", metavar="SOURCE", help="the same model in PyTorch: checkpoint, folder or module:factory"
    )
    one.add_argument("--weights", type=Path, metavar="FILE", help="safetensors weights for module:factory")


def run(args: argparse.Namespace) -> int:
    """Exit 1 if a scan was refused or a setting failed."""
    _check(args)
    if args.compare:
        return _compare(args)

    from inkgrade.bench.machine import describe_machine
    from inkgrade.bench.plot import draw_bars
    from inkgrade.bench.report import describe
    from inkgrade.bench.results import RESULTS_FILE, Run
    from inkgrade.bench.settings import Plan
    from inkgrade.reading.workers import usable_cores

    out = args.out or _USUAL_OUT
    backends = [] if "auto" in args.backend else args.backend
    plan = Plan(backends, args.precision, args.batch, args.warmup, args.repeats, usable_cores())
    started = datetime.now(timezone.utc).isoformat(timespec="seconds")
    subject, results, refused = (_model if args.model else _pages)(args, plan)
    subject |= {"warm-up": plan.warmup, "repeats": plan.repeats}
    done = Run(started, describe_machine(), subject, "samples" if args.model else "pages", results)
    print(describe(done))
    _save(out / RESULTS_FILE, done.to_json().encode())
    if done.measured:
        title = f"Time for one {'call' if args.model else 'page or call'}: {args.model or subject['input']}"
        _save(out / _PLOT_FILE, draw_bars(title, [(result.label, result) for result in done.measured]))
    return int(bool(refused) or len(done.measured) < len(results))


def _pages(args: argparse.Namespace, plan: Plan) -> Measured:
    from inkgrade.bench.companions import bench_companions
    from inkgrade.bench.pages import bench_pages
    from inkgrade.bench.scans import choose_scans
    from inkgrade.bundle import SAMPLES, Bundle
    from inkgrade.marking.key import Key

    bundle = Bundle.open(args.models)
    key = args.key or (None if args.scans or "encoder" not in bundle.models else SAMPLES / "key.csv")
    if key:
        Key.read(key)  # A bad key stops the run before the slow part.
    scans = choose_scans(args.scans, bundle.model("recognizer"), plan.repeats, say)
    sizes = repr([(file.name, file.stat().st_size) for file in scans.files])
    subject = {
        "input": "your scans"
        if args.scans
        else "the bundled samples (synthetic, and lighter than real scans)",
        "pages": f"{scans.pages} ({_digest(sizes.encode())})",
        "recognizer": bundle.model("recognizer").sha256("graph")[:8],
    }
    results = bench_pages(bundle, scans, key, plan, say)
    narrowed = args.scans or args.models or args.precision or args.batch
    if args.companions or (args.companions is None and not narrowed):
        results += bench_companions(list(dict.fromkeys(result.backend for result in results)), plan, say)
    return subject, results, scans.refused


def _model(args: argparse.Namespace, plan: Plan) -> Measured:
    from inkgrade.bench.eager import TorchSource
    from inkgrade.bench.model import bench_model
    from inkgrade.bench.subject import open_subject
    from inkgrade.bundle import Bundle
    from inkgrade.cli.train import train_extra
    from inkgrade.companions import shipped_models

    is_code = ":" in args.model and not Path(args.model).exists()
    source = args.model if is_code else args.torch
    if args.weights and not source:
        raise UsageError("--weights goes with PyTorch code, given as module:factory")
    if source and not (":" in source or Path(source).exists()):
        raise UsageError(f"--torch {source}: no such checkpoint or folder, and it is not module:factory")
    if source and importlib.util.find_spec("torch") is None:
        raise UsageError("Timing PyTorch needs the `train` extra. Run: pip install 'inkgrade[train]'")
    torch = TorchSource(source, args.weights) if source else None
    with train_extra():
        models = {**shipped_models(), **Bundle.open(args.models).models}
        subject = open_subject(args.model, models, torch, args.samples, args.shape, args.batch)
        results = bench_model(subject, plan, say)
    inputs = args.samples.name if args.samples else "the bundle's samples" if subject.samples else "random"
    return {"model": f"{Path(args.model).name} ({_digest(subject.graph)})", "input": inputs}, results, 0


def _compare(args: argparse.Namespace) -> int:
    from inkgrade.bench.plot import draw_bars
    from inkgrade.bench.report import compare
    from inkgrade.bench.results import Run

    runs = dict(zip(("first", "second"), map(Run.load, args.compare), strict=True))
    print(compare(*runs.values()))
    if args.out:
        bars = [(f"{each.label} ({which})", each) for which, run in runs.items() for each in run.measured]
        title = "{} against {}".format(*args.compare)
        _save(args.out / "compare.png", draw_bars(title, sorted(bars, key=lambda bar: bar[0])))
    return 0


def _check(args: argparse.Namespace) -> None:
    if args.compare and (args.scans or args.model):
        raise UsageError("--compare takes two earlier runs, and measures nothing")
    if args.model and (args.scans or args.key):
        raise UsageError("--model times one model, so it takes --samples rather than scans or a key")
    if not args.model and (args.shape or args.samples or args.torch or args.weights):
        raise UsageError("--shape, --samples, --torch and --weights go with --model")
    check_out_folder(args.out or _USUAL_OUT)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _save(path: Path, content: bytes) -> None:
    from inkgrade.tables import write_atomically

    write_atomically(path, content)
    say(f"Wrote {path}")

"""How well, and how fast, `inkgrade read --scene --line` reads, with RapidOCR's recognizer beside it."""

from __future__ import annotations

import importlib.util
import json
import re
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from options import data_parser
from processes import Run, inkgrade, run_all
from reading import error_rates

from inkgrade.reading.workers import usable_cores
from inkgrade_export.encoder.corpus import read_table

# Its detector and its test for turned text are off, since these images are lines already.
RAPIDOCR = """
import json, sys, rapidocr
engine = rapidocr.RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": int(sys.argv[1])})
for image in sys.argv[2:]:
    texts = engine(image, use_det=False, use_cls=False).txts or ()
    print(json.dumps({"lines": [{"text": text} for text in texts]}))
"""


def run_inkgrade(images: list[Path], models: Path | None) -> Run:
    return run_all([inkgrade("read", "--scene", "--line", "--json", *images, models=models)])


def run_rapidocr(images: list[Path]) -> Run:
    return run_all([[sys.executable, "-c", RAPIDOCR, usable_cores(), *images]])


def texts_of(run: Run) -> list[str]:
    pages = map(json.loads, run.outputs[0].splitlines())
    return [" ".join(line["text"] for line in page["lines"]) for page in pages]


def stamp_errors(rows: list[dict[str, str]], texts: list[str]) -> dict[str, float]:
    """Every other camera, by name, was looked at while the synthetic overlays were designed."""
    dev = sorted({row["source_group"] for row in rows})[::2]
    pairs = [(row["text"], text, row["source_group"] in dev) for row, text in zip(rows, texts, strict=True)]
    return {
        "character error": error_rates(pair[:2] for pair in pairs)[0],
        "on dev cameras": error_rates(pair[:2] for pair in pairs if pair[2])[0],
        "on the others": error_rates(pair[:2] for pair in pairs if not pair[2])[0],
    }


def word_errors(rows: list[dict[str, str]], texts: list[str]) -> dict[str, float]:
    """As is usual for this set, only letters and digits count, in either case."""
    pairs = [
        [re.sub("[^A-Z0-9]", "", text.upper()) for text in (row["text"], read)]
        for row, read in zip(rows, texts, strict=True)
    ]
    return {
        "character error": error_rates((true, read) for true, read in pairs)[0],
        "words right": statistics.mean(true == read for true, read in pairs),
    }


SETS = {"cctv_overlay": stamp_errors, "iiit5k": word_errors}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), help="default: both")
    parser.add_argument("--alone", action="store_true", help="without RapidOCR")
    parser.add_argument("--rounds", type=int, default=3, help="timed in turn; the median is given")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    readers: dict[str, Callable[[list[Path]], Run]] = {"Inkgrade": partial(run_inkgrade, models=args.models)}
    if not args.alone:
        if not importlib.util.find_spec("rapidocr"):
            parser.error("RapidOCR is missing: pip install '.[benchmarks]'")
        readers["RapidOCR"] = run_rapidocr
    for name in args.sets:
        folder = args.data / "camera_text" / name
        rows = read_table(folder / "labels.tsv")
        images = [folder / row["image"] for row in rows]
        runs: dict[str, list[tuple[Run, Run]]] = {reader: [] for reader in readers}
        for _ in range(args.rounds):
            for reader, read in readers.items():
                runs[reader].append((read(images[:1]), read(images)))
        print(f"{name}: {len(images)} images on {usable_cores()} cores")
        for reader, timed in runs.items():
            start, whole = (
                statistics.median(run.seconds for run in each) for each in zip(*timed, strict=True)
            )
            last = timed[-1][1]
            errors = ", ".join(
                f"{what} {rate:.1%}" for what, rate in SETS[name](rows, texts_of(last)).items()
            )
            each = 1000 * (whole - start) / (len(images) - 1)
            print(f"  {reader}: {errors}")
            print(f"    {whole:.2f} s in all, {each:.1f} ms an image after start-up, {last.peak_mib:.0f} MiB")


if __name__ == "__main__":
    main()

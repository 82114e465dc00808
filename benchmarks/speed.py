"""Speed, memory and error of `inkgrade read` beside its peers, on the same 300 dpi pages and cores."""

from __future__ import annotations

import importlib.util
import itertools
import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pypdfium2 as pdfium
from options import data_parser
from processes import Run, inkgrade, run_all
from reading import error_rates, exam_pages

from inkgrade.pages import find_scans
from inkgrade.pages.pdf_layout import lone_jpeg, visible_objects
from inkgrade.reading.workers import usable_cores

RAPIDOCR = """
import json, sys, cv2, rapidocr
threads = int(sys.argv[1])
cv2.setNumThreads(threads)
engine = rapidocr.RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": threads})
for image in sys.argv[2:]:
    print(json.dumps("\\n".join(engine(image).txts or ())))
"""


def write_images(data: Path, count: int, folder: Path) -> tuple[list[Path], dict[Path, str]]:
    """The scanner's own JPEGs, since the peers read no PDF. Those with a transcript come first."""
    truth = exam_pages(data)
    scripts = dict.fromkeys([*(path for path, _ in truth), *find_scans([data / "exam_scripts" / "scripts"])])
    pages = ((script, *page) for script in scripts for page in _jpegs(script))
    images, texts = [], {}
    for index, (script, number, content) in enumerate(itertools.islice(pages, count)):
        images.append(folder / f"{index:04}.jpg")
        images[-1].write_bytes(content)
        if (script, number) in truth:
            texts[images[-1]] = truth[script, number]
    return images, texts


def _jpegs(script: Path) -> Iterator[tuple[int, bytes]]:
    for number, page in enumerate(pdfium.PdfDocument(script), 1):
        if (jpeg := lone_jpeg(page, visible_objects(page))) and jpeg.turn is None:
            yield number, jpeg.data


def run_inkgrade(images: list[Path], models: Path | None) -> Run:
    run = run_all([inkgrade("read", "--json", *images, models=models)])
    pages = map(json.loads, run.outputs[0].splitlines())
    return run._replace(outputs=["\n".join(line["text"] for line in page["lines"]) for page in pages])


# Single-threaded processes side by side are the peers' fastest way through many pages.
def run_tesseract(images: list[Path]) -> Run:
    commands = [["tesseract", image, "stdout", "-l", "tel+eng"] for image in images]
    return run_all(commands, usable_cores(), OMP_THREAD_LIMIT="1")


def run_rapidocr(images: list[Path]) -> Run:
    count = min(usable_cores(), len(images))
    command = [sys.executable, "-c", RAPIDOCR, usable_cores() // count]
    run = run_all([[*command, *images[first::count]] for first in range(count)], count)
    shares = [output.splitlines() for output in run.outputs]
    return run._replace(outputs=[json.loads(shares[at % count][at // count]) for at in range(len(images))])


PEERS = {"Tesseract": run_tesseract, "RapidOCR": run_rapidocr}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--pages", type=int, default=40, metavar="N", help="default: %(default)s")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: both")
    args = parser.parse_args()
    if args.pages < 1:
        parser.error("--pages must be at least 1")
    if "Tesseract" in args.peers and not shutil.which("tesseract"):
        parser.error("Tesseract is missing: apt install tesseract-ocr tesseract-ocr-tel")
    if "RapidOCR" in args.peers and not importlib.util.find_spec("rapidocr"):
        parser.error("RapidOCR is missing: pip install '.[benchmarks]'")
    readers = {"Inkgrade": partial(run_inkgrade, models=args.models)} | {n: PEERS[n] for n in args.peers}
    with tempfile.TemporaryDirectory() as folder:
        images, truth = write_images(args.data, args.pages, Path(folder))
        runs, alone = {}, {}
        for name, read in readers.items():
            # These go first, and so warm the file cache.
            alone[name] = statistics.median(read([image]).seconds for image in images[:3])
            runs[name] = read(images)

    print(f"{len(images)} pages on {usable_cores()} cores; {len(truth)} have a model-labelled text.\n")
    print("| | Pages a second | Time taken | CPU s a page | One page alone, s | Peak MiB | Character error |")
    print("|---" * 7 + "|")
    for name, run in runs.items():
        texts = dict(zip(images, run.outputs, strict=True))
        error, _ = error_rates((text, texts[image]) for image, text in truth.items())
        print(
            f"| {name} | {len(images) / run.seconds:.2f} | {run.seconds / runs['Inkgrade'].seconds:.1f}× "
            f"| {run.cpu_seconds / len(images):.3f} | {alone[name]:.2f} | {run.peak_mib:.0f} | {error:.1%} |"
        )


if __name__ == "__main__":
    main()

"""The extension's segmentation against the same steps in OpenCV, on one core and real exam pages."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable

import cv2
import numpy as np
from options import data_parser

from inkgrade.pages import find_scans, read_pages
from inkgrade.reading.strips import find_strips

_HEIGHT = 48


def contours_by_opencv(grey: np.ndarray) -> list[tuple[int, int, int, int]]:
    """Blur, adaptive threshold, rules opened away, and contours filtered by size."""
    side = max(grey.shape)
    blurred = cv2.GaussianBlur(grey, (3, 3), 0)
    ink = cv2.adaptiveThreshold(
        blurred, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, side // 40 | 1, 20
    )
    for shape in ((1, side // 11), (side // 13, 1)):
        ink = cv2.subtract(ink, cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8)))
    contours, _ = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [box for box in map(cv2.boundingRect, contours) if box[2] * box[3] >= 9 and box[3] < side // 10]


def strips_by_opencv(grey: np.ndarray) -> list[np.ndarray]:
    """The usual recipe: smear the contours' boxes into lines, then crop, scale and normalise each.

    It does less than the extension, which also follows slopes and parts lines that touch.
    """
    boxes = contours_by_opencv(grey)
    if not boxes:
        return []
    letter = max(int(np.median([height for *_, height in boxes])), 8)
    bodies = np.zeros_like(grey)
    for x, y, width, height in boxes:
        bodies[y + height // 4 : y + height - height // 4, x : x + width] = 255
    smeared = cv2.dilate(bodies, np.ones((1, 4 * letter), np.uint8))
    lines = map(cv2.boundingRect, cv2.findContours(smeared, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    strips = []
    for x, y, width, height in sorted(lines, key=lambda box: box[1]):
        if height >= letter // 2:
            crop = grey[max(y - letter // 2, 0) : y + height + letter // 2, x : x + width]
            size = max(width * _HEIGHT // len(crop), 1), _HEIGHT
            scaled = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
            strips.append(cv2.normalize(cv2.bitwise_not(scaled), None, 0, 255, cv2.NORM_MINMAX))
    return strips


def milliseconds(work: Callable[[np.ndarray], object], grey: np.ndarray) -> float:
    """The least processor time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(grey)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def main() -> None:
    parser = data_parser(__doc__, models=False)
    parser.add_argument("--pages", type=int, default=40, metavar="N", help="default: %(default)s")
    args = parser.parse_args()
    if args.pages < 1:
        parser.error("--pages must be at least 1")
    cv2.setNumThreads(1)
    ways = {
        "Inkgrade, grey page to strips": lambda grey: find_strips(grey, _HEIGHT),
        "OpenCV, grey page to strips": strips_by_opencv,
        "OpenCV, only as far as contours": contours_by_opencv,
    }
    pages = (
        page for scan in find_scans([args.data / "exam_scripts" / "scripts"]) for page in read_pages(scan)
    )
    times = [
        [milliseconds(way, page.grey) for way in ways.values()]
        for page in itertools.islice(pages, args.pages)
    ]
    means = np.mean(times, axis=0)
    print(f"{len(times)} exam pages at their working size; OpenCV {cv2.__version__}.\n")
    print("| | ms a page | Times Inkgrade's |\n|---|---|---|")
    for name, mean in zip(ways, means, strict=True):
        print(f"| {name} | {mean:.1f} | {mean / means[0]:.1f} |")


if __name__ == "__main__":
    main()

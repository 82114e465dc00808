"""Booklets as a printer, a pupil and a scanner leave them. The handwriting is synthetic."""

import io
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
from PIL import Image

import inkgrade
from inkgrade.marking.key import Key
from inkgrade.reading.booklet.locating import locate
from inkgrade.station.sheets import write_booklets

SAMPLES = Path(inkgrade.__file__).with_name("samples")
KEY = Key.read(SAMPLES / "key.csv")
SCALE = 150 / 25.4
# The rows of each pupil's sample page that answer each question.
ROWS = {"1": (1,), "2": (2,), "3": (3,), "4": (4,), "5": (5, 6)}


def printed(key=KEY, **options):
    pdf = io.BytesIO()
    write_booklets(pdf, key, "పరీక్ష Test", **options)
    pages = pypdfium2.PdfDocument(pdf.getvalue())
    return [np.array(page.render(SCALE * 25.4 / 72).to_pil().convert("L")) for page in pages]


@cache
def handwriting(pupil, row):
    """One line without its question number or the paper's ruling."""
    page = cv2.imread(str(SAMPLES / f"{pupil}.png"), cv2.IMREAD_GRAYSCALE)
    line = page[row * 100 - 42 : row * 100 + 49]
    columns = np.flatnonzero((line < 200).any(axis=0))
    gaps = columns[1:][np.diff(columns) > 14]
    start = columns[0] if row == 6 else gaps[gaps > columns[0] + 28][0]
    return (line[:, start - 3 : columns[-1] + 4] / 245 * 255).clip(0, 255).astype(np.uint8)


def write(page, ink, x, y):
    """Puts the middle of the ink's left end at so many millimetres."""
    left, top = round(x * SCALE), round(y * SCALE) - len(ink) // 2
    place = page[top : top + len(ink), left : left + ink.shape[1]]
    np.minimum(place, ink[: len(place), : place.shape[1]], out=place)


def filled(pages, pupil="david", skip=()):
    pages = [page.copy() for page in pages]
    for page in pages:
        for box in locate(page).sheet.boxes:
            for line, row in enumerate(() if box.label in skip else ROWS[box.label]):
                write(page, handwriting(pupil, row), 24, box.top + 6.5 + 12 * line)
    return pages


def scanned(page, degrees=0.0, seed=0):
    """Turned on the scanner's glass, on greyish paper, with noise."""
    image = Image.fromarray(page).rotate(degrees, Image.BICUBIC, expand=True, fillcolor=255)
    noise = np.random.default_rng(seed).normal(0, 3, image.size[::-1])
    return (cv2.GaussianBlur(np.array(image), (0, 0), 0.5) * 0.88 + 15 + noise).clip(0, 255).astype(np.uint8)


def photographed(page, corners=((330, 130), (1420, 190), (1560, 1830), (170, 1760)), desk=70):
    """On a desk, from an angle, lit from one side."""
    rows, columns = page.shape
    own = np.float32([(0, 0), (columns, 0), (columns, rows), (0, rows)])
    matrix = cv2.getPerspectiveTransform(own, np.float32(corners))
    frame = cv2.warpPerspective(page, matrix, (1700, 1950), borderValue=desk)
    return (frame * np.linspace(0.7, 0.95, 1700)).astype(np.uint8)


def save(path, pages):
    images = [Image.fromarray(page) for page in pages]
    path.parent.mkdir(parents=True, exist_ok=True)
    images[0].save(path, **({"save_all": True, "append_images": images[1:]} if images[1:] else {}))
    return path

"""Writes the synthetic scripts and the key that `inkgrade demo` marks.

python -m inkgrade_export.samples MATERIALS.npz runtime/inkgrade/samples
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from inkgrade.tables import format_table, write_atomically
from inkgrade_export.recognizer.materials import Materials
from inkgrade_export.synthesis.hand import Hand
from inkgrade_export.synthesis.paper import MARGIN, draw

# Question, prompt, marks and the accepted answers.
KEY = (
    ("1", "Which is a planet? A Moon, B Earth, C Sun", "1", ("B",)),
    ("2", "In which year did India become independent?", "1", ("1947",)),
    ("3", "What is the capital of Telangana?", "1", ("హైదరాబాదు", "Hyderabad")),
    ("4", "Where does the sun rise?", "2", ("సూర్యుడు తూర్పున ఉదయిస్తాడు", "The sun rises in the east")),
    (
        "5",
        "How do plants get their food?",
        "2",
        ("మొక్కలు సూర్యకాంతితో ఆహారం తయారు చేసుకుంటాయి", "Plants make their food from sunlight"),
    ),
)
# One pupil is right throughout, one has a wrong year and a negated answer, and one answers out of order.
SCRIPTS = {
    "anitha": (
        "1. B",
        "2. 1947",
        "3. హైదరాబాదు",
        "4. సూర్యుడు తూర్పున ఉదయిస్తాడు",
        "5. మొక్కలు సూర్యకాంతితో ఆహారం",
        "తయారు చేసుకుంటాయి",
    ),
    "david": (
        "1. B",
        "2. 1950",
        "3. Hyderabad",
        "4. The sun does not rise in the east",
        "5. Plants make their food",
        "from sunlight",
    ),
    "ravi": ("1. C", "2. 1947", "4. సూర్యుడు తూర్పున ఉదయిస్తాడు", "3. Hyderabad"),
}
_WIDTH, _MARGIN, _PITCH, _PAPER, _RULING = 1240, 90, 100, 245, 215
# Training wants every kind of hand; a first look at the program wants one that anyone can read.
_CARE = 0.7


def write_page(hand: Hand, lines: Sequence[str]) -> np.ndarray:
    page = np.full((8 * _PITCH, _WIDTH), _PAPER, np.uint8)
    page[_PITCH // 2 :: _PITCH] = _RULING
    for row, text in enumerate(lines, 1):
        parts = text.split(" ", 1) if text[0].isdigit() else [text]
        for part, left in zip(parts[::-1], (_MARGIN + 70, _MARGIN), strict=False):
            strokes = hand.write(part) * (0.85, 0.85, 1)
            ink = (_PAPER - 220 * draw(strokes, pen=2.4)).astype(np.uint8)
            top = row * _PITCH + 10 - MARGIN + round(strokes[:, 1].min())
            place = page[top : top + len(ink), left : left + ink.shape[1]]
            np.minimum(place, ink, out=place)
    return page


def write_samples(materials: Materials, folder: Path) -> None:
    rows = [[name, answer, marks, prompt] for name, prompt, marks, answers in KEY for answer in answers]
    write_atomically(folder / "key.csv", format_table(("question", "answer", "marks", "prompt"), rows))
    styles = materials.styles["telugu"] + materials.styles["latin"]
    for seed, (name, lines) in enumerate(SCRIPTS.items()):
        page = write_page(Hand(styles, np.random.default_rng(seed), _CARE), lines)
        (folder / f"{name}.png").write_bytes(cv2.imencode(".png", page)[1].tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the demo's synthetic scripts and their key.")
    parser.add_argument("materials", type=Path, help="the materials.npz that training gathers")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    write_samples(Materials.load(args.materials), args.folder)


if __name__ == "__main__":
    main()

"""All that training draws on, gathered once into one file: glyphs, words and real ink."""

from __future__ import annotations

import csv
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from inkgrade.pages import read_pages
from inkgrade.reading.strips import find_strips
from inkgrade_export.recognizer.alphabet import can_spell
from inkgrade_export.recognizer.glyphs import Font, load_fonts
from inkgrade_export.recognizer.network import HEIGHT

Sample = tuple[np.ndarray, str]
EXAM_LINES = Path(__file__).with_name("exam_lines.tsv")


@dataclass(frozen=True)
class Materials:
    telugu_fonts: list[Font]
    latin_fonts: list[Font]
    words: dict[str, list[str]]  # running text, by source
    real: dict[str, list[Sample]]  # sets whose names end in "dev" are never trained on

    @classmethod
    def gather(cls, data: Path, fonts: Sequence[Path]) -> Materials:
        words = {"telugu": _prose(data), "list": _list(data), "english": _english(data)}
        real = {
            "telugu": _labelled(data / "telugu_words", "train"),
            "telugu_dev": _labelled(data / "telugu_words", "dev"),
            "cursive": _labelled(data / "english_lines", None, every=4),
            "digits": _digits(data),
            **exam_lines(data),
        }
        spelt = {name: [word for word in text if can_spell(word)] for name, text in words.items()}
        return cls(*load_fonts([data / "telugu_fonts", *fonts]), spelt, real)

    def save(self, path: Path) -> None:
        fonts = [*self.telugu_fonts, *self.latin_fonts]
        index = {
            "telugu_fonts": len(self.telugu_fonts),
            "fonts": [{text: len(points) for text, points in font.items()} for font in fonts],
            "words": self.words,
            "real": {name: [(ink.shape[1], text) for ink, text in rows] for name, rows in self.real.items()},
        }
        partial = path.with_suffix(".partial.npz")
        np.savez_compressed(
            partial,
            index=np.frombuffer(json.dumps(index, ensure_ascii=False).encode(), np.uint8),
            points=np.concatenate([points for font in fonts for points in font.values()]),
            ink=np.hstack([ink for rows in self.real.values() for ink, _ in rows]),
        )
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Materials:
        with np.load(path) as file:
            index = json.loads(file["index"].tobytes())
            counts = [count for font in index["fonts"] for count in font.values()]
            paths = iter(np.split(file["points"], np.cumsum(counts)))
            widths = [width for rows in index["real"].values() for width, _ in rows]
            inks = iter(np.hsplit(file["ink"], np.cumsum(widths)))
        fonts = [{text: next(paths) for text in font} for font in index["fonts"]]
        real = {name: [(next(inks).copy(), text) for _, text in rows] for name, rows in index["real"].items()}
        return cls(fonts[: index["telugu_fonts"]], fonts[index["telugu_fonts"] :], index["words"], real)


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def exam_lines(data: Path) -> dict[str, list[Sample]]:
    """The transcribed lines, matched by their boxes to the lines that are found today."""
    sets: dict[str, list[Sample]] = {"exam": [], "exam_dev": []}
    for script, group in itertools.groupby(rows_of(EXAM_LINES), lambda row: row["script"]):
        rows = list(group)
        for page in read_pages(data / "exam_scripts" / "scripts" / f"{script}.pdf"):
            for strip in find_strips(page.grey, HEIGHT):
                corners = page.to_input(strip.polygon)
                box = np.concatenate([corners.min(axis=0), corners.max(axis=0)])
                for row in rows:
                    near = np.abs(box - np.array(row["box"].split(), int)).max() < 12
                    if near and int(row["page"]) == page.number and can_spell(row["text"]):
                        sets["exam_dev" if row["split"] == "dev" else "exam"].append((strip.ink, row["text"]))
    return sets


def _samples(grey: np.ndarray, text: str) -> Iterator[Sample]:
    return ((strip.ink, text) for strip in find_strips(grey, HEIGHT, one_line=True) if can_spell(text))


def _labelled(folder: Path, split: str | None, every: int = 1) -> list[Sample]:
    rows = [row for row in rows_of(folder / "labels.tsv") if row.get("split") == split][::every]
    pages = ((page, row["text"]) for row in rows for page in read_pages(folder / row["image"]))
    return [sample for page, text in pages for sample in _samples(page.grey, text)]


def _digits(data: Path) -> list[Sample]:
    with np.load(data / "digits.npz") as file:
        images, texts = file["images"][:3000], file["text"][:3000]
    pairs = ((np.hstack(images[at : at + 2]), "".join(texts[at : at + 2])) for at in range(0, len(images), 2))
    grown = ((cv2.resize(np.pad(image, 8, mode="edge"), None, fx=2, fy=2), text) for image, text in pairs)
    return [sample for image, text in grown for sample in _samples(image, text)]


def _prose(data: Path) -> list[str]:
    names = ("ntrex", "pratham_stories", "ud_mtg", "wikipedia_400")
    return " ".join((data / "telugu_text" / f"{name}.txt").read_text("utf-8") for name in names).split()


def _list(data: Path) -> list[str]:
    return (data / "telugu_text" / "tesseract_wordlist.txt").read_text("utf-8").split()


def _english(data: Path) -> list[str]:
    columns = {"saf": "answer", "scientsbank": "answer", "semrel_eng": "sentence1"}
    texts = [
        row[column]
        for name, column in columns.items()
        for row in rows_of(data / "marking" / f"{name}.tsv")
        if row["split"] == "train"
    ]
    return " ".join(texts).split()

"""Reads the public data sets that the recognizer trains on."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import wordfreq

from inkgrade.pages import read_pages
from inkgrade.reading.script import to_tokens
from inkgrade.reading.strips import find_strips
from inkgrade_export.encoder.corpus import TELUGU_PROSE, read_table
from inkgrade_export.recognizer.alphabet import TELUGU_DIGITS, can_spell
from inkgrade_export.recognizer.network import HEIGHT

Sample = tuple[np.ndarray, str]  # ink (0 paper, 255 pen) and its text
EXAM_LINES = Path(__file__).with_name("exam_lines.tsv")
# The shapes that Kannada shares with Telugu.
_KANNADA = {base + sign for base in "ఖగఘజడఢణతథదధనపఫబభమయరలళవస" for sign in ("", "ి", "ు")}
_KANNADA |= {*"అఆఇఈఎఏఐఒఓఔ", *TELUGU_DIGITS} - {"౩", "౫", "౬", "౭"}


def real_lines(data: Path) -> dict[str, list[Sample]]:
    return {
        "telugu": _labelled(data / "telugu_words", "train"),
        "telugu_dev": _labelled(data / "telugu_words", "dev"),
        "cursive": _labelled(data / "english_lines", None, every=2),
        **_exam_lines(data),
    }


def running_text(data: Path) -> dict[str, list[str]]:
    """`telugu` and `english` prose; a `list` of Telugu words, and an English `vocabulary`."""
    folder = data / "telugu_text"
    columns = {"saf": "answer", "scientsbank": "answer", "semrel_eng": "sentence1"}
    texts = {
        "telugu": [(folder / f"{name}.txt").read_text("utf-8") for name in TELUGU_PROSE],
        "list": [(folder / "tesseract_wordlist.txt").read_text("utf-8")],
        "english": [
            row[column]
            for name, column in columns.items()
            for row in read_table(data / "marking" / f"{name}.tsv")
            if row["split"] == "train"
        ],
    }
    # Wikipedia's headings stand between runs of equals signs.
    words = {
        name: _without_repeats(re.sub("==+", " ", " ".join(text)).split()) for name, text in texts.items()
    }
    words["vocabulary"] = _common_english()
    return {
        name: [word for word in text if to_tokens(word) and can_spell(word)] for name, text in words.items()
    }


def digits(data: Path) -> Iterator[Sample]:
    with np.load(data / "digits.npz") as file:
        for image, text in zip(file["images"][:3000], file["text"][:3000].tolist(), strict=True):
            yield cv2.resize(255 - image, None, fx=2, fy=2), text


def kannada_syllables(data: Path) -> list[Sample]:
    with np.load(data / "kannada_syllables.npz") as file:
        pairs = zip(file["images"], file["text"].tolist(), strict=True)
        return [(image, text) for image, text in pairs if text in _KANNADA]


def _without_repeats(words: list[str]) -> list[str]:
    """Wikipedia's articles on villages, and many answers to one question, say the same things over."""
    firsts = {tuple(words[max(0, at - 3) : at + 1]): at for at in reversed(range(len(words)))}
    return [words[at] for at in sorted(firsts.values())]


def _common_english() -> list[str]:
    """The answer sets cover few subjects, so a general vocabulary is added, its commoner words more often."""
    common = [word for word in wordfreq.top_n_list("en", 30_000) if word.isascii() and word.isalpha()]
    words = [
        word for rank, word in enumerate(common) for _ in range(max(1, round((9000 / (rank + 20)) ** 0.6)))
    ]
    return np.random.default_rng(0).permutation(words).tolist()


def _exam_lines(data: Path) -> dict[str, list[Sample]]:
    """The transcribed lines, matched by their boxes to the lines that are found today."""
    sets: dict[str, list[Sample]] = {"exam": [], "exam_dev": []}
    for script, group in itertools.groupby(read_table(EXAM_LINES), lambda row: row["script"]):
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


def _labelled(folder: Path, split: str | None, every: int = 1) -> list[Sample]:
    rows = [row for row in read_table(folder / "labels.tsv") if row.get("split") == split][::every]
    return [
        (strip.ink, row["text"])
        for row in rows
        if can_spell(row["text"])
        for page in read_pages(folder / row["image"])
        for strip in find_strips(page.grey, HEIGHT, one_line=True)
    ]

"""The Telugu and English texts that the student learns from. Only training splits are used."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import UsageError

RELATEDNESS = ("semrel_tel", "semrel_eng")
ANSWERS = ("beetle", "scientsbank", "saf")
TELUGU_PROSE = ("ntrex", "pratham_stories", "ud_mtg", "wikipedia_400")


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    """What shows which tokens are worth keeping, and how common each is."""
    pairs: dict[str, list[Pair]]
    """Sentences scored for relatedness by people, for each set."""


def read_table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(_lines(path), delimiter="\t", quoting=csv.QUOTE_NONE))


def read_pairs(data: Path, name: str, split: str) -> list[Pair]:
    rows = read_table(data / "marking" / f"{name}.tsv")
    return [Pair(r["sentence1"], r["sentence2"], float(r["score"])) for r in rows if r["split"] == split]


def read_corpus(data: Path) -> Corpus:
    pairs, held_out = {}, set()
    for name in RELATEDNESS:
        measured = _sides([*read_pairs(data, name, "dev"), *read_pairs(data, name, "test")])
        held_out |= set(measured)
        # The splits share some sentences, and no measured sentence may be trained on.
        pairs[name] = [p for p in read_pairs(data, name, "train") if not {p.first, p.second} & held_out]

    texts = [line for name in TELUGU_PROSE for line in _lines(data / "telugu_text" / f"{name}.txt")]
    texts += _sides(pair for group in pairs.values() for pair in group)
    for name in ANSWERS:
        rows = [row for row in read_table(data / "marking" / f"{name}.tsv") if row["split"] == "train"]
        texts += [row[column] for row in rows for column in ("question", "reference", "answer")]
    return Corpus([text for text in dict.fromkeys(texts) if text.strip() and text not in held_out], pairs)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"The encoder is trained on {path}, which cannot be read: {error}") from error


def _sides(pairs: Iterable[Pair]) -> list[str]:
    return [text for pair in pairs for text in (pair.first, pair.second)]

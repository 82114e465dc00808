"""The Telugu and English texts that the student learns from. Only training splits are used."""

from __future__ import annotations

import csv
import random
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade_export.encoder.wordnet import WordNet

RELATEDNESS = ("semrel_tel", "semrel_eng")
TELUGU_PROSE = ("ntrex", "pratham_stories", "ud_mtg", "wikipedia_400")
TELUGU_WORDS, ENGLISH_WORDS, DEFINED_WORDS = 30_000, 22_000, 9_000
# Some sets repeat one subject for thousands of rows.
SENTENCES_PER_ANSWER_SET = {"beetle": 600, "scientsbank": 4000, "saf": 1200}
_WORD = re.compile("[a-z]{2,}|[\u0c01-\u0c63]{2,}")


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    """The sentences and single words on which the student copies its teachers."""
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
        measured = sides([*read_pairs(data, name, "dev"), *read_pairs(data, name, "test")])
        held_out |= set(measured)
        # The splits share some sentences, and no measured sentence may be trained on.
        pairs[name] = [p for p in read_pairs(data, name, "train") if not {p.first, p.second} & held_out]

    prose = [line for name in TELUGU_PROSE for line in _lines(data / "telugu_text" / f"{name}.txt")]
    texts = _sentences(prose) + sides(pair for group in pairs.values() for pair in group)
    for name, count in SENTENCES_PER_ANSWER_SET.items():
        rows = [row for row in read_table(data / "marking" / f"{name}.tsv") if row["split"] == "train"]
        found = _sentences(row[column] for row in rows for column in ("question", "reference", "answer"))
        texts += random.Random(0).sample(found, min(count, len(found)))
    wordnet = WordNet(data)
    texts += [
        text for word, _ in wordnet.uses.most_common(DEFINED_WORDS) for text in wordnet.definitions(word)
    ]
    texts += _words(texts, telugu_words(data), wordnet)
    return Corpus([text for text in dict.fromkeys(texts) if text.strip() and text not in held_out], pairs)


def telugu_words(data: Path) -> list[str]:
    """The commonest first."""
    return _lines(data / "telugu_text" / "tesseract_wordlist.txt")


def _sentences(paragraphs: Iterable[str]) -> list[str]:
    """Of sentences that differ only in their figures, as in a gazetteer, one is kept."""
    found = (part.strip("= ") for text in paragraphs for part in re.split(r"(?<=\S{4}[.?!])\s+", text))
    return list({re.sub(r"\d+", "", text): text for text in found if " " in text}.values())


def _words(texts: Iterable[str], telugu_by_use: list[str], wordnet: WordNet) -> list[str]:
    """Marking compares single words too, so the student must place them as well as it does sentences."""
    general = (" ".join([*meaning.words, meaning.definition]) for meaning in wordnet.meanings.values())
    counts = Counter(word for text in (*texts, *general) for word in _WORD.findall(text.lower()))
    counts.update({word: 1 + 20_000 // (rank + 100) for rank, word in enumerate(telugu_by_use)})
    words = [word for word, _ in counts.most_common() if _WORD.fullmatch(word)]
    english = [word for word in words if word.isascii()]
    return english[:ENGLISH_WORDS] + [word for word in words if not word.isascii()][:TELUGU_WORDS]


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"The encoder is trained on {path}, which cannot be read: {error}") from error


def sides(pairs: Iterable[Pair]) -> list[str]:
    return [text for pair in pairs for text in (pair.first, pair.second)]

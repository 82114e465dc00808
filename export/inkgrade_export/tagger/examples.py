"""Sentences with each word's chance of each tag: from a corpus, or from a teacher that read plain prose."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from inkgrade.cli.options import progress
from inkgrade.errors import UsageError
from inkgrade.marking.text import LETTER
from inkgrade.tagging.coding import Words
from inkgrade.tagging.formats import Tagged, read_lines
from inkgrade.tagging.spelling import plain
from inkgrade_export.encoder.batches import save
from inkgrade_export.tagger.model import load_tagger

_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|{LETTER}+(?:[-\u200c\u200d]+{LETTER}+)*|\S")
_SENTENCE_END = re.compile(r"(?<=[.?!।])\s+")
_SENTENCES_PER_FILE = 1024


@dataclass(frozen=True)
class Example:
    words: Words
    chances: Tensor


def from_corpus(corpus: Sequence[Tagged], tags: Sequence[str]) -> list[Example]:
    numbers, certain = {tag: number for number, tag in enumerate(tags)}, torch.eye(len(tags))
    return [Example(each.words, certain[[numbers[tag] for tag in each.tags]]) for each in corpus]


def read_prose(paths: Sequence[Path]) -> list[Words]:
    sentences = (part for path in paths for line in read_lines(path) for part in _SENTENCE_END.split(line))
    tokenised = (tuple(filter(plain, _TOKEN.findall(sentence))) for sentence in sentences)
    return list(dict.fromkeys(filter(None, tokenised)))


def from_teacher(
    checkpoint: Path, sentences: Sequence[Words], tags: Sequence[str], cache: Path
) -> Iterator[Example]:
    """Kept in files named after the teacher and the text, so an interrupted run loses little."""
    teacher, identity = None, hashlib.sha256(checkpoint.read_bytes()).hexdigest()
    for start in progress(range(0, len(sentences), _SENTENCES_PER_FILE), unit="batch"):
        some = sentences[start : start + _SENTENCES_PER_FILE]
        key = hashlib.sha256(json.dumps([identity, tags, some]).encode()).hexdigest()[:16]
        if not (path := cache / f"labels-{key}.pt").exists():
            teacher = teacher or load_tagger(checkpoint)[0]
            if teacher.coder.vocabulary.tags != list(tags):
                raise UsageError(f"{checkpoint} has other tags than the corpus; train it on the same one")
            save(torch.from_numpy(np.concatenate(teacher.predict(some))).exp(), path)
        chances = torch.load(path, weights_only=True).split([len(words) for words in some])
        yield from map(Example, some, chances)

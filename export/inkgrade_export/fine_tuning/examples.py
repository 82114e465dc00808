"""Turns labelled images into strips of ink, and sets some aside to measure on."""

from __future__ import annotations

import hashlib
import itertools
import os
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from inkgrade.errors import ScanError, UsageError
from inkgrade.pages import read_pages
from inkgrade.reading.script import to_tokens
from inkgrade.reading.strips import find_strips
from inkgrade.reading.workers import usable_cores
from inkgrade_export.fine_tuning.labels import TEST, VAL, Label, read_labels
from inkgrade_export.recognizer.alphabet import can_spell
from inkgrade_export.recognizer.network import HEIGHT, STRIDE
from inkgrade_export.recognizer.sources import Sample

WIDEST = 8192  # columns, or about 500 letters
_MOST_HELD_OUT = 2000
_CHUNK = 256  # images that are being cut at once


@dataclass(frozen=True, slots=True)
class Example:
    """A strip is mostly paper, so compressed it takes a quarter of the memory."""

    text: str
    width: int
    packed: bytes

    @classmethod
    def of(cls, ink: np.ndarray, text: str) -> Example:
        return cls(text, ink.shape[1], zlib.compress(ink.tobytes(), 1))

    def sample(self) -> Sample:
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(HEIGHT, self.width), self.text


@dataclass(frozen=True)
class Examples:
    training: list[Example]
    held_out: list[Example]
    held_out_by: str
    refused: int

    def fingerprint(self) -> str:
        digest = hashlib.sha256(b"%d" % len(self.training))
        for example in (*self.training, *self.held_out):
            digest.update(f"\n{example.text}\n".encode() + example.sample()[0].tobytes())
        return digest.hexdigest()


def load_examples(data: Path, val: Path | None, say: Callable[[str], None]) -> Examples:
    """Names each label that cannot be used, and goes on without it unless most are like that."""
    labels = read_labels(data)
    if val:
        labels = [replace(label, split=TEST) if label.split == VAL else label for label in labels]
        labels += [replace(label, split=VAL) for label in read_labels(val)]
    labels = _once_each([replace(label, problem=label.problem or _problem(label)) for label in labels])
    measured = VAL if any(label.split == VAL for label in labels) else TEST
    if measured == VAL and (unused := sum(label.split == TEST for label in labels)):
        say(f"Leaving {unused:,} test images aside: they are neither trained nor measured on.")
        labels = [label for label in labels if label.split != TEST]

    problems = [f"{label.place}: {label.problem}" for label in labels if label.problem]
    if 2 * len(problems) > len(labels):
        first = "\n".join(problems[:10])
        raise UsageError(f"{len(problems):,} of {len(labels):,} labels cannot be used, such as:\n{first}")
    for problem in problems:
        say(problem)
    usable = []
    for label, result in _cut_all([label for label in labels if not label.problem]):
        if isinstance(result, Example):
            usable.append((label, result))
        else:
            say(f"{label.place}: {result}")
    if len(usable) < 2:
        raise UsageError(
            f"Training and measuring need at least 2 usable images, and {data} has {len(usable)}"
        )
    held, held_out_by = _hold_out([label for label, _ in usable], measured)
    if all(held):
        raise UsageError(f"Every usable image in {data} is marked val or test, so none is left to train on")
    training, held_out = (
        [example for (_, example), is_held in zip(usable, held, strict=True) if is_held == side]
        for side in (False, True)
    )
    return Examples(training, held_out, held_out_by, len(labels) - len(usable))


def _problem(label: Label) -> str:
    if not os.path.isfile(label.image):  # noqa: PTH113 (never raises)
        return f"the image {label.image} is missing"
    tokens = dict.fromkeys(to_tokens(label.text))
    if unknown := [
        character for token in tokens if token != " " and not can_spell(token) for character in token
    ]:
        named = (f"{c!r} (U+{ord(c):04X} {unicodedata.name(c, 'unnamed')})" for c in unknown)
        return f"unknown character {', '.join(named)}"
    return "" if "".join(tokens).strip() else "the text is empty"


def _once_each(labels: list[Label]) -> list[Label]:
    """An image that is listed twice counts once, and is held out if either listing holds it out."""
    kept: dict[str, Label] = {}
    refused = []
    for label in labels:
        if label.problem:
            refused.append(label)
            continue
        key = os.path.realpath(label.image)
        first = kept.setdefault(key, label)
        if to_tokens(first.text) != to_tokens(label.text):
            refused.append(replace(label, problem=f"the same image has another text at {first.place}"))
        if first.split != VAL and label.split in (VAL, TEST):
            kept[key] = replace(first, split=label.split)
    return [*kept.values(), *refused]


def _cut_all(labels: list[Label]) -> Iterator[tuple[Label, Example | str]]:
    with ThreadPoolExecutor(min(16, usable_cores())) as pool:
        chunks = (labels[first : first + _CHUNK] for first in range(0, len(labels), _CHUNK))
        results = (result for chunk in chunks for result in pool.map(_cut, chunk))
        yield from zip(labels, tqdm(results, "Images", len(labels), mininterval=2, delay=2), strict=True)


def _cut(label: Label) -> Example | str:
    """The strip that `inkgrade read --line` would see, or why there is none."""
    try:
        page, *others = itertools.islice(read_pages(label.image), 2)
        strips = find_strips(page.grey, HEIGHT, one_line=True)
    except ScanError as error:
        return str(error)
    except ValueError as error:
        return f"{label.image} does not look like writing: {error}"
    if others:
        return f"{label.image} has several pages, and each image must be one word or line"
    if not strips:
        return f"no writing was found in {label.image}"
    example = Example.of(strips[0].ink, label.text)
    if example.width > WIDEST:
        return f"{label.image} is over {WIDEST // HEIGHT} times as wide as its line is high; cut it in two"
    if len(to_tokens(label.text)) > example.width // STRIDE:
        return f"the text is too long for the writing in {label.image}, which must be one word or line"
    return example


def _hold_out(labels: Sequence[Label], measured: str) -> tuple[list[bool], str]:
    """Which to measure on, and how they were chosen. The choice depends on the data alone."""
    if any(label.split == measured for label in labels):
        return [label.split == measured for label in labels], f"your {measured} split"
    wanted = min(max(1, len(labels) // 10, min(len(labels) // 5, 100)), _MOST_HELD_OUT)
    rng = np.random.default_rng(0)
    sizes = Counter(label.writer for label in labels if label.writer)
    # Never so many that less than half is left to train on.
    writers, count = set(), 0
    for writer in rng.permutation(list(sizes)).tolist():
        if count < wanted and 2 * (count + sizes[writer]) <= len(labels):
            writers.add(writer)
            count += sizes[writer]
    if writers:
        by = f"{len(writers)} of {len(sizes)} writers"
        return [label.writer in writers for label in labels], by
    return (rng.permutation(len(labels)) < wanted).tolist(), "chosen at random, so from the same writers"

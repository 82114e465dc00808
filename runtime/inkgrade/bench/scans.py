"""Chooses the scans that a run reads, and takes lines from them to calibrate int8."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from inkgrade.bench.settings import Say
from inkgrade.bundle import SAMPLES, Model
from inkgrade.engine.runner import Arrays
from inkgrade.errors import ScanError, UsageError
from inkgrade.pages import Page, find_scans, read_pages
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.strips import find_strips

_LINES_A_PAGE, _MOST_LINES = 8, 128


@dataclass
class Scans:
    files: list[Path] = field(default_factory=list)
    pages: int = 0
    lines: list[Arrays] = field(default_factory=list)
    refused: int = 0


def choose_scans(paths: Iterable[Path], recognizer: Model, most_pages: int, say: Say) -> Scans:
    """The first `most_pages` pages that can be read, of the bundled samples if no path is given."""
    rules, scans = RecognizerRules.from_settings(recognizer.settings), Scans()
    for path in find_scans(paths) or sorted(SAMPLES.glob("*.png")):
        if scans.pages == most_pages:
            break
        try:
            pages = itertools.islice(read_pages(path), most_pages - scans.pages)
            lines = [_some_lines(page, rules) for page in pages]
        except ScanError as error:
            say(f"Skipped {error}")
            scans.refused += 1
            continue
        scans.files.append(path)
        scans.pages += len(lines)
        scans.lines = [*scans.lines, *itertools.chain(*lines)][:_MOST_LINES]
    if not scans.lines:
        raise UsageError("No writing was found in the scans.")
    return scans


def _some_lines(page: Page, rules: RecognizerRules) -> list[Arrays]:
    try:
        strips = find_strips(page.grey, rules.height, tight=rules.tight)
    except ValueError as error:
        raise ScanError(f"{page.source}: page {page.number} does not look like writing: {error}") from error
    inks = [strip.ink[:, : rules.max_width] for strip in strips[:: len(strips) // _LINES_A_PAGE + 1]]
    return [{"image": rules.to_input([ink], rules.padded_width(ink.shape[1]))} for ink in inks]

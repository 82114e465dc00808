"""Gives a recognizer its int8 form for the CPU, if that form reads the sample scripts as float32 does."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from rapidfuzz.distance import Levenshtein

import inkgrade
from inkgrade.engine.cpu import INT8_GRAPH, open_session
from inkgrade.engine.sharing import with_weights_of
from inkgrade.pages import read_pages
from inkgrade.reading.rules import RecognizerRules
from inkgrade.reading.strips import find_strips
from inkgrade_export.exporting.graph import Feeds
from inkgrade_export.exporting.integer import derive_int8
from inkgrade_export.exporting.writing import Draft, File

log = logging.getLogger(__name__)

SAMPLE_SCRIPTS = Path(inkgrade.__file__).parent / "samples"
# The share of characters that may change. Near ties fall either way, so error moves far less than this.
MOST_CHANGED = 0.03


def add_int8(draft: Draft, drawn: Feeds, strips: Sequence[np.ndarray] = ()) -> Draft:
    """Calibrated on the lines `drawn`, and on `strips` or else the bundled synthetic scripts."""
    rules = RecognizerRules.from_settings(draft.settings)
    if rules.decoding != "ctc":
        return draft  # An attention decoder reads its own choices, so one slip would grow.
    graph = draft.files["graph"].content
    inks = [ink[:, : rules.max_width] for ink in strips or _script_strips(rules)]
    lines: list[Feeds] = [{"image": rules.to_input([ink], rules.padded_width(ink.shape[1]))} for ink in inks]
    lines += [{"image": image[None]} for image in drawn["image"]]
    try:
        int8_graph = derive_int8(onnx.load_from_string(graph), lines).SerializeToString()
        rounded = _read(with_weights_of(graph, int8_graph), lines, rules)
    except Exception as error:  # The network may be the user's own, and it works as it is.
        log.warning("The CPU will run this recognizer in float32, since it fails in int8: %s", error)
        return draft
    exact = _read(graph, lines, rules)
    changed = sum(map(Levenshtein.distance, exact, rounded)) / max(1, sum(map(len, exact)))
    if changed > MOST_CHANGED:
        log.warning(
            "The CPU will run this recognizer in float32, since int8 changes %.1f%% of what it reads.",
            100 * changed,
        )
        return draft
    return replace(
        draft,
        files={**draft.files, INT8_GRAPH: File(".graph", int8_graph)},
        card={**draft.card, "changed_by_int8": round(changed, 4)},
    )


def _script_strips(rules: RecognizerRules) -> list[np.ndarray]:
    return [
        strip.ink
        for path in sorted(SAMPLE_SCRIPTS.glob("*.png"))
        for page in read_pages(path)
        for strip in find_strips(page.grey, rules.height, tight=rules.tight)
    ]


def _read(graph: bytes, lines: list[Feeds], rules: RecognizerRules) -> list[list[int]]:
    session = open_session(graph)
    paths = (np.argmax(session.run(None, feeds)[0][0], axis=-1).tolist() for feeds in lines)
    return [[token for token, _ in itertools.groupby(path) if token != rules.blank] for path in paths]

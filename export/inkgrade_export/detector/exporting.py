"""Exports a detector's checkpoint: one map of line cores, with fp16 weights."""

from __future__ import annotations

from pathlib import Path
from random import Random

import numpy as np

from inkgrade.bundle import ShapeRange
from inkgrade.engine.check import stretch
from inkgrade.scene.detector import INPUT, OUTPUT
from inkgrade.scene.finding import LONGEST_SIDE, SIDE_STEP
from inkgrade_export.camera_text.typefaces import Typefaces
from inkgrade_export.detector.network import CoreMap, load_detector
from inkgrade_export.detector.synthesis import Synthesiser
from inkgrade_export.exporting.compact import store_as_fp16
from inkgrade_export.exporting.graph import trace
from inkgrade_export.exporting.parity import Parity
from inkgrade_export.exporting.writing import Draft, File, samples_file

_SHAPES = ShapeRange((1, 1, SIDE_STEP, SIDE_STEP), (1, 1, 544, 960), (1, 1, LONGEST_SIDE, LONGEST_SIDE))
_TOLERANCE = 0.05


def export_detector(checkpoint: Path) -> Draft:
    network, settings, card = load_detector(checkpoint)
    module = CoreMap(network, settings["finds"]).eval()
    synthesiser, rng = Synthesiser(Typefaces.built_in()), Random(0)
    sample = np.vstack([synthesiser.draw(64, 128, rng).grey for _ in range(2)])[None, None].astype(np.float32)
    cases = [{INPUT: stretch(sample, shape)} for shape in (sample.shape, _SHAPES.min, (1, 1, 96, 416))]
    axes = {INPUT: {2: "rows", 3: "columns"}, OUTPUT: {2: "map_rows", 3: "map_columns"}}
    graph = trace("detector", module, cases[0], OUTPUT, axes)
    store_as_fp16(graph)
    for node in graph.graph.node:
        node.ClearField("name")  # each only repeats its output's
    parity = Parity(
        "detector", module, cases, lambda actual, expected: float(np.abs(actual - expected).max())
    )
    distance = parity.check(graph, _TOLERANCE)
    return Draft(
        files={"graph": File(".onnx", graph.SerializeToString()), "samples": samples_file(cases[0])},
        inputs={INPUT: _SHAPES},
        settings=settings,
        card={**card, "distance_from_pytorch": round(distance, 5)},
    )

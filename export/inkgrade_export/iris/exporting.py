"""The trained network as a model of a bundle."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from inkgrade.bundle import ShapeRange
from inkgrade.iris.eye import find_eye
from inkgrade.iris.features import INPUT, OUTPUT, SHAPE, network_input
from inkgrade.iris.synthetic import synthetic_eye
from inkgrade_export.exporting.compact import store_as_int8
from inkgrade_export.exporting.graph import trace
from inkgrade_export.exporting.parity import Parity
from inkgrade_export.exporting.writing import Draft, File, samples_file
from inkgrade_export.iris.network import IrisNetwork

_ONE, _MOST = (1, *SHAPE), (16, *SHAPE)
_EXACT, _COMPACT = 1e-4, 0.05  # in probability


def export_network(network: IrisNetwork, settings: Mapping[str, Any], card: Mapping[str, Any]) -> Draft:
    irises = np.stack([network_input(find_eye(synthetic_eye(person)).strip) for person in range(2)])
    samples = {INPUT: irises}
    graph = trace("iris network", network, samples, OUTPUT, {INPUT: {0: "batch"}, OUTPUT: {0: "batch"}})
    parity = Parity("iris network", network, [samples, {INPUT: irises[:1]}], _distance)
    parity.check(graph, _EXACT)
    store_as_int8(graph)
    card = {**card, "distance_from_pytorch": round(parity.check(graph, _COMPACT), 5)}
    files = {"graph": File(".onnx", graph.SerializeToString()), "samples": samples_file(samples)}
    return Draft(files, {INPUT: ShapeRange(_ONE, _ONE, _MOST)}, settings, card)


def _distance(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(np.exp(actual) - np.exp(expected)).max())

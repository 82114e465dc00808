"""Derives the graph that TensorRT is given from the one that a bundle stores. Needs onnx, and no GPU."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import onnx

from inkgrade.bundle import Model
from inkgrade.engine.check import Case, difference, load_samples, stretch
from inkgrade.engine.graphs import evaluator, nested_nodes
from inkgrade.engine.half import RECURRENT, to_half
from inkgrade.engine.int8 import calibrate, to_int8
from inkgrade.engine.line_format import line_format
from inkgrade.engine.profiles import width_buckets
from inkgrade.engine.runner import Arrays
from inkgrade.engine.strip_batches import StripBatches
from inkgrade.engine.strip_graph import to_strip_graph
from inkgrade.engine.weights import expand_weights
from inkgrade.errors import BackendError, BundleError

log = logging.getLogger(__name__)

_SAME = 0.005


@dataclass(frozen=True)
class Design:
    precision: str
    rows: int  # as in Engine
    graph: bytes = field(repr=False)


def plain_graph(model: Model) -> onnx.ModelProto:
    """The model in fp32, against which every other form is held."""
    return expand_weights(onnx.load_from_string(model.read("graph")))


def design_engine(
    model: Model, precision: str, calibration: Sequence[Arrays] = (), batch: int | None = None
) -> Design:
    """int8 is calibrated on the model's own samples unless it is given others."""
    graph = plain_graph(model)
    for node in nested_nodes(graph.graph.node):
        if node.op_type in RECURRENT and any(item.name == "layout" and item.i for item in node.attribute):
            raise BackendError(
                f"The {model.name} has a batch-first {node.op_type} (layout=1), which TensorRT would "
                "misread. Export it with layout=0."
            )
    reach = calibrate(graph, calibration or [load_samples(model)]) if precision == "int8" else {}
    strip_graph = _proven_strip_graph(graph, model)
    graph = strip_graph or graph
    if precision == "int8":
        graph = to_int8(graph, reach)
    if precision != "fp32":
        graph = to_half(graph)
    rows = 0 if strip_graph is None else batch or model.inputs["image"].max[0]
    return Design(precision, rows, graph.SerializeToString())


def reference_cases(model: Model) -> list[Case]:
    """The samples as stored, as the most and shortest inputs, and as the fewest and longest in each bucket.

    TensorRT would build a graph with more tokens than position rows. The CPU fails on it here.
    """
    samples = load_samples(model)
    if set(samples) != set(model.inputs):
        raise BundleError(f"The {model.name}'s samples do not match its inputs. Export the bundle again.")
    ranges = model.inputs.items()
    most = {name: stretch(samples[name], shapes.max[:1] + shapes.min[1:]) for name, shapes in ranges}
    longest = {name: stretch(samples[name], shapes.min[:1] + shapes.max[1:]) for name, shapes in ranges}
    cases = [samples, most, longest]
    if _reads_lines(model):
        cases += [{"image": longest["image"][..., :width]} for width in width_buckets(model)[:-1]]
    try:
        run = evaluator(plain_graph(model))
        return [Case(feeds, run(feeds)) for feeds in cases]
    except BackendError as error:
        raise BackendError(
            f"The {model.name} does not run on all the shapes in its manifest. "
            f"Export it again with ranges that it can take. {error}"
        ) from error


def _reads_lines(model: Model) -> bool:
    shapes = model.inputs.get("image")
    return shapes is not None and model.settings.get("decoding") == "ctc" and shapes.min[-1] < shapes.max[-1]


def _proven_strip_graph(graph: onnx.ModelProto, model: Model) -> onnx.ModelProto | None:
    """None where padding would still sway the result, as it does self-attention."""
    if not _reads_lines(model):
        return None
    strip_graph = to_strip_graph(graph, model)
    least, step = model.inputs["image"].min, line_format(model).width_step
    widths = [least[-1], *range(step, width_buckets(model)[0], step)[-2:]]
    sample = load_samples(model)["image"]
    try:
        plain, rewritten = evaluator(graph), evaluator(strip_graph)
        batches = StripBatches(model, lambda feeds: list(map(rewritten, feeds)), rows=1)
        cases = [{"image": stretch(sample, (*least[:-1], max(width, least[-1])))} for width in widths]
        gap = max(difference(plain(feeds), batches.run(feeds)) for feeds in cases)
    except BackendError:
        gap = math.inf
    if gap > _SAME:
        log.warning(
            "The %s's padding cannot be masked, so only lines of one width share a batch.", model.name
        )
    return strip_graph if gap <= _SAME else None

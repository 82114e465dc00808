"""Derives a graph's int8 form as TensorRT wants it: symmetric Q/DQ, weights by channel, biases in float."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from inkgrade.engine.graphs import Draft, copy_nodes, evaluator, read_constants, with_contents
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError

_PERCENTILE = 99.999  # a rare spike is clipped rather than left to coarsen every step
# Fewer products than this for each output, as in a first convolution, save nothing and lose detail.
_LEAST_PRODUCTS = 16


def calibrate(model: onnx.ModelProto, samples: Sequence[Arrays]) -> dict[str, float]:
    """The reach of the input of each layer that can be quantized, by the name of the layer's output."""
    constants = read_constants(model.graph)
    layers = {
        node.output[0]: node.input[0]
        for node in model.graph.node
        if _channel_axis(node, constants) is not None
    }
    if not layers:
        raise BackendError("The model has no convolution or dense layer with fp32 weights to turn into int8.")
    watched = [onnx.ValueInfoProto(name=name) for name in sorted(set(layers.values()))]
    run = evaluator(with_contents(model, list(model.graph.node), constants, (model.graph.input, watched)))
    reach = dict.fromkeys(layers.values(), 0.0)
    for feeds in samples:
        for name, values in run(feeds).items():
            reach[name] = max(reach[name], float(np.percentile(np.abs(values), _PERCENTILE)))
    return {layer: reach[source] for layer, source in layers.items() if 0 < reach[source] < np.inf}


def to_int8(model: onnx.ModelProto, reach: Mapping[str, float]) -> onnx.ModelProto:
    """`model` must have had its weights expanded."""
    draft = Draft(model, "int8")
    for node in copy_nodes(model):
        axis = _channel_axis(node, draft.constants)
        if axis is not None and node.output[0] in reach:
            weights = np.moveaxis(draft.constants[node.input[1]], axis, 0)
            peaks = np.abs(weights).reshape(len(weights), -1).max(axis=1)
            node.input[0] = _round_trip(draft, node.input[0], np.array(reach[node.output[0]]))
            node.input[1] = _round_trip(draft, node.input[1], np.where(peaks > 0, peaks, 1), axis=axis)
        draft.nodes.append(node)
    return with_contents(model, draft.nodes, draft.constants)


def _round_trip(draft: Draft, tensor: str, reach: np.ndarray, **axis: int) -> str:
    scale = draft.constant(np.asarray(reach / 127, np.float32))
    zero = draft.constant(np.zeros(reach.shape, np.int8))
    whole = draft.add("QuantizeLinear", tensor, scale, zero, output=None, **axis)
    return draft.add("DequantizeLinear", whole, scale, zero, output=None, **axis)


def _channel_axis(node: onnx.NodeProto, constants: Mapping[str, np.ndarray]) -> int | None:
    """Where the output channels lie in a layer's weights, or None if it is not to be quantized."""
    if node.op_type not in ("Conv", "MatMul", "Gemm") or node.input[0] in constants:
        return None
    weights = constants.get(node.input[1])
    if weights is None or weights.dtype != np.float32 or (node.op_type != "Conv" and weights.ndim != 2):
        return None
    transposed = any(item.name == "transB" and item.i for item in node.attribute)
    axis = 0 if node.op_type == "Conv" or transposed else 1
    return axis if weights.size >= _LEAST_PRODUCTS * weights.shape[axis] else None

"""Stores a graph's weights in fewer bits. The graph still computes in float32."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

# Biases and norms are small and sensitive, so they stay as they are.
SMALLEST_WEIGHT = 1024


def store_as_fp16(model: onnx.ModelProto) -> None:
    """Each weight becomes an fp16 initializer followed by a Cast."""
    graph, casts = model.graph, []
    for tensor, values in _weights(graph):
        if np.abs(values).max() <= np.finfo(np.float16).max:
            casts.append(_to_float(f"{tensor.name}.fp16", tensor.name))
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{tensor.name}.fp16"))
    _set_nodes(graph, [*casts, *graph.node])


def store_as_int8(model: onnx.ModelProto) -> None:
    """Each matrix becomes an int8 initializer followed by a Cast and a Mul by its scales.

    An embedding table is looked up first, so that it stays int8 in memory too.
    """
    graph = model.graph
    nodes = list(graph.node)
    for tensor, values in _weights(graph):
        if values.ndim != 2:
            continue
        name = tensor.name
        stored, scale = f"{name}.int8", f"{name}.scale"
        users = [node for node in nodes if name in node.input]
        # One scale for each output: MatMul holds outputs in columns, Gemm and Gather in rows.
        integers, scales = quantize(values, axis=0 if users and users[0].op_type == "MatMul" else 1)
        tensor.CopyFrom(numpy_helper.from_array(integers, stored))
        graph.initializer.append(numpy_helper.from_array(scales, scale))
        if all(_looks_up_rows(node) for node in users):
            for node in users:
                place = nodes.index(node)
                nodes[place : place + 1] = _lookup(stored, scale, node.input[1], node.output[0])
        else:
            nodes[:0] = _restore(stored, scale, name)
    _set_nodes(graph, nodes)


def quantize(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Symmetric int8 values, and the float32 scales that they share along `axis`."""
    largest = np.abs(values).max(axis=axis, keepdims=True)
    scales = np.maximum(largest / 127, np.finfo(np.float32).tiny).astype(np.float32)
    return np.rint(values / scales).astype(np.int8), scales


def _weights(graph: GraphProto) -> Iterator[tuple[TensorProto, np.ndarray]]:
    for tensor in list(graph.initializer):
        if tensor.data_type == TensorProto.FLOAT and np.prod(tensor.dims) >= SMALLEST_WEIGHT:
            yield tensor, numpy_helper.to_array(tensor)


def _looks_up_rows(node: NodeProto) -> bool:
    return node.op_type == "Gather" and all(attribute.i == 0 for attribute in node.attribute)


def _to_float(source: str, result: str) -> NodeProto:
    return helper.make_node("Cast", [source], [result], to=TensorProto.FLOAT)


def _restore(stored: str, scale: str, result: str) -> list[NodeProto]:
    unscaled = f"{result}.unscaled"
    return [_to_float(stored, unscaled), helper.make_node("Mul", [unscaled, scale], [result])]


def _lookup(stored: str, scale: str, indices: str, result: str) -> list[NodeProto]:
    rows, row_scales = f"{result}.int8", f"{result}.scale"
    return [
        helper.make_node("Gather", [stored, indices], [rows]),
        helper.make_node("Gather", [scale, indices], [row_scales]),
        *_restore(rows, row_scales, result),
    ]


def _set_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    replacement = GraphProto(node=nodes)  # Copies them, before the originals go.
    del graph.node[:]
    graph.node.extend(replacement.node)

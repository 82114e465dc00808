"""Turns a bundle's compactly stored weights into plain constants.

TensorRT wants a layer's weights as constants, and reads any int8 tensor as quantized arithmetic.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import onnx
from onnx import numpy_helper

from inkgrade.engine.graphs import nested_nodes, read_constants, with_contents


def expand_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    constants = read_constants(model.graph)
    nodes = []
    for node in model.graph.node:
        value = _evaluate(node, constants)
        if value is None:
            nodes.append(node)
        else:
            constants[node.output[0]] = np.asarray(value)
    _widen_tables(nodes, constants)
    return with_contents(model, nodes, constants)


def _evaluate(node: onnx.NodeProto, constants: dict[str, np.ndarray]) -> np.ndarray | None:
    if not all(name in constants for name in node.input):
        return None
    inputs = [constants[name] for name in node.input]
    attributes = {attribute.name: attribute for attribute in node.attribute}
    if node.op_type == "Constant" and "value" in attributes:
        return numpy_helper.to_array(attributes["value"].t)
    if node.op_type == "Identity":
        return inputs[0]
    if node.op_type == "Cast" and attributes["to"].i == onnx.TensorProto.FLOAT:
        return inputs[0].astype(np.float32)
    if node.op_type == "Mul":
        return inputs[0] * inputs[1]
    return None


def _widen_tables(nodes: list[onnx.NodeProto], constants: dict[str, np.ndarray]) -> None:
    """An int8 table that is only gathered and then cast becomes float16, which holds it exactly."""
    users = defaultdict(list)
    for node in nested_nodes(nodes):
        for name in node.input:
            users[name].append(node)
    for name, value in constants.items():
        if value.dtype in (np.int8, np.uint8) and all(
            user.op_type == "Gather" and {after.op_type for after in users[user.output[0]]} == {"Cast"}
            for user in users[name]
        ):
            constants[name] = value.astype(np.float16)

"""Small tools for rewriting an ONNX graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import onnx
from onnx import numpy_helper


def nested_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, and those in the bodies of their loops and branches."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nested_nodes(attribute.g.node)


def read_constants(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def with_contents(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], constants: Mapping[str, np.ndarray]
) -> onnx.ModelProto:
    """A model with the same inputs and outputs, from those nodes and constants that its outputs need."""
    needed = {output.name for output in model.graph.output}
    kept = []
    for node in reversed(nodes):
        if any(name and name in needed for name in node.output):
            kept.append(node)
            needed.update(name for inner in nested_nodes([node]) for name in inner.input)
    graph = onnx.helper.make_graph(
        kept[::-1],
        model.graph.name,
        [item for item in model.graph.input if item.name not in constants],
        list(model.graph.output),
        [numpy_helper.from_array(value, name) for name, value in constants.items() if name in needed],
    )
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version, functions=model.functions
    )

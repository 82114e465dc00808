"""Small tools for rewriting an ONNX graph."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from inkgrade.engine.cpu import import_onnxruntime
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError

Ends = tuple[Iterable[onnx.ValueInfoProto], Iterable[onnx.ValueInfoProto]]


class Draft:
    """The nodes and constants of a graph that is being rewritten. New tensors are named after `purpose`."""

    def __init__(self, model: onnx.ModelProto, purpose: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants = read_constants(model.graph)
        self._purpose = purpose

    def constant(self, value: np.ndarray) -> str:
        name = f"{self._purpose}::constant{len(self.constants)}"
        self.constants[name] = value
        return name

    def add(self, operator: str, *inputs: str | np.ndarray, output: str | None = None, **fields: Any) -> str:
        name = f"{self._purpose}::{operator}{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(onnx.helper.make_node(operator, names, [output or name], name, **fields))
        return output or name


def copy_nodes(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [copy.deepcopy(node) for node in model.graph.node]


def evaluator(model: onnx.ModelProto) -> Callable[[Arrays], Arrays]:
    """Runs a graph on the CPU as it is written, with no fusion that would change its arithmetic."""
    ort = import_onnxruntime()
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    names = [output.name for output in model.graph.output]
    try:
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise BackendError(f"ONNX Runtime cannot load the graph: {error}") from error

    def run(feeds: Arrays) -> Arrays:
        try:
            return dict(zip(names, session.run(names, feeds), strict=True))
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed: {error}") from error

    return run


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
    model: onnx.ModelProto,
    nodes: list[onnx.NodeProto],
    constants: Mapping[str, np.ndarray],
    ends: Ends | None = None,
) -> onnx.ModelProto:
    """A model of those nodes and constants that its outputs need. `ends` are other inputs and outputs."""
    inputs, outputs = map(list, ends or (model.graph.input, model.graph.output))
    needed = {output.name for output in outputs}
    kept = []
    for node in reversed(nodes):
        if any(name and name in needed for name in node.output):
            kept.append(node)
            needed.update(name for inner in nested_nodes([node]) for name in inner.input)
    graph = onnx.helper.make_graph(
        kept[::-1],
        model.graph.name,
        [item for item in inputs if item.name not in constants],
        outputs,
        [numpy_helper.from_array(value, name) for name, value in constants.items() if name in needed],
    )
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version, functions=model.functions
    )

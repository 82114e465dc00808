"""Derives the int8 graph that the CPU runs. It holds scales, and borrows the float graph's weights.

ONNX Runtime rounds the weights once, as it folds constants. Convolutions get fixed ranges from sample
inputs. Recurrent and dense layers measure their input as they run, so they need none.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper

from inkgrade.engine.cpu import open_session
from inkgrade.engine.graphs import nested_nodes, read_constants, with_contents
from inkgrade.engine.weights import expand_weights
from inkgrade_export.exporting.graph import Feeds

# Without VNNI, x86 adds two products of a uint8 and an int8 in 16 bits, and 2 * 255 * 64 just fits.
LARGEST_WEIGHT = 64
# Real scans go a little further than the samples do.
HEADROOM = 1.1
_CONTRIB = "com.microsoft"

Range = tuple[float, float]


class _Quantized(NamedTuple):
    values: str
    scale: str
    zero: str


def derive_int8(model: onnx.ModelProto, samples: Iterable[Feeds]) -> onnx.ModelProto:
    """Runs once it has been given the initializers of `model`. Layers it does not know stay in float32."""
    rewriter = _Rewriter(model, _measure_ranges(model, samples))
    for node in model.graph.node:
        rewriter.add(node)
    derived = with_contents(model, rewriter.nodes, rewriter.constants)
    derived.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return derived


def _measure_ranges(model: onnx.ModelProto, samples: Iterable[Feeds]) -> dict[str, Range]:
    """Of the tensors in and around the convolutions. Each range holds zero, which pads."""
    near: dict[str, None] = {}
    for node in model.graph.node:
        if node.op_type == "Conv":
            near.update(dict.fromkeys([node.input[0], node.output[0]]))
        elif node.op_type in ("Relu", "Add", "MaxPool") and all(name in near for name in node.input):
            near[node.output[0]] = None
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in near)
    session = open_session(probe.SerializeToString())
    ranges = dict.fromkeys(near, (0.0, 0.0))
    for feeds in samples if near else ():
        for name, value in zip(near, session.run(list(near), dict(feeds)), strict=True):
            ranges[name] = min(ranges[name][0], float(value.min())), max(ranges[name][1], float(value.max()))
    inputs = {item.name for item in model.graph.input}
    return {
        name: (low, high) if name in inputs else (low * HEADROOM, high * HEADROOM)
        for name, (low, high) in ranges.items()
    }


class _Rewriter:
    """Every tensor keeps its name in float32. The conversions that nothing uses are dropped afterwards."""

    def __init__(self, model: onnx.ModelProto, ranges: Mapping[str, Range]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self._ranges = ranges
        self._weights = read_constants(expand_weights(model).graph)
        self._quantized: dict[str, _Quantized] = {}
        uses = Counter(name for node in nested_nodes(model.graph.node) for name in node.input)
        self._rectified = {
            node.input[0]: node.output[0]
            for node in model.graph.node
            if node.op_type == "Relu" and uses[node.input[0]] == 1
        }

    def add(self, node: NodeProto) -> None:
        weights = [self._weights.get(name) for name in node.input]
        if node.op_type == "Relu" and node.output[0] in self._quantized:
            return
        if node.op_type == "Conv" and all(value is not None for value in weights[1:]):
            self._convolve(node)
        elif node.op_type == "Add" and all(name in self._quantized for name in node.input):
            self._sum(node)
        elif node.op_type == "MaxPool" and node.input[0] in self._quantized and len(node.output) == 1:
            self._pool(node)
        elif node.op_type == "LSTM" and weights[1] is not None and weights[2] is not None:
            self._recur(node)
        elif node.op_type == "MatMul" and weights[1] is not None and weights[1].ndim == 2:
            operands = [node.input[0], *self._round(node.input[1], 0)]
            self._emit("DynamicQuantizeMatMul", operands, node.output, domain=_CONTRIB)
        else:
            self.nodes.append(node)

    def _convolve(self, node: NodeProto) -> None:
        source = self._quantize(node.input[0])
        kernel = self._round(node.input[1], tuple(range(1, self._weights[node.input[1]].ndim)))
        name, result = self._result_of(node)
        operands = [*source, *kernel, result.scale, result.zero]
        if len(node.input) > 2:
            unit = self.constants[source.scale].astype(np.float64) * self.constants[kernel.scale]
            bias = np.rint(self._weights[node.input[2]] / unit).clip(-(2**30), 2**30)
            operands.append(self._constant(bias.astype(np.int32)))
        self._emit("QLinearConv", operands, [result.values], node.attribute)
        self._publish(name, result)

    def _sum(self, node: NodeProto) -> None:
        name, result = self._result_of(node)
        first, second = (self._quantized[source] for source in node.input)
        operands = [*first, *second, result.scale, result.zero]
        self._emit("QLinearAdd", operands, [result.values], domain=_CONTRIB)
        self._publish(name, result)

    def _pool(self, node: NodeProto) -> None:
        source = self._quantized[node.input[0]]
        result = source._replace(values=f"{node.output[0]}::uint8")
        self._emit("MaxPool", [source.values], [result.values], node.attribute)
        self._publish(node.output[0], result)

    def _recur(self, node: NodeProto) -> None:
        operands = [*node.input, *[""] * (8 - len(node.input))]
        for place in (1, 2):
            matrix = self._round(node.input[place], 2)
            operands[place] = f"{matrix.values}::transposed"
            self._emit("Transpose", [matrix.values], [operands[place]], perm=[0, 2, 1])
            operands += [matrix.scale, matrix.zero]
        attributes = [item for item in node.attribute if item.name != "layout" or item.i]
        self._emit("DynamicQuantizeLSTM", operands, node.output, attributes, domain=_CONTRIB)

    def _round(self, name: str, shared: int | tuple[int, ...]) -> _Quantized:
        """A weight in int8, with one scale along the axes `shared`."""
        largest = np.abs(self._weights[name]).max(axis=shared, keepdims=True)
        steps = (np.maximum(largest, 1e-8) / LARGEST_WEIGHT).astype(np.float32)
        divisor, scales = self._constant(steps), steps.squeeze(shared)
        divided, rounded, values = (f"{divisor}::{stage}" for stage in ("divided", "rounded", "values"))
        self._emit("Div", [name, divisor], [divided])
        self._emit("Round", [divided], [rounded])
        self._emit("Cast", [rounded], [values], to=TensorProto.INT8)
        return _Quantized(values, self._constant(scales), self._constant(np.zeros(scales.shape, np.int8)))

    def _quantize(self, name: str) -> _Quantized:
        if name not in self._quantized:
            result = self._quantized[name] = self._grid(name)
            self._emit("QuantizeLinear", [name, result.scale, result.zero], [result.values])
        return self._quantized[name]

    def _result_of(self, node: NodeProto) -> tuple[str, _Quantized]:
        """Takes in the ReLU that follows, since a range that starts at zero does its work."""
        name = self._rectified.get(node.output[0], node.output[0])
        return name, self._grid(name)

    def _grid(self, name: str) -> _Quantized:
        low, high = self._ranges[name]
        step = (high - low) / 255 or 1.0
        scale, zero = np.array(step, np.float32), np.array(round(-low / step), np.uint8)
        return _Quantized(f"{name}::uint8", self._constant(scale), self._constant(zero))

    def _publish(self, name: str, result: _Quantized) -> None:
        self._quantized[name] = result
        self._emit("DequantizeLinear", result, [name])

    def _constant(self, value: np.ndarray) -> str:
        name = f"int8::{len(self.constants)}"
        self.constants[name] = value
        return name

    def _emit(
        self,
        operator: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        inherited: Iterable[onnx.AttributeProto] = (),
        **settings: Any,
    ) -> None:
        self.nodes.append(helper.make_node(operator, inputs, outputs, **settings))
        self.nodes[-1].attribute.extend(inherited)

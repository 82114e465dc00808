"""Derives a graph's fp16 form. A strongly typed network takes its precision from the graph alone.

Convolutions, matrix products and recurrences go to fp16, and cheap steps follow them there. All else stays
in fp32: normalization, softmax, reductions, any operator not named here, and the inputs and outputs.
"""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from inkgrade.engine.graphs import copy_nodes, read_constants, with_contents

RECURRENT = {"LSTM", "GRU", "RNN"}
HEAVY = {"Conv", "ConvTranspose", "Gemm", "MatMul"} | RECURRENT
FOLLOWERS = {
    *("Add", "Sub", "Mul", "Div", "Where", "MaxPool"),
    *("Relu", "LeakyRelu", "PRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Erf", "Gelu"),
    *("Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Shape", "Slice", "Split"),
    *("Squeeze", "Transpose", "Unsqueeze"),
}
MASK = np.float32(-1e4)
_LARGEST = float(np.finfo(np.float16).max)
_SMALLEST = float(np.finfo(np.float16).tiny)


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` must have had its weights expanded."""
    constants = {name: _clamp_mask(value) for name, value in read_constants(model.graph).items()}
    floats = _float_tensors(model) | {name for name, value in constants.items() if value.dtype == np.float32}
    # TensorRT runs a layer in int8 only if no cast parts it from its DequantizeLinear.
    quantized = {node.output[0] for node in model.graph.node if node.op_type == "DequantizeLinear"}
    made_in_half: set[str] = set()
    has_twin: set[str] = set()
    nodes = []
    # Every tensor keeps its name and type, and gains an fp16 twin where needed. Unused casts are dropped.
    for node in copy_nodes(model):
        operands = [name for name in node.input if name in floats]
        if quantized.intersection(operands) or not _goes_half(node, operands, constants, made_in_half):
            _clamp_fill(node)
            nodes.append(node)
            continue
        for name in operands:
            if name in has_twin:
                continue
            has_twin.add(name)
            if name in constants:
                constants[_twin(name)] = constants[name].astype(np.float16)
            else:
                nodes.append(_cast(name, _twin(name), TensorProto.FLOAT16))
        results = [name for name in node.output if name in floats]
        node.input[:] = [_twin(name) if name in floats else name for name in node.input]
        node.output[:] = [_twin(name) if name in floats else name for name in node.output]
        nodes += [node, *(_cast(_twin(name), name, TensorProto.FLOAT) for name in results)]
        made_in_half.update(results)
        has_twin.update(results)
    return with_contents(model, nodes, constants)


def _goes_half(
    node: onnx.NodeProto, operands: list[str], constants: dict[str, np.ndarray], made_in_half: set[str]
) -> bool:
    if not operands or not all(_fits(constants[name]) for name in operands if name in constants):
        return False
    if _parser_adds_fp32(node):
        return False
    if node.op_type == "Mul" and node.input[0] == node.input[1]:
        return False  # a square, as in a hand-written norm, overflows from 256 up
    if node.op_type in HEAVY:
        return True
    variables = {name for name in operands if name not in constants}
    return node.op_type in FOLLOWERS and bool(variables) and variables <= made_in_half


def _parser_adds_fp32(node: onnx.NodeProto) -> bool:
    """TensorRT's parser, in JetPack 6 at least, builds these with fp32 constants, which fp16 cannot meet."""
    if node.op_type == "Gemm":
        return any(item.name in ("alpha", "beta") and item.f != 1 for item in node.attribute)
    if node.op_type not in RECURRENT:
        return False
    lengths, hidden, cell = [*node.input, "", "", "", ""][4:7]
    return bool(lengths) or not hidden or (node.op_type == "LSTM" and not cell)


def _fits(value: np.ndarray) -> bool:
    """False where fp16 would overflow, or lose the whole of something tiny such as an epsilon."""
    peak = float(np.abs(value).max(initial=0))
    return peak == 0 or _SMALLEST <= peak <= _LARGEST


def _clamp_mask(value: np.ndarray) -> np.ndarray:
    """Masks come as -inf or the lowest float32. In fp16 they would turn a fully masked row into NaN."""
    return np.where(value < -_LARGEST, MASK, value) if value.dtype == np.float32 else value


def _clamp_fill(node: onnx.NodeProto) -> None:
    if node.op_type == "ConstantOfShape":
        for attribute in node.attribute:
            attribute.t.CopyFrom(numpy_helper.from_array(_clamp_mask(numpy_helper.to_array(attribute.t))))


def _float_tensors(model: onnx.ModelProto) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    described = (*graph.input, *graph.value_info, *graph.output)
    return {item.name for item in described if item.type.tensor_type.elem_type == TensorProto.FLOAT}


def _twin(name: str) -> str:
    return f"{name}::fp16"


def _cast(source: str, target: str, to: int) -> onnx.NodeProto:
    return onnx.helper.make_node("Cast", [source], [target], name=f"{target}::cast", to=to)

"""A small bundle for the engine tests, and the models of the one that ships."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from inkgrade.bundle import DEFAULT_BUNDLE, MANIFEST, Bundle, Model, ShapeRange
from inkgrade.reading.rules import RecognizerRules
from inkgrade_export.exporting.writing import Draft, File, samples_file, write_bundle

SHIPPED = ["encoder", "recognizer"]
if (DEFAULT_BUNDLE / MANIFEST).exists():
    SHIPPED = sorted({*SHIPPED, *Bundle.open().models})


def shipped_model(name: str) -> Model:
    if not (DEFAULT_BUNDLE / MANIFEST).exists() or name not in Bundle.open().models:
        pytest.skip(f"the default bundle has no {name}")
    return Bundle.open().model(name)


def lines(batch: int, width: int) -> dict[str, np.ndarray]:
    return {"image": np.random.default_rng([batch, width]).random((batch, 1, 8, width), np.float32)}


def small_graph(fixed_batch: bool = False, layout: int = 0, classes: int = 5) -> onnx.ModelProto:
    """A convolution with int8 weights, a BiLSTM and a classifier: a recognizer in miniature."""
    rng = np.random.default_rng(0)
    constants = {
        "stored": rng.integers(-127, 128, (16, 1, 8, 4), np.int8),
        "scale": np.array(0.004, np.float32),
        "w": rng.normal(0, 0.4, (2, 32, 16)).astype(np.float32),
        "r": rng.normal(0, 0.4, (2, 32, 8)).astype(np.float32),
        "classes": rng.normal(0, 1, (16, classes)).astype(np.float32),
        "flat": np.array([2, 16, 8] if fixed_batch else [0, 16, -1], np.int64),
        "joined": np.array([0, 0, 16], np.int64),
        "two": np.array([2], np.int64),
        "eight": np.array([8], np.int64),
    }
    node = helper.make_node
    order = {"layout": layout} if layout else {}
    lstm_inputs = ["steps", "w", "r", "", "", "zeros", "zeros"]
    nodes = [
        node("Cast", ["stored"], ["wide"], to=TensorProto.FLOAT),
        node("Mul", ["wide", "scale"], ["kernel"]),
        node("Conv", ["image", "kernel"], ["maps"], strides=[1, 4]),
        node("Relu", ["maps"], ["active"]),
        node("Reshape", ["active", "flat"], ["columns"]),
        node("Transpose", ["columns"], ["steps"], perm=[2, 0, 1]),
        node("Shape", ["steps"], ["rows"], start=1, end=2),
        node("Concat", ["two", "rows", "eight"], ["state_shape"], axis=0),
        node("ConstantOfShape", ["state_shape"], ["zeros"]),
        node("LSTM", lstm_inputs, ["states"], hidden_size=8, direction="bidirectional", **order),
        node("Transpose", ["states"], ["by_line"], perm=[2, 0, 1, 3]),
        node("Reshape", ["by_line", "joined"], ["features"]),
        node("MatMul", ["features", "classes"], ["logits"]),
        node("LogSoftmax", ["logits"], ["scores"], axis=-1),
    ]
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 8, "width"])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", "steps", classes])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def small_model(folder: Path, graph: onnx.ModelProto | None = None, min_width: int = 4) -> Model:
    shapes = ShapeRange((1, 1, 8, min_width), (2, 1, 8, 32), (4, 1, 8, 256))
    return _written(folder, "small", small_graph() if graph is None else graph, lines(2, 32), shapes, {})


def small_recognizer(folder: Path, looks_everywhere: bool = False) -> Model:
    """With padded convolutions and grey paper, so that padding matters. One kind cannot be masked."""
    graph, node = small_graph(classes=40), helper.make_node
    blur = np.random.default_rng(1).normal(0, 0.15, (16, 16, 1, 3)).astype(np.float32)
    graph.graph.initializer.append(numpy_helper.from_array(blur, "blur"))
    added = [node("Conv", ["maps", "blur"], ["blurred"], pads=[0, 1, 0, 1])]
    if looks_everywhere:
        added += [
            node("ReduceMean", ["maps"], ["mean"], axes=[3]),
            node("Sub", ["blurred", "mean"], ["less"]),
        ]
    graph.graph.node[3].input[0] = added[-1].output[0]
    for each in reversed(added):
        graph.graph.node.insert(3, each)
    graph.graph.node[-1].output[0] = graph.graph.output[0].name = "log_probs"
    rules = RecognizerRules(("", *map(chr, range(65, 104))), 8, paper=0.5, ink=-1.0, max_width=1024)
    samples = {"image": rules.to_input(strips([96, 96]), 96)}
    shapes = ShapeRange((1, 1, 8, 32), (2, 1, 8, 64), (4, 1, 8, 1024))
    return _written(folder, "recognizer", graph, samples, shapes, asdict(rules))


def strips(widths: list[int], height: int = 8) -> list[np.ndarray]:
    random = np.random.default_rng(widths)
    return [random.integers(0, 256, (height, width), np.uint8) for width in widths]


def _written(folder, name, graph, samples, shapes, settings) -> Model:
    files = {"graph": File(".onnx", graph.SerializeToString()), "samples": samples_file(samples)}
    return write_bundle(folder, {name: Draft(files, {"image": shapes}, settings, {})}).model(name)

"""A small bundle for the engine tests, and the models of the one that ships."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from inkgrade.bundle import DEFAULT_BUNDLE, MANIFEST, Bundle, Model

SHIPPED = ["encoder", "recognizer"]
if (DEFAULT_BUNDLE / MANIFEST).exists():
    SHIPPED = sorted({*SHIPPED, *Bundle.open().models})


def shipped_model(name: str) -> Model:
    if not (DEFAULT_BUNDLE / MANIFEST).exists() or name not in Bundle.open().models:
        pytest.skip(f"the default bundle has no {name}")
    return Bundle.open().model(name)


def lines(batch: int, width: int) -> dict[str, np.ndarray]:
    return {"image": np.random.default_rng([batch, width]).random((batch, 1, 8, width), np.float32)}


def small_graph(fixed_batch: bool = False, layout: int = 0) -> onnx.ModelProto:
    """A convolution with int8 weights, a BiLSTM and a classifier: a recognizer in miniature."""
    rng = np.random.default_rng(0)
    constants = {
        "stored": rng.integers(-127, 128, (16, 1, 8, 4), np.int8),
        "scale": np.array(0.004, np.float32),
        "w": rng.normal(0, 0.4, (2, 32, 16)).astype(np.float32),
        "r": rng.normal(0, 0.4, (2, 32, 8)).astype(np.float32),
        "classes": rng.normal(0, 1, (16, 5)).astype(np.float32),
        "flat": np.array([2, 16, 8] if fixed_batch else [0, 16, -1], np.int64),
        "joined": np.array([0, 0, 16], np.int64),
    }
    node = helper.make_node
    order = {"layout": layout} if layout else {}
    nodes = [
        node("Cast", ["stored"], ["wide"], to=TensorProto.FLOAT),
        node("Mul", ["wide", "scale"], ["kernel"]),
        node("Conv", ["image", "kernel"], ["maps"], strides=[1, 4]),
        node("Relu", ["maps"], ["active"]),
        node("Reshape", ["active", "flat"], ["columns"]),
        node("Transpose", ["columns"], ["steps"], perm=[2, 0, 1]),
        node("LSTM", ["steps", "w", "r"], ["states"], hidden_size=8, direction="bidirectional", **order),
        node("Transpose", ["states"], ["by_line"], perm=[2, 0, 1, 3]),
        node("Reshape", ["by_line", "joined"], ["features"]),
        node("MatMul", ["features", "classes"], ["logits"]),
        node("LogSoftmax", ["logits"], ["scores"], axis=-1),
    ]
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 8, "width"])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", "steps", 5])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def small_model(folder: Path, graph: onnx.ModelProto | None = None, min_width: int = 4) -> Model:
    folder.mkdir(exist_ok=True)
    onnx.save(small_graph() if graph is None else graph, folder / "small.onnx")
    np.savez(folder / "small.npz", image=lines(2, 32)["image"])
    files = {
        role: {"name": name, "sha256": hashlib.sha256((folder / name).read_bytes()).hexdigest()}
        for role, name in [("graph", "small.onnx"), ("samples", "small.npz")]
    }
    shapes = {"min": [1, 1, 8, min_width], "opt": [2, 1, 8, 32], "max": [4, 1, 8, 256]}
    entry = {"files": files, "inputs": {"image": shapes}, "settings": {}, "card": {}}
    (folder / MANIFEST).write_text(json.dumps({"format_version": 1, "models": {"small": entry}}))
    return Bundle.open(folder).model("small")

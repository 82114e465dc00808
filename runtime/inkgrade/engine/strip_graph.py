"""A line recognizer as a GPU runs it: bytes of ink go in, and each frame's likeliest classes come out."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, helper

from inkgrade.bundle import Model
from inkgrade.engine.graphs import Draft, copy_nodes, with_contents
from inkgrade.engine.line_format import line_format
from inkgrade.engine.padding import mask_padding

# The beam search looks at 11 classes of a frame, and a word's evidence keeps 20.
KEPT_CLASSES = 32


def to_strip_graph(graph: onnx.ModelProto, model: Model) -> onnx.ModelProto:
    """`graph` takes `image` and gives `log_probs`, and must have had its weights expanded."""
    _, channels, height, _ = model.inputs["image"].max
    line = line_format(model)
    kept = min(KEPT_CLASSES, len(model.settings["alphabet"]))

    draft = Draft(graph, "strips")
    grey = draft.add("Cast", "line_strips", to=TensorProto.FLOAT)
    grey = draft.add("Mul", grey, np.array((line.ink - line.paper) / 255, np.float32))
    grey = draft.add("Add", grey, np.array(line.paper, np.float32))
    draft.add("Concat", *[grey] * channels, output="image", axis=1)
    mask_padding(draft, copy_nodes(graph), "image", "line_widths")
    count = draft.constant(np.array([kept], np.int64))
    draft.nodes.append(helper.make_node("TopK", ["log_probs", count], ["top::scores", "top::at"], axis=-1))
    draft.add("Cast", "top::scores", output="top_scores", to=TensorProto.FLOAT16)
    draft.add("Cast", "top::at", output="top_classes", to=TensorProto.INT32)

    describe = helper.make_tensor_value_info
    inputs = [
        describe("line_strips", TensorProto.UINT8, ["batch", 1, height, "width"]),
        describe("line_widths", TensorProto.INT32, ["batch"]),
    ]
    outputs = [
        describe("top_scores", TensorProto.FLOAT16, ["batch", "frames", kept]),
        describe("top_classes", TensorProto.INT32, ["batch", "frames", kept]),
    ]
    return with_contents(graph, draft.nodes, draft.constants, (inputs, outputs))

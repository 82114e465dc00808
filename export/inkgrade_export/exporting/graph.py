"""Traces a PyTorch module into an ONNX graph."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from torch import nn

from inkgrade.errors import UsageError

OPSET = 17
# TensorRT cannot build these, and a bundle must run on every back end.
NOT_IN_TENSORRT = {"NonZero", "DynamicQuantizeLinear", "MatMulInteger", "ConvInteger", "SequenceInsert"}

Feeds = Mapping[str, np.ndarray]


def trace(
    name: str, module: nn.Module, feeds: Feeds, output: str, axes: Mapping[str, Mapping[int, str]]
) -> onnx.ModelProto:
    """`feeds` are in the order of the module's arguments; `axes` names the sizes that may vary."""
    buffer = io.BytesIO()
    try:
        with warnings.catch_warnings(), torch.no_grad():
            # The tracer warns of every size it might bake in. The parity check finds those that it did.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                module,
                tuple(torch.from_numpy(array) for array in feeds.values()),
                buffer,  # type: ignore[arg-type]
                input_names=list(feeds),
                output_names=[output],
                dynamic_axes=axes,
                opset_version=OPSET,
                dynamo=False,
            )
        model = onnx.load_from_string(buffer.getvalue())
        onnx.checker.check_model(model)
    except Exception as error:  # The module may be the user's own code.
        raise UsageError(f"The {name} cannot be exported to ONNX opset {OPSET}: {error}") from error
    if lacking := NOT_IN_TENSORRT & {node.op_type for node in model.graph.node}:
        raise UsageError(f"The {name} uses {', '.join(sorted(lacking))}, which TensorRT cannot run")
    return model

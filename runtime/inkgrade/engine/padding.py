"""Rewrites a line recognizer so that padding cannot change what it reads, and lines can share a batch."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto

from inkgrade.engine.graphs import Draft

_SHUT = -1000  # added to a gate's input; its sigmoid is then exactly zero, in fp16 too
_FLAGS = 8  # one would do, but tensor cores want multiples of eight


def mask_padding(draft: Draft, nodes: list[onnx.NodeProto], image: str, widths: str) -> None:
    """Adds `nodes` to the draft. Row n of `image` then acts as if it ended at column `widths[n]`."""
    whole = _size(draft, image, 3)
    for node in nodes:
        weights = draft.constants.get(node.input[1]) if len(node.input) > 1 else None
        if node.op_type == "Conv" and weights is not None:
            inside = _inside(draft, _size(draft, node.input[0], weights.ndim - 1), whole, widths)
            inside = draft.add("Unsqueeze", inside, np.arange(1, weights.ndim - 1, dtype=np.int64))
            # Zero is what the convolution itself would have padded with.
            node.input[0] = draft.add("Where", inside, node.input[0], np.zeros((), np.float32))
        elif node.op_type == "LSTM" and weights is not None:
            inside = _inside(draft, _size(draft, node.input[0], 0), whole, widths)
            _shut_gates(draft, node, weights, inside)
        draft.nodes.append(node)


def _shut_gates(draft: Draft, lstm: onnx.NodeProto, weights: np.ndarray, inside: str) -> None:
    """An extra feature holds the state at zero over the padding. TensorRT has no fp16 `sequence_lens`."""
    flag = draft.add("Cast", draft.add("Not", inside), to=TensorProto.FLOAT)
    flag = draft.add("Unsqueeze", draft.add("Transpose", flag, perm=[1, 0]), np.array([2], np.int64))
    extra = np.zeros((*weights.shape[:2], _FLAGS), np.float32)
    extra[:, : weights.shape[1] * 3 // 4, 0] = _SHUT  # input, output and forget come before the cell
    lstm.input[0] = draft.add("Concat", lstm.input[0], *[flag] * _FLAGS, axis=2)
    lstm.input[1] = draft.constant(np.concatenate([weights, extra], axis=2))


def _size(draft: Draft, tensor: str, axis: int) -> str:
    size = draft.add("Gather", draft.add("Shape", tensor), np.array(axis, np.int64))
    return draft.add("Cast", size, to=TensorProto.INT32)


def _inside(draft: Draft, columns: str, whole: str, widths: str) -> str:
    """Rows by `columns`: whether each column of a layer lies within its row's own width."""
    places = draft.add("Range", np.array(0, np.int32), columns, np.array(1, np.int32))
    ends = draft.add("Unsqueeze", draft.add("Mul", widths, columns), np.array([1], np.int64))
    return draft.add("Less", draft.add("Mul", places, whole), ends)

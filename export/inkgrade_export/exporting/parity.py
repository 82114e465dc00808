"""Checks that an ONNX graph gives what its PyTorch module gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import onnx
import torch
from torch import nn

from inkgrade.engine.cpu import open_session
from inkgrade.errors import UsageError
from inkgrade_export.exporting.graph import Feeds

Distance = Callable[[np.ndarray, np.ndarray], float]
BAKED_IN = "If the model turns a size into a Python number, or branches on one, that size was baked in."


class Parity:
    """PyTorch's outputs on several batches, for graphs to be compared with."""

    def __init__(self, name: str, module: nn.Module, cases: Sequence[Feeds], distance: Distance) -> None:
        self._name = name
        self._distance = distance
        self._cases = [(feeds, run_module(name, module, feeds)) for feeds in cases]

    def check(self, graph: onnx.ModelProto, tolerance: float, advice: str = BAKED_IN) -> float:
        """The largest distance on any batch, which must be within `tolerance`."""
        try:
            session = open_session(graph.SerializeToString(), torch.get_num_threads())
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UsageError(f"ONNX Runtime cannot load the exported {self._name}: {error}") from error
        worst = 0.0
        for feeds, expected in self._cases:
            problem = f"ONNX and PyTorch disagree on the {self._name} at input shape {_shape(feeds)}"
            try:
                (actual,) = session.run(None, dict(feeds))
            except Exception as error:
                raise UsageError(f"{problem}. {advice} ONNX Runtime says: {error}") from error
            if actual.shape != expected.shape:
                raise UsageError(f"{problem}: output shape {actual.shape}, not {expected.shape}. {advice}")
            distance = self._distance(actual, expected)
            if not distance <= tolerance:  # NaN fails too.
                raise UsageError(f"{problem}: by {distance:.3g}, where {tolerance:g} is allowed. {advice}")
            worst = max(worst, distance)
        return worst


def run_module(name: str, module: nn.Module, feeds: Feeds) -> np.ndarray:
    try:
        with torch.no_grad():
            # Copies, since a module may change its input in place.
            return module(*map(torch.tensor, feeds.values())).numpy()
    except Exception as error:  # The module may be the user's own code.
        raise UsageError(f"The {name} fails in PyTorch at input shape {_shape(feeds)}: {error}") from error


def _shape(feeds: Feeds) -> tuple[int, ...]:
    return next(iter(feeds.values())).shape

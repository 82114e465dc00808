"""Gets a trainable network back from a bundle, so that the wheel holds the weights only once.

Export folds each norm into its convolution and regroups the LSTM's gates. With the network's few
vectors (norms and biases) kept in a small file beside the graph, both can be undone.
"""

from __future__ import annotations

import numpy as np
import onnx
import torch
from safetensors.torch import load, save
from torch import nn

from inkgrade.bundle import Model
from inkgrade.engine.graphs import read_constants
from inkgrade.engine.weights import expand_weights
from inkgrade.errors import UsageError
from inkgrade_export.exporting.writing import File
from inkgrade_export.recognizer.network import LineNetwork

VECTORS = "vectors"
_GATES = [0, 2, 3, 1]  # PyTorch's input, forget, cell and output gates, by their places in ONNX


def vectors_file(network: LineNetwork) -> File:
    vectors = {name: tensor for name, tensor in network.state_dict().items() if tensor.ndim < 2}
    return File(".safetensors", save(vectors))


def recover_network(model: Model) -> LineNetwork:
    if VECTORS not in model.files:
        raise UsageError(
            f"The recognizer in {model.folder} cannot be turned back into a network to train. "
            "Give the checkpoint that it was exported from with --start."
        )
    graph = expand_weights(onnx.load_from_string(model.read("graph"))).graph
    constants = read_constants(graph)

    def weights(operator: str, place: int = 1) -> list[torch.Tensor]:
        names = (node.input[place] for node in graph.node if node.op_type == operator)
        return [torch.from_numpy(np.array(constants[name])) for name in names]

    network = LineNetwork(len(model.settings["alphabet"]))
    try:
        network.load_state_dict(load(model.read(VECTORS)), strict=False)
        with torch.no_grad():
            _fill_convolutions(network, weights("Conv"))
            _fill_lstm(network.context, "ih", weights("LSTM"))
            _fill_lstm(network.context, "hh", weights("LSTM", 2))
            dense = (network.project, network.classify, network.classify_shortcut)
            for layer, matrix in zip(dense, weights("MatMul"), strict=True):
                layer.weight.copy_(matrix.T)
    except (KeyError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"The recognizer in {model.folder} is not the network of this release: {error}"
        ) from error
    return network.eval()


def _fill_convolutions(network: nn.Module, kernels: list[torch.Tensor]) -> None:
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    for convolution, norm, kernel in zip(convolutions, norms, kernels, strict=True):
        scale = norm.weight / (norm.get_buffer("running_var") + norm.eps).sqrt()
        convolution.weight.copy_((kernel / scale.view(-1, 1, 1, 1)).nan_to_num(0, 0, 0))


def _fill_lstm(lstm: nn.LSTM, kind: str, layers: list[torch.Tensor]) -> None:
    for layer, directions in zip(range(lstm.num_layers), layers, strict=True):
        for suffix, matrix in zip(("", "_reverse"), directions, strict=True):
            gates = matrix.unflatten(0, (4, -1))[_GATES]
            lstm.get_parameter(f"weight_{kind}_l{layer}{suffix}").copy_(gates.flatten(0, 1))

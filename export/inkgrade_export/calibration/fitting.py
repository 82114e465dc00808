"""Fits the calibration's three small models."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from inkgrade.marking.written.calibration import CHANCES
from inkgrade_export.calibration.examples import Example

# Several small networks side by side vary less from seed to seed than one of their joint size.
MEMBERS, HIDDEN, STEPS, BATCH = 4, 12, 1500, 384
DECAY = 0.15
# Each set's part in the loss, whatever its size.
SOURCE_WEIGHTS = {"school": 0.5, "mohler": 0.24, "scientsbank": 0.18, "beetle": 0.04, "saf": 0.04}
# The sets that were marked on a fine scale teach the share best.
SHARE_WEIGHTS = {"school": 0.15, "mohler": 0.7, "scientsbank": 0.1, "beetle": 0.01, "saf": 0.04}
RIDGE = 0.02
RIGHT_OR_WRONG = ("scientsbank", "beetle")


def labels(example: Example, share_by_points: float) -> list[float]:
    """The truth for each of `CHANCES`, or NaN where the set cannot tell."""
    halves = 2 * example.question.marks
    marks = (0.0, 1.0, round(share_by_points * halves) / halves)
    fair = [float(example.low - 1e-6 <= mark <= example.high + 1e-6) for mark in marks]
    if example.source in RIGHT_OR_WRONG and 0 < marks[2] < 1:
        fair[2] = math.nan
    return fair


def fit_network(rows: np.ndarray, truth: np.ndarray, sources: Sequence[str]) -> list[np.ndarray]:
    """The weights and bias of the hidden layer, then those of the output layer."""
    chances = torch.tensor(_row_weights(sources, SOURCE_WEIGHTS))
    inputs, wanted = torch.tensor(rows).float(), torch.tensor(truth).float()
    mean = inputs.mean(0)
    hidden = nn.Linear(rows.shape[1], MEMBERS * HIDDEN)
    output = nn.Parameter(0.3 * torch.randn(MEMBERS, HIDDEN, len(CHANCES)))
    bias = nn.Parameter(torch.zeros(MEMBERS, len(CHANCES)))
    optimizer = torch.optim.AdamW([*hidden.parameters(), output, bias], weight_decay=DECAY, fused=True)
    for step, batch in enumerate(torch.multinomial(chances, STEPS * BATCH, True).view(STEPS, BATCH)):
        states = torch.tanh(hidden(inputs[batch] - mean)).view(BATCH, MEMBERS, HIDDEN)
        logits = torch.einsum("bmh,mho->bmo", states, output) + bias
        truths = wanted[batch, None].expand_as(logits)
        binary_cross_entropy_with_logits(logits, truths.nan_to_num(), (~truths.isnan()).float()).backward()
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / STEPS)
        optimizer.step()
        optimizer.zero_grad()
    return _arrays(
        hidden.weight.T, hidden.bias - hidden.weight @ mean, output.flatten(0, 1) / MEMBERS, bias.mean(0)
    )


def fit_share(rows: np.ndarray, shares: np.ndarray, sources: Sequence[str]) -> list[np.ndarray]:
    """A ridge regression's weights and bias. Each set is centred alone, since its graders may be lenient."""
    weights, names = _row_weights(sources, SHARE_WEIGHTS), np.array(sources)
    table = np.column_stack([rows, shares])
    mean = weights @ table
    for name in SHARE_WEIGHTS:
        table[names == name] -= table[names == name].mean(0)
    moments = table.T @ (table * weights[:, None])
    fitted = np.linalg.solve(moments[:-1, :-1] + RIDGE * np.eye(rows.shape[1]), moments[:-1, -1])
    return [fitted, np.array(mean[-1] - mean[:-1] @ fitted)]


def fit_validating_head(sound: np.ndarray, garbled: np.ndarray) -> list[np.ndarray]:
    """The weights and bias of a softmax over sound and garbled, on the encoder's vectors."""
    inputs = torch.tensor(np.concatenate([sound, garbled]))
    wanted = (torch.arange(len(inputs)) >= len(sound)).long()
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-4
    head = nn.Linear(inputs.shape[1], 2)
    optimizer = torch.optim.LBFGS(head.parameters(), max_iter=100, line_search_fn="strong_wolfe")
    scaled = (inputs - mean) / spread

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = cross_entropy(head(scaled), wanted) + 1e-3 * head.weight.square().sum()
        value.backward()
        return value.detach()

    optimizer.step(loss)
    weights = head.weight / spread
    return _arrays(weights.T, head.bias - weights @ mean)


def _row_weights(sources: Sequence[str], parts: dict[str, float]) -> np.ndarray:
    sizes = Counter(sources)
    return np.array([parts[name] / sizes[name] for name in sources])


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().numpy().copy() for tensor in tensors]

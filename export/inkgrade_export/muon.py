"""The Muon optimiser (Jordan et al. 2024), with steps of AdamW's size (Liu et al. 2025)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import torch

from inkgrade_export.hardware import fastest_type

_MOMENTUM = 0.95
_ROUNDS, _POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)
_ADAMW_SIZE = 0.2  # the root mean square of its updates


class Muon(torch.optim.Optimizer):
    """PyTorch's own always works in bfloat16, which makes training three times slower on a CPU without it."""

    def __init__(self, matrices: Iterable[torch.Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        # Matrices of one shape go together, since a GPU spends its time here on launching small products.
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            updates = _orthogonalised(torch.stack(list(map(self._direction, matrices))))
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=group["lr"] * _ADAMW_SIZE * max(shape) ** 0.5)

    def _direction(self, matrix: torch.Tensor) -> torch.Tensor:
        """With Nesterov's momentum."""
        assert matrix.grad is not None
        if not (state := self.state[matrix]):
            state["momentum_buffer"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """Brings every singular value near to one, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _POLYNOMIAL
    matrices = torch.nn.functional.normalize(matrices, dim=(1, 2))  # type: ignore[arg-type]
    matrices = matrices.to(fastest_type(matrices.device))
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        change = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        matrices = matrices.baddbmm(change, matrices, beta=linear)
    return matrices

"""Depthwise convolutions that train quickly on a CPU.

PyTorch's gradients for a stride of 2 or a 5 x 5 kernel take half of MobileNetV3's training time there.
Both can be written as forward convolutions, which are fast.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, grid: torch.Tensor, weight: torch.Tensor, stride: int) -> torch.Tensor:
        context.save_for_backward(grid, weight)
        context.stride = stride
        return functional.conv2d(grid, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        (grid, weight), stride, (gradient,) = context.saved_tensors, context.stride, gradients
        count, channels, height, width = grid.shape
        size = weight.shape[-1]
        spread = gradient
        if stride > 1:
            spread = torch.zeros_like(grid)
            spread[:, :, ::stride, ::stride] = gradient
        by_grid = functional.conv2d(spread, weight.flip(2, 3), padding=size // 2, groups=channels)
        if size == 3:
            by_weight = conv2d_weight(grid, weight.shape, gradient, stride, 1, groups=channels)
            return by_grid, by_weight, None
        planes = grid.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        kernels = gradient.reshape(count * channels, 1, *gradient.shape[2:])
        each = functional.conv2d(planes, kernels, None, 1, size // 2, stride, count * channels)
        return by_grid, each[..., :size, :size].reshape(count, *weight.shape).sum(0), None


class QuickDepthwise(nn.Module):
    """Takes over the weights of a depthwise convolution that has no bias and keeps its input's size."""

    def __init__(self, replaced: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self._stride = replaced.weight, replaced.stride[0]
        self._channels, self._padding = replaced.groups, replaced.kernel_size[0] // 2

    def forward(self, grid: torch.Tensor) -> torch.Tensor:
        if self.training and grid.is_cpu:
            return _Depthwise.apply(grid, self.weight.to(grid.dtype), self._stride)
        return functional.conv2d(grid, self.weight, None, self._stride, self._padding, groups=self._channels)

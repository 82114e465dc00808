"""Distorts whole batches on the training device."""

from __future__ import annotations

import torch
from torch.nn import functional


def distort(ink: torch.Tensor) -> torch.Tensor:
    """Slant, height, warp, sharpness, pen width and fading, different for each row. Ink is from 0 to 1."""
    rows, _, height, width = ink.shape

    def each(low: float, high: float) -> torch.Tensor:
        return torch.empty(rows, 1, 1, device=ink.device).uniform_(low, high)

    def field(channels: int, cell: int) -> torch.Tensor:
        coarse = torch.randn(rows, channels, height // cell + 1, width // cell + 1, device=ink.device)
        return functional.interpolate(coarse, (height, width), mode="bilinear", align_corners=True)

    y = torch.arange(height, device=ink.device).view(1, -1, 1) - (height - 1) / 2
    x = torch.arange(width, device=ink.device).view(1, 1, -1) - (width - 1) / 2
    shift = field(2, 10) * each(0, 1.0)[:, None] + field(2, 32) * each(0, 1.5)[:, None]
    across = (x + y * each(-0.25, 0.25) + shift[:, 0]) * 2 / width
    down = (y * each(0.88, 1.18) + each(-3, 3) + shift[:, 1]) * 2 / height
    ink = functional.grid_sample(ink, torch.stack([across, down], -1), align_corners=False)
    # Every resampling has blurred the row, most of all along it, and a real strip is resampled only once.
    crispness = each(-0.25, 1).clamp(min=0)[:, None]
    for axis, most in ((2, 0.6), (3, 2.0)):
        ink = ink + most * crispness * (ink - (ink.roll(1, axis) + ink.roll(-1, axis)) / 2)
        ink = ink.clamp(min=0)
    for axis in (2, 3):
        ink = torch.maximum(ink, ink.roll(1, axis) * each(-1.5, 1).clamp(min=0)[:, None])
    ink = (ink.clamp(max=1) + 1e-6) ** each(0.7, 1.5)[:, None] * each(0.75, 1.2)[:, None]
    # With parts of letters rubbed out, the network cannot lean on one detail that other hands leave out.
    ink = ink * ((field(1, 7) - each(-3.2, -1.0)[:, None]) * 5).clamp(0, 1)
    return (ink * (1 + field(1, 4) * each(0, 0.3)[:, None])).clamp(0, 1)

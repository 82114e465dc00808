"""The device that trains, and the type that is fastest on it."""

from __future__ import annotations

import os

import torch

from inkgrade.reading.workers import usable_cores


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def drawing_processes(device: torch.device) -> int:
    """How many make batches beside the training. On a CPU, training itself takes every core."""
    return min(15, usable_cores() - 1) if device.type == "cuda" and hasattr(os, "fork") else 0


def fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 is several times faster on a CPU that has it, and far slower on one that does not."""
    has_it = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_it else torch.float32


def bf16_where_fast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=fastest_type(device) == torch.bfloat16)

"""What every recognizer offers, and the default one: CNN + BiLSTM, read out by CTC."""

from __future__ import annotations

from typing import Any, ClassVar

import torch
from torch import nn

HEIGHT = 48
STRIDE = 4  # columns for each frame


class Network(nn.Module):
    """From ink [batch, 1, HEIGHT, width] to log-probabilities [batch, frames or tokens, classes]."""

    architecture: ClassVar[str]
    rules: ClassVar[dict[str, Any]] = {}  # where its RecognizerRules differ from the defaults

    def loss(self, image: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """Summed over the batch. `classes` holds every row's, end to end."""
        raise NotImplementedError


def _convolution(inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(*_convolution(channels, channels))

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return input + super().forward(input)


class LineNetwork(Network):
    architecture = "ctc"

    def __init__(
        self, classes: int, height: int = HEIGHT, units: int = 144, layers: int = 2, dropout: float = 0.1
    ) -> None:
        super().__init__()
        self.features = nn.Sequential(
            _convolution(1, 32, (2, 2)),
            _convolution(32, 64, (2, 2)),
            _Residual(64),
            _convolution(64, 96, (2, 1)),
            _Residual(96),
            _Residual(96),
            _convolution(96, 128, (2, 1)),
        )
        self.project = nn.Linear(128 * height // 16, 192)
        self.context = nn.LSTM(192, units, num_layers=layers, bidirectional=True, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(2 * units, classes)
        # A path around the LSTM gets CTC past its all-blank start, and keeps each peak over its letter.
        self.classify_shortcut = nn.Linear(192, classes)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        columns = self.features(image).flatten(1, 2).transpose(1, 2)
        frames = self.dropout(self.project(columns).relu())
        logits = self.classify(self.dropout(self.context(frames)[0])) + self.classify_shortcut(frames)
        return logits.float().log_softmax(-1)

    def loss(self, image: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return ctc_loss(self(image), classes, lengths)


def ctc_loss(log_probs: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """Summed over [batch, frames, classes]. A text too long for its frames counts for nothing."""
    frames = torch.full_like(lengths, log_probs.shape[1])
    return nn.functional.ctc_loss(log_probs.transpose(0, 1), classes, frames, lengths, 0, "sum", True)

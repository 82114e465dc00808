"""The answer-script recognizer of Pragada and Rao (2025): two CNNs, a quad LSTM and an attention decoder."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from inkgrade_export.recognizer import backbones
from inkgrade_export.recognizer.network import Network, ctc_loss

MOST_TOKENS = 96  # the decoder is unrolled, since TensorRT cannot build a loop that appends to a list
_DENSE = 128
_END = 0  # the alphabet's blank, which also opens the text
_IGNORED = -100
_NEAR_TOKENS = 4


class AttentionNetwork(Network):
    architecture = "attention"
    # Longer lines are split, which keeps a token for every eight columns: enough for small print.
    rules: ClassVar[dict[str, Any]] = {"decoding": "attention", "max_width": 8 * MOST_TOKENS}
    narrowing, units = 1, 256

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.resnet = backbones.resnet(self.narrowing)
        self.inception = backbones.inception(self.narrowing)
        self.context = QuadLSTM(2 * backbones.FEATURES // self.narrowing, self.units)
        self.decoder = _Decoder(4 * self.units, max(self.units, _DENSE), classes)
        self.classify_columns = nn.Linear(4 * self.units, classes)  # only for training

    def forward(self, image: Tensor) -> Tensor:
        """Greedy decoding: each step is given the step before's likeliest token."""
        cells = self._grid(image).flatten(1, 2)
        step = self.decoder.steps(cells)
        token, scores = torch.zeros_like(cells[:, 0, 0], dtype=torch.long), []
        for _ in range(MOST_TOKENS):
            scores.append(self.decoder.classify(step(self.decoder.embed(token))[0]))
            token = scores[-1].argmax(1)
        logits = torch.stack(scores, 1).float()
        # Steps past the end are never trained, and back ends would disagree on their near ties.
        ends = (logits.argmax(2, keepdim=True) == _END).float()
        is_end = (torch.arange(logits.shape[2], device=image.device) == _END).float()
        return (logits + 100 * (ends.cumsum(1) - ends).clamp(max=1) * is_end).log_softmax(-1)

    def loss(self, image: Tensor, classes: Tensor, lengths: Tensor) -> Tensor:
        """Each step is given the true token before it.

        Alone, the decoder spends thousands of steps finding where to look. So the columns also learn by CTC,
        and attention pays for straying from where an evenly spaced text would have its token.
        """
        texts = [nn.functional.pad(text, (0, 1), value=_END) for text in classes.split(lengths.tolist())]
        targets = pad_sequence(texts, padding_value=_IGNORED).to(image.device)
        before = nn.functional.pad(targets[:-1].clamp(min=_END), (0, 0, 1, 0), value=_END)
        grid = self._grid(image)
        step = self.decoder.steps(grid.flatten(1, 2))
        outputs, looks = map(torch.stack, zip(*map(step, self.decoder.embed(before)), strict=True))
        logits = self.decoder.classify(outputs).flatten(0, 1).float()
        reading = nn.functional.cross_entropy(
            logits, targets.flatten(), ignore_index=_IGNORED, reduction="sum"
        )
        columns = self.classify_columns(grid.sum(1)).float().log_softmax(-1)
        straying = _straying(looks.float().unflatten(2, grid.shape[1:3]).sum(2), image, lengths)
        return reading + ctc_loss(columns, classes, lengths) + straying[targets > _END].sum()

    def _grid(self, image: Tensor) -> Tensor:
        grid = torch.cat([self.resnet(image), self.inception(image)], 1)
        return self.context(grid.permute(0, 2, 3, 1))


def _straying(looks: Tensor, image: Tensor, lengths: Tensor) -> Tensor:
    """`looks` is [tokens, batch, columns]. It grows as attention leaves each token's share of the ink."""
    ink = nn.functional.adaptive_avg_pool1d(image.sum((1, 2)), looks.shape[2]) + 1e-3
    tokens_before = (ink.cumsum(1) - ink / 2) / ink.sum(1, keepdim=True) * lengths.to(ink.device)[:, None]
    distance = tokens_before - 0.5 - torch.arange(len(looks), device=ink.device)[:, None, None]
    return -((looks * (-((distance / _NEAR_TOKENS) ** 2)).exp()).sum(2) + 1e-3).log()


class NarrowAttentionNetwork(AttentionNetwork):
    """As deep, with about as many weights as the CTC network."""

    architecture = "attention-narrow"
    narrowing, units = 8, 64


class QuadLSTM(nn.Module):
    """Scans a [batch, rows, columns, features] grid forward, backward, top-down and bottom-up."""

    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.across = nn.LSTM(features, units, bidirectional=True, batch_first=True)
        self.down = nn.LSTM(features, units, bidirectional=True, batch_first=True)

    def forward(self, grid: Tensor) -> Tensor:
        def scan(lstm: nn.LSTM, lines: Tensor) -> Tensor:
            return lstm(lines.flatten(0, 1))[0].reshape(*lines.shape[:3], 2 * lstm.hidden_size)

        return torch.cat([scan(self.across, grid), scan(self.down, grid.transpose(1, 2)).transpose(1, 2)], 3)


class _Decoder(nn.Module):
    """An LSTM with Bahdanau's additive attention, ending in the paper's dense layer and then the alphabet."""

    def __init__(self, features: int, units: int, classes: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(classes, units // 2)
        self.key = nn.Linear(features, units // 2)
        self.query = nn.Linear(units, units // 2, bias=False)
        self.energy = nn.Linear(units // 2, 1, bias=False)
        self.cell = nn.LSTMCell(units // 2 + features, units)
        self.classify = nn.Sequential(
            nn.Linear(units + features, _DENSE), nn.ReLU(), nn.Linear(_DENSE, classes)
        )

    def steps(self, cells: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        """From each embedded token to what the next is classified from, and the attention. It keeps state."""
        keys = self.key(cells)
        state = (cells.new_zeros(cells.shape[0], self.cell.hidden_size),) * 2

        def step(token: Tensor) -> tuple[Tensor, Tensor]:
            nonlocal state
            energies = self.energy((keys + self.query(state[0])[:, None]).tanh())
            look = energies.transpose(1, 2).softmax(2)
            glimpse = (look @ cells).flatten(1)
            state = self.cell(torch.cat([token, glimpse], 1), state)
            return torch.cat([state[0], glimpse], 1), look.flatten(1)

        return step

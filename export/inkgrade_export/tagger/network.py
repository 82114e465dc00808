"""One network for every tagger: chosen inputs, one recurrent layer, and a softmax for each word."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from inkgrade_export.exporting.sentence_model import MASKED

FEATURE_WIDTH, PIECE_WIDTH = 48, 40
_DROPOUT = 0.3
# A word's spelling is ten vectors that all learn, so a lone one would take ten times the steps.
_ONE_HOT_GAIN = 10

Batch = Mapping[str, Tensor]


@dataclass(frozen=True)
class Sizes:
    """An input that the network does not take has the size 0."""

    layer: str
    units: int
    tags: int
    features: int = 0
    pieces: int = 0
    encoder_width: int = 0
    one_hot: bool = False


class TaggerNetwork(nn.Module):
    """Takes the coder's arrays. In place of token ids it takes `states`, from the encoder's frozen layers."""

    def __init__(self, sizes: Sizes, tuned_layers: Sequence[nn.Module] = ()) -> None:
        super().__init__()
        self.sizes = sizes
        self.tuned = nn.ModuleList(tuned_layers)
        width = sizes.encoder_width
        if sizes.features:
            # A lookup is the product of a one-hot vector and a matrix.
            self.features = nn.Embedding(sizes.features + 1, FEATURE_WIDTH)
            nn.init.normal_(self.features.weight, std=0.1 / _ONE_HOT_GAIN if sizes.one_hot else 0.1)
            width += FEATURE_WIDTH
        if sizes.pieces:
            # Frozen, so that the pieces which training never meets stay comparable with those that it does.
            self.pieces = nn.Embedding(sizes.pieces, PIECE_WIDTH).requires_grad_(False)
            width += 2 * PIECE_WIDTH
        kind = nn.LSTM if sizes.layer.endswith("lstm") else nn.GRU
        directions = 2 if sizes.layer.startswith("bi") else 1
        self.directions = nn.ModuleList(kind(width, sizes.units, batch_first=True) for _ in range(directions))
        self.dropout = nn.Dropout(_DROPOUT)
        self.classify = nn.Linear(directions * sizes.units, sizes.tags)

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities, [rows, words, tags]."""
        words = self.dropout(self._words(batch)) * batch["mask"][..., None].float()
        outputs = [self.directions[0](words)[0]]
        if len(self.directions) == 2:
            # Each sentence is reversed within its own length, so that padding never comes before a word.
            order = _reversing(batch["mask"])
            outputs.append(_reordered(self.directions[1](_reordered(words, order))[0], order))
        return self.classify(self.dropout(torch.cat(outputs, -1))).float().log_softmax(-1)

    def _words(self, batch: Batch) -> Tensor:
        parts = []
        if self.sizes.features:
            gain = _ONE_HOT_GAIN if self.sizes.one_hot else 1
            parts.append(gain * self.features(batch["features"]).sum(2))
        if self.sizes.pieces:
            parts.append(self.pieces(batch["pieces"]).flatten(2))
        if self.sizes.encoder_width:
            states = through(self.tuned, batch["states"].float(), batch["attention_mask"])
            parts.append((batch["pooling"] @ states).float())
        return torch.cat(parts, -1)


def through(layers: nn.ModuleList, states: Tensor, attention_mask: Tensor) -> Tensor:
    hidden = (1 - attention_mask[:, None, None].to(states.dtype)) * MASKED
    for layer in layers:
        output = layer(states, hidden)
        states = output[0] if isinstance(output, tuple) else output  # a tuple before transformers 5
    return states


def _reversing(mask: Tensor) -> Tensor:
    places, lengths = torch.arange(mask.shape[1], device=mask.device)[None], mask.sum(1, keepdim=True)
    return torch.where(places < lengths, lengths - 1 - places, places)


def _reordered(values: Tensor, order: Tensor) -> Tensor:
    return values.gather(1, order[..., None].expand_as(values))

"""A pretrained BERT, split into the layers that stay as they are and those that are tuned."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from inkgrade.cli.options import progress
from inkgrade.errors import UsageError
from inkgrade.marking.tokens import batches_by_length, padded
from inkgrade_export.encoder.batches import save
from inkgrade_export.exporting.sentence_model import find_folder, load_sentence_model
from inkgrade_export.hardware import bf16_where_fast, training_device
from inkgrade_export.tagger.network import through

_ROWS, _TOKENS = 256, 2048


class FrozenEncoder(nn.Module):
    """The embeddings and the lower layers. `top` holds the layers above them, which are not its own."""

    def __init__(self, source: str, depth: int | None = None, tune: int = 0, attention: str = "sdpa") -> None:
        super().__init__()
        model, self.tokenizer = load_sentence_model(find_folder(source), attention)
        body = model.body
        if body.config.model_type not in ("bert", "roberta", "xlm-roberta"):
            raise UsageError(f"{source} is a {body.config.model_type}; a tagger takes BERT or (XLM-)RoBERTa")
        layers = list(body.encoder.layer)
        depth = depth or len(layers)
        if not tune <= depth <= len(layers):
            raise UsageError(
                f"{source} has {len(layers)} layers: --tune <= --depth <= {len(layers)} must hold"
            )
        self.source, self.width = source, body.config.hidden_size
        # RoBERTa counts positions from 2.
        self.max_tokens = min(512, body.config.max_position_embeddings - 2)
        self.embeddings = body.embeddings
        self.layers = nn.ModuleList(layers[: depth - tune])
        self.top = layers[depth - tune : depth]
        self.eval()

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.embeddings(input_ids=input_ids, token_type_ids=torch.zeros_like(input_ids))
        return through(self.layers, states, attention_mask)

    @torch.no_grad()
    def states(self, rows: Sequence[list[int]], cache: Path) -> list[Tensor]:
        """They never change, so they are worked out once and kept in the folder `cache`."""
        key = json.dumps([self.source, len(self.layers), rows]).encode()
        path = cache / f"states-{hashlib.sha256(key).hexdigest()[:16]}.pt"
        if not path.exists():
            device = training_device()
            found: dict[int, Tensor] = {}
            self.to(device)
            with bf16_where_fast(device):
                for batch in progress(list(batches_by_length(rows, _ROWS, _TOKENS)), unit="batch"):
                    feeds = padded([rows[index] for index in batch], 0).values()
                    states = self(*(torch.from_numpy(array).to(device) for array in feeds)).half().cpu()
                    found |= {at: row[: len(rows[at])] for at, row in zip(batch, states, strict=True)}
            save(torch.cat([found[index] for index in range(len(rows))]), path)
        return list(torch.load(path, weights_only=True).split([len(row) for row in rows]))

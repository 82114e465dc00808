"""A tagger in PyTorch, whole, and its checkpoint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from inkgrade.engine.runner import Arrays
from inkgrade.tagging.coding import Coder, Vocabulary, Words
from inkgrade.tagging.formats import Tagged
from inkgrade_export.checkpoints import Notes, load_checkpoint, save_checkpoint
from inkgrade_export.hardware import bf16_where_fast, training_device
from inkgrade_export.tagger.network import Sizes, TaggerNetwork
from inkgrade_export.tagger.pretrained import FrozenEncoder


class TaggerModel(nn.Module):
    """Takes the coder's arrays in their order, as the exported graph does."""

    def __init__(self, coder: Coder, network: TaggerNetwork, encoder: FrozenEncoder | None) -> None:
        super().__init__()
        self.coder, self.network, self.encoder = coder, network, encoder
        self._names = list(coder.feeds([["a"]]))
        self.eval()

    def forward(self, *arrays: Tensor) -> Tensor:
        batch = dict(zip(self._names, arrays, strict=True))
        if self.encoder:
            batch["states"] = self.encoder(batch["input_ids"], batch["attention_mask"])
        return self.network(batch)

    @torch.no_grad()
    def predict(self, sentences: Sequence[Words]) -> list[np.ndarray]:
        device = training_device()
        self.to(device)

        def run(feeds: Arrays) -> np.ndarray:
            return self(*(torch.from_numpy(array).to(device) for array in feeds.values())).cpu().numpy()

        with bf16_where_fast(device):
            return self.coder.predict(sentences, run)

    def tag(self, sentences: Sequence[Words]) -> list[Tagged]:
        found = zip(sentences, self.predict(sentences), strict=True)
        return [Tagged(tuple(words), self.coder.best_tags(log_probs)) for words, log_probs in found]


def save_tagger(path: Path, model: TaggerModel, language: str, card: Notes) -> None:
    """The frozen layers are named, not stored: they would be most of the file."""
    settings: dict[str, Any] = {
        "language": language,
        "sizes": asdict(model.network.sizes),
        "vocabulary": asdict(model.coder.vocabulary),
    }
    if model.encoder:
        source, tune = model.encoder.source, len(model.network.tuned)
        source = str(Path(source).resolve()) if Path(source).is_dir() else source
        settings["encoder"] = {"source": source, "depth": len(model.encoder.layers) + tune, "tune": tune}
    save_checkpoint(path, model.network, settings, card)


def load_tagger(path: Path, attention: str = "sdpa") -> tuple[TaggerModel, str, Notes]:
    """The model, its language and its card."""
    built = []

    def build(settings: Notes, _: Notes) -> TaggerNetwork:
        sizes, coder = Sizes(**settings["sizes"]), Coder(Vocabulary(**settings["vocabulary"]))
        encoder = FrozenEncoder(**settings["encoder"], attention=attention) if sizes.encoder_width else None
        built.append(TaggerModel(coder, TaggerNetwork(sizes, encoder.top if encoder else ()), encoder))
        return built[0].network

    _, settings, card = load_checkpoint(path, "tagger", build)
    return built[0], settings["language"], card

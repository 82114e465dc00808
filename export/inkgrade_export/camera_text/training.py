"""Trains the camera-text model. It sees synthetic lines only, so it needs fonts and no data set."""

from __future__ import annotations

from pathlib import Path

import torch

from inkgrade.errors import UsageError
from inkgrade_export.camera_text.batches import Batches, Lines
from inkgrade_export.camera_text.network import HEIGHT, build_network, load_camera_text
from inkgrade_export.camera_text.texts import ALPHABET
from inkgrade_export.camera_text.typefaces import Typefaces
from inkgrade_export.checkpoints import save_checkpoint
from inkgrade_export.recognizer.loop import batch_columns
from inkgrade_export.recognizer.network import LineNetwork
from inkgrade_export.trainer import Trainer, state_file

_RATE = 2.5e-3
_SETTINGS = {"alphabet": ALPHABET, "height": HEIGHT, "width_step": 16}
_TRAINED_ON = [
    "Synthetic overlays, signs and codes drawn from fonts, over random shapes and scikit-image's sample "
    "photographs. English words are from wordfreq, and the Chinese place words are model-written."
]


def train_camera_text(
    out: Path, *, seed: int, steps: int, typefaces: Typefaces, start: Path | None = None
) -> Path:
    """Returns the checkpoint. `out` keeps the optimiser's state, for resuming."""
    torch.manual_seed(seed)
    network = build_network(len(ALPHABET))
    if start:
        network, settings, _ = load_camera_text(start)
        if tuple(settings["alphabet"]) != ALPHABET:
            raise UsageError(f"{start} was trained for other characters. Train without --start.")
    # A run may go on for more steps. Any other change makes a new run.
    state = state_file(out, seed, ALPHABET, typefaces.names(), start and str(start.resolve()))
    trainer = Trainer(network, state, _loss, seed=seed, steps=steps, rate=_RATE)
    checkpoint = out / "camera-text.safetensors"

    def save() -> None:
        card = {"steps": trainer.step, "seed": seed, "trained_on": _TRAINED_ON}
        save_checkpoint(checkpoint, trainer.network, _SETTINGS, card)

    for _ in trainer.run_on(Batches(Lines(typefaces), seed, batch_columns()), steps):
        save()
    save()  # A finished run has no step left, and another run may have written the checkpoint since.
    return checkpoint


def _loss(
    network: LineNetwork, images: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    return network.loss(images / 255, classes, lengths) / max(1, int(lengths.sum()))

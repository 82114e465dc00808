"""The same network trained on synthetic eyes. It knows nobody, so it may ship, and be built and timed."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from inkgrade.iris.eye import find_eye
from inkgrade.iris.features import MODEL
from inkgrade.iris.synthetic import synthetic_eye
from inkgrade_export.checkpoints import load_checkpoint, save_checkpoint
from inkgrade_export.exporting.writing import Draft
from inkgrade_export.iris.exporting import export_network
from inkgrade_export.iris.network import IrisNetwork
from inkgrade_export.iris.training import train_network

_SHOTS = 4


def train_stand_in(out: Path, people: int, seed: int, steps: int | None) -> Path:
    strips = [
        np.stack([find_eye(synthetic_eye(person, shot)).strip for shot in range(_SHOTS)])
        for person in range(people)
    ]
    card = {"trained_on": f"Synthetic eyes of {people} imaginary people. For building and timing only."}
    checkpoint = out / "iris.safetensors"
    save_checkpoint(checkpoint, train_network(strips, out, seed=seed, steps=steps), {"classes": people}, card)
    return checkpoint


def export_stand_in(checkpoint: Path) -> dict[str, Draft]:
    loaded = load_checkpoint(checkpoint, MODEL, lambda settings, _: IrisNetwork(settings["classes"]))
    return {MODEL: export_network(*loaded)}

"""Trains the recognizer on synthetic lines and the public data sets."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from tqdm import tqdm

from inkgrade.atomic import replace_file
from inkgrade.errors import UsageError
from inkgrade.reading.rules import RecognizerRules
from inkgrade_export.recognizer.architectures import build_network
from inkgrade_export.recognizer.calibrating import fit_curve, outcomes
from inkgrade_export.recognizer.checkpoint import (
    LANGUAGE_MODEL,
    load_recognizer,
    save_recognizer,
    settings_of,
)
from inkgrade_export.recognizer.language_model import build_language_model
from inkgrade_export.recognizer.loop import Loop
from inkgrade_export.recognizer.materials import Materials
from inkgrade_export.recognizer.measuring import character_error
from inkgrade_export.recognizer.mixture import mixture
from inkgrade_export.recognizer.network import LineNetwork, Network
from inkgrade_export.recognizer.pieces import cut_real_ink
from inkgrade_export.trainer import state_file

RATE = 1.5e-3
# Real ink is cut up once the network can read it, and again as it reads better.
_CUT_AT = (1500, 6000)
_MEASURE_EVERY = 1000
_TRAINED_ON = [
    "Synthetic lines drawn from fonts, with text from Wikipedia, NTREX, UD Telugu-MTG, Pratham Books, "
    "Tesseract langdata, Short Answer Feedback, SciEntsBank, SemRel2024 and wordfreq",
    "IIIT-HW-Telugu (CVIT, IIIT Hyderabad), writers 4 and 10",
    "Exam scripts by Dinesh K P (doi:10.17632/sf3kvjwknt.1), with model-labelled transcriptions",
    "Joseph Hooker correspondence (Kew)",
    "Pen-drawn Kannada syllables from Chars74K (de Campos, Babu and Varma 2009)",
    "MNIST",
]


def train_recognizer(
    data: Path,
    out: Path,
    *,
    seed: int,
    steps: int,
    fonts: Sequence[Path],
    start: Path | None = None,
    architecture: str | None = None,
) -> Path:
    """Returns the checkpoint. `out` keeps the materials and the optimiser's state, for resuming."""
    torch.manual_seed(seed)
    if start:
        network, _, earlier = load_recognizer(start)
    else:
        network, earlier = build_network(architecture or LineNetwork.architecture), {}
    if architecture not in (None, network.architecture):
        raise UsageError(f"{start} is of the {network.architecture} architecture, not {architecture}")
    materials = gathered_materials(data, fonts, out / "materials.npz")
    if not (out / LANGUAGE_MODEL).exists():
        replace_file(out / LANGUAGE_MODEL, build_language_model(materials))
    state = state_file(out, seed, start and start.resolve(), network.architecture)
    loop = Loop(network, state, seed=seed, steps=steps, rate=RATE, going_on=bool(start))
    checkpoint = out / "recognizer.safetensors"
    # `start` may be that very file, and then a resumed run finds its own steps on the card.
    before = earlier.get("steps_before" if earlier.get("run") == state.stem else "steps", 0)
    origin = {"steps_before": before, "run": state.stem, "seed": seed, "trained_on": _TRAINED_ON}
    for end in (*(step for step in _CUT_AT if step < steps), steps):
        if loop.step >= end:
            continue
        reader, can_read = loop.network, start or loop.step >= _CUT_AT[0]
        # Cutting needs CTC's alignment.
        pieces = cut_real_ink(reader, materials.real) if can_read and isinstance(reader, LineNetwork) else {}
        for step in loop.run(mixture(materials, pieces), end):
            save_recognizer(checkpoint, loop.network, {"steps": before + step, **origin})
            if step % _MEASURE_EVERY == 0 or step == steps:
                tqdm.write(f"step {step}: {_dev_errors(loop.network, materials)}", file=sys.stderr)
    _calibrate(checkpoint, materials)
    return checkpoint


def _calibrate(checkpoint: Path, materials: Materials) -> None:
    network, _, card = load_recognizer(checkpoint)
    settings = settings_of(network)
    lines = [line for name, samples in materials.real.items() if name.endswith("dev") for line in samples]
    language_model = checkpoint.with_name(LANGUAGE_MODEL).read_bytes()
    curve = fit_curve(outcomes(network, RecognizerRules.from_settings(settings), language_model, lines))
    save_recognizer(checkpoint, network, card, {**settings, "confidence_curve": curve})


def gathered_materials(data: Path, fonts: Sequence[Path], path: Path) -> Materials:
    try:
        if not path.exists():
            Materials.gather(data, fonts).save(path)
        return Materials.load(path)
    except OSError as error:
        raise UsageError(
            f"Cannot gather the public data sets: {error}. "
            "For your own images and labels, use `inkgrade train fine-tune`."
        ) from error


def _dev_errors(network: Network, materials: Materials) -> str:
    sets = {name: samples for name, samples in materials.real.items() if name.endswith("dev") and samples}
    return ", ".join(f"{name} {character_error(network, samples):.1%}" for name, samples in sets.items())

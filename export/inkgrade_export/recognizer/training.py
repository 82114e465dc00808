"""Trains the recognizer from a seed, and resumes where it stopped."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader

from inkgrade.errors import UsageError
from inkgrade.reading.rules import RecognizerRules
from inkgrade_export.recognizer.alphabet import ALPHABET, to_classes
from inkgrade_export.recognizer.batches import Batch, Batches
from inkgrade_export.recognizer.checkpoint import LANGUAGE_MODEL, load_recognizer, save_recognizer
from inkgrade_export.recognizer.distortion import distort
from inkgrade_export.recognizer.language_model import build_language_model
from inkgrade_export.recognizer.materials import Materials, Sample
from inkgrade_export.recognizer.network import HEIGHT, LineNetwork
from inkgrade_export.recognizer.pieces import cut

_RATE = 2e-3
_SAVE_EVERY = 100
_CPU_HAS_BF16 = torch.cpu._is_avx512_bf16_supported()
_RULES = RecognizerRules(ALPHABET, HEIGHT, max_width=1 << 16)
_TRAINED_ON = [
    "Synthetic lines drawn from fonts, with text from Wikipedia, NTREX, UD Telugu-MTG, Pratham Books, "
    "Tesseract langdata, Short Answer Feedback, SciEntsBank and SemRel2024",
    "IIIT-HW-Telugu (CVIT, IIIT Hyderabad), writers 4 and 10",
    "Exam scripts by Dinesh K P (doi:10.17632/sf3kvjwknt.1), with model-labelled transcriptions",
    "Joseph Hooker correspondence (Kew)",
    "MNIST",
]


def train_recognizer(
    data: Path, out: Path, *, seed: int, steps: int, fonts: Sequence[Path], start: Path | None = None
) -> Path:
    """Returns the checkpoint. `out` keeps the materials and the optimiser's state, for resuming."""
    cv2.setNumThreads(0)
    torch.manual_seed(seed)
    materials = _materials(data, fonts, out / "materials.npz")
    if not (out / LANGUAGE_MODEL).exists():
        (out / LANGUAGE_MODEL).write_bytes(build_language_model(materials))
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = (load_recognizer(start)[0] if start else LineNetwork(len(ALPHABET))).to(device)
    network.features.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.05, fused=True)
    state_path, checkpoint, step = out / "state.pt", out / "recognizer.safetensors", 0
    if state_path.exists():
        state = torch.load(state_path, device, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        step = state["step"]
    # Alignments are of use once the network can read, and are made again once when it reads better.
    for end in (steps // 4, steps // 2, steps):
        if step >= end:
            continue
        pieces = _pieces(network, materials) if start or step >= steps // 4 else {}
        batches = Batches(materials, pieces, seed, rows=32 if device.type == "cuda" else 3)
        workers = max(1, min(16, os.cpu_count() or 1) - 1)
        began, first = time.monotonic(), step
        for batch in DataLoader(batches, None, sampler=range(step, end), num_workers=workers):
            torch.manual_seed(seed * 1_000_003 + step)
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 60, 1, 2 * (1 - step / steps))
            loss = _learn(network, optimiser, batch, device)
            step += 1
            if step % _SAVE_EVERY == 0 or step == end:
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step}
                torch.save(state, state_path.with_suffix(".partial"))
                state_path.with_suffix(".partial").replace(state_path)
                save_recognizer(checkpoint, network, {"steps": step, "seed": seed, "trained_on": _TRAINED_ON})
                pace = (step - first) / (time.monotonic() - began)
                print(f"step {step} of {steps}: loss {loss.item():.3f}, {pace:.1f} a second", file=sys.stderr)
        for name, samples in materials.real.items():
            if name.endswith("dev") and samples:
                print(f"{name}: median loss {_held_out_loss(network, samples):.3f}", file=sys.stderr)
    return checkpoint


def _materials(data: Path, fonts: Sequence[Path], path: Path) -> Materials:
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            Materials.gather(data, fonts).save(path)
        return Materials.load(path)
    except OSError as error:
        raise UsageError(f"Cannot gather the training data: {error}") from error


def _learn(
    network: LineNetwork, optimiser: torch.optim.Optimizer, batch: Batch, device: torch.device
) -> torch.Tensor:
    images, classes, lengths = batch
    inputs = distort(images.to(device) / 255)
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda" or _CPU_HAS_BF16):
        log_probs = network.train()(inputs)
    loss = _ctc(log_probs, classes, lengths) / lengths.sum().clamp(min=1).item()
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    optimiser.step()
    return loss


def _ctc(log_probs: torch.Tensor, classes: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    frames = torch.full_like(lengths, log_probs.shape[1])
    targets = classes.to(log_probs.device)
    return functional.ctc_loss(log_probs.transpose(0, 1), targets, frames, lengths, 0, "sum", True)


@torch.no_grad()
def _read(network: LineNetwork, ink: np.ndarray) -> torch.Tensor:
    image = torch.from_numpy(_RULES.to_input([ink], _RULES.padded_width(ink.shape[1])))
    return network.eval()(image.to(network.classify.weight.device)).cpu()


def _loss(log_probs: torch.Tensor, text: str) -> float:
    """The loss for each token of one sample."""
    label = torch.tensor(to_classes(text), dtype=torch.long)
    return float(_ctc(log_probs, label, torch.tensor([len(label)]))) / max(1, len(label))


def _held_out_loss(network: LineNetwork, samples: list[Sample]) -> float:
    return float(np.median([_loss(_read(network, ink), text) for ink, text in samples]))


def _pieces(network: LineNetwork, materials: Materials) -> dict[str, list[Sample]]:
    pieces: dict[str, list[Sample]] = {"telugu_pieces": [], "exam_pieces": []}
    for name in ("telugu", "exam"):
        for ink, text in materials.real[name]:
            log_probs = _read(network, ink)
            # A sample that is read badly is aligned badly, and its pieces would get the wrong labels.
            if _loss(log_probs, text) < 1:
                pieces[f"{name}_pieces"] += cut((ink, text), log_probs[0].numpy(), into_words=name == "exam")
    return pieces

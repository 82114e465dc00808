"""Exports a line recognizer: one of Inkgrade's checkpoints, or the user's own network."""

from __future__ import annotations

import importlib
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_model
from torch import Tensor, nn

from inkgrade.bundle import ShapeRange
from inkgrade.errors import BundleError, UsageError
from inkgrade.reading.rules import RecognizerRules
from inkgrade_export.exporting.compact import store_as_fp16
from inkgrade_export.exporting.cpu_form import add_int8
from inkgrade_export.exporting.graph import trace
from inkgrade_export.exporting.parity import Parity, run_module
from inkgrade_export.exporting.recovering import VECTORS, vectors_file
from inkgrade_export.exporting.writing import Draft, File, samples_file
from inkgrade_export.recognizer.checkpoint import LANGUAGE_MODEL, load_recognizer
from inkgrade_export.recognizer.network import LineNetwork

MAX_BATCH = 16
USUAL_WIDTH = 512
SAMPLE_LINES = ("Plants make food from water.", "The earth turns in 24 hours", "It does not dissolve")
# Differences between probabilities: a log-probability of -30 against -31 is no disagreement.
TRACE_TOLERANCE = 2e-3
FP16_TOLERANCE = 0.05


class _LogProbs(nn.Module):
    """Lets a network give logits or log-probabilities, since a second log-softmax changes nothing."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image).log_softmax(-1)


def export_checkpoint(path: Path) -> Draft:
    if not path.exists():
        raise UsageError(f"{path}: no such checkpoint")
    network, settings, card = load_recognizer(path)
    draft = export_recognizer(network, settings, card)
    files = dict(draft.files)
    if isinstance(network, LineNetwork):
        files[VECTORS] = vectors_file(network)
    if (language_model := path.with_name(LANGUAGE_MODEL)).exists():
        files["language_model"] = File(".bin", language_model.read_bytes())
    return replace(draft, files=files)


def export_own_recognizer(factory: str, weights: Path, rules: Path) -> Draft:
    """`factory` is `module:name`. It is imported and called, so it must be code that the user trusts."""
    settings = _read_rules(rules)
    return export_recognizer(load_own_network(factory, weights), settings, {"source": factory})


def load_own_network(factory: str, weights: Path | None) -> nn.Module:
    network = _build(factory)
    try:
        if weights is not None:
            load_model(network, str(weights))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UsageError(f"{weights} does not hold safetensors weights for {factory}: {error}") from error
    return network


def export_recognizer(
    network: nn.Module,
    settings: Mapping[str, Any],
    card: Mapping[str, Any],
    strips: Sequence[np.ndarray] = (),
) -> Draft:
    """`network` takes [batch, channels, height, width] and gives [batch, frames, classes].

    `strips` calibrate its int8 form in place of the sample scripts.
    """
    rules = RecognizerRules.from_settings(settings)
    module = _LogProbs(network).float().eval()
    usual = rules.padded_width(USUAL_WIDTH)
    samples = _lines(rules, len(SAMPLE_LINES), usual)
    _check_classes(module, samples, rules)
    cases = [samples, _lines(rules, MAX_BATCH, rules.min_width), _lines(rules, 1, rules.max_width)]
    distance_of = _distance if rules.decoding == "ctc" else _distance_until_parting
    parity = Parity("recognizer", module, cases, distance_of)
    axes = {"image": {0: "batch", 3: "width"}, "log_probs": {0: "batch", 1: "frames"}}
    if rules.min_width == rules.max_width:
        del axes["image"][3]  # Some operators export only at a known size.
    graph = trace("recognizer", module, samples, "log_probs", axes)
    parity.check(graph, TRACE_TOLERANCE)
    store_as_fp16(graph)
    distance = parity.check(graph, FP16_TOLERANCE, "Its weights lose too much when stored as fp16.")

    plane = (rules.channels, rules.height)
    shapes = ShapeRange(
        (1, *plane, rules.min_width), (MAX_BATCH // 2, *plane, usual), (MAX_BATCH, *plane, rules.max_width)
    )
    draft = Draft(
        files={"graph": File(".onnx", graph.SerializeToString()), "samples": samples_file(samples)},
        inputs={"image": shapes},
        # The defaults are written out, so that a later release's cannot change this bundle.
        settings={**settings, **asdict(rules)},
        card={**card, "distance_from_pytorch": round(distance, 5)},
    )
    return add_int8(draft, samples, strips)


def _lines(rules: RecognizerRules, count: int, width: int) -> dict[str, np.ndarray]:
    """Drawn text, since noise would not drive the network as far as pen strokes do."""
    font, thickness = cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, max(1, rules.height // 24)
    strips = []
    for row in range(count):
        strip = np.zeros((rules.height, width), np.uint8)
        text = " ".join([SAMPLE_LINES[row % len(SAMPLE_LINES)]] * (1 + width // (8 * rules.height)))
        origin = (row, rules.height * 2 // 3)
        cv2.putText(strip, text, origin, font, rules.height / 48, (255,), thickness, cv2.LINE_AA)
        strips.append(strip)
    return {"image": rules.to_input(strips, width)}


def _distance(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(np.exp(actual) - np.exp(expected)).max())


def _distance_until_parting(actual: np.ndarray, expected: np.ndarray) -> float:
    """An attention decoder reads its own choices, so after a near tie the two may rightly go apart."""
    parts = actual.argmax(-1) != expected.argmax(-1)
    together = parts.cumsum(1) - parts == 0
    return _distance(actual[together], expected[together])


def _check_classes(module: nn.Module, samples: dict[str, np.ndarray], rules: RecognizerRules) -> None:
    # Two batch sizes, since a network that puts its frames first could match one by chance.
    for image in (samples["image"], samples["image"][:1]):
        shape = run_module("recognizer", module, {"image": image}).shape
        if len(shape) != 3 or (shape[0], shape[2]) != (len(image), len(rules.alphabet)):
            raise UsageError(
                f"The recognizer gives shape {shape}, not [batch, frames, classes] "
                f"with a batch of {len(image)} and the alphabet's {len(rules.alphabet)} classes"
            )


def _read_rules(path: Path) -> dict[str, Any]:
    try:
        settings = dict(json.loads(path.read_bytes()))
        RecognizerRules.from_settings(settings)
    except (OSError, ValueError, TypeError, BundleError) as error:
        raise UsageError(f"{path} must hold the alphabet and input rules as JSON: {error}") from error
    # A misspelt rule would fall back to its default, and the network would read badly without a word.
    if unknown := settings.keys() - {field.name for field in fields(RecognizerRules)}:
        raise UsageError(f"{path} has unknown rules: {', '.join(sorted(map(str, unknown)))}")
    return settings


def _build(factory: str) -> nn.Module:
    module_name, _, name = factory.partition(":")
    if not module_name or not name:
        raise UsageError(f"{factory!r} must have the form module:factory")
    here = str(Path.cwd())
    sys.path.insert(0, here)  # An installed command does not import from the working folder.
    try:
        network = getattr(importlib.import_module(module_name), name)()
    except Exception as error:  # The user's own code.
        raise UsageError(f"{factory} does not give a network: {error!r}") from error
    finally:
        sys.path.remove(here)
    if not isinstance(network, nn.Module):
        raise UsageError(f"{factory} must return a torch.nn.Module, not {type(network).__name__}")
    return network

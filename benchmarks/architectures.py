"""Trains each architecture on the same lines for the same CPU time, then measures its exported bundle."""

from __future__ import annotations

import os
import time
from pathlib import Path

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the budget is CPU time

import torch
from options import data_parser

from inkgrade.reading.recognizer import Recognizer
from inkgrade_export.exporting.recognizer import export_checkpoint
from inkgrade_export.exporting.writing import write_bundle
from inkgrade_export.recognizer.architectures import build_network
from inkgrade_export.recognizer.checkpoint import load_recognizer, save_recognizer
from inkgrade_export.recognizer.loop import Loop
from inkgrade_export.recognizer.materials import Materials
from inkgrade_export.recognizer.measuring import errors_of
from inkgrade_export.recognizer.mixture import mixture
from inkgrade_export.recognizer.training import RATE, gathered_materials

STAGES = 8


def train(architecture: str, materials: Materials, checkpoint: Path, seconds: float, seed: int) -> None:
    """The schedule counts steps, so their number is estimated again at each stage from the time used."""
    torch.manual_seed(seed)
    network, sources = build_network(architecture), mixture(materials, {})
    state = checkpoint.with_name("state.pt")
    state.unlink(missing_ok=True)
    began, until, steps = time.process_time(), 12, 10**6
    for stages_left in range(STAGES, -1, -1):
        loop = Loop(network, state, seed=seed, steps=steps, rate=RATE)
        list(loop.run(sources, until))
        used = time.process_time() - began
        if not stages_left or used >= seconds:
            break
        steps = max(loop.step + stages_left, round(loop.step * seconds / used))
        until = loop.step + (steps - loop.step) // stages_left
    save_recognizer(checkpoint, loop.network, {"steps": loop.step, "cpu_seconds": used})


def measure(checkpoint: Path, materials: Materials) -> list[str]:
    network, _, card = load_recognizer(checkpoint)
    weights = sum(parameter.numel() for parameter in network.parameters())
    cells = [f"{weights / 1e6:.1f}M", f"{card['cpu_seconds']:.0f}", str(card["steps"])]
    bundle = write_bundle(checkpoint.with_name("bundle"), {"recognizer": export_checkpoint(checkpoint)})
    recognizer = Recognizer(bundle.model("recognizer"), "cpu")
    with recognizer.runner:
        for samples in (materials.real["telugu_dev"], materials.real["exam_dev"]):
            began = time.process_time()
            error = errors_of(recognizer, samples).character
            cells += [f"{error:.1%}", f"{1000 * (time.process_time() - began) / len(samples):.1f}"]
    return cells


def main() -> None:
    parser = data_parser(__doc__, models=False)
    parser.add_argument("--fonts", type=Path, nargs="+", default=[], help="folders of fonts")
    parser.add_argument("--out", required=True, type=Path, help="a network found here is only measured")
    parser.add_argument("--minutes", type=float, default=5, help="CPU time for each network; default: 5")
    parser.add_argument("--architectures", nargs="+", default=["ctc", "attention-narrow"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    materials = gathered_materials(args.data, args.fonts, args.out / "materials.npz")
    header = ["Architecture", "Weights", "CPU seconds", "Steps"]
    header += ["Telugu words: error", "ms a word", "Exam lines: error", "ms a line"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for architecture in args.architectures:
        checkpoint = args.out / f"{architecture}-{args.minutes:g}-{args.seed}" / "recognizer.safetensors"
        if not checkpoint.exists():
            train(architecture, materials, checkpoint, 60 * args.minutes, args.seed)
        print(f"| {' | '.join([architecture, *measure(checkpoint, materials)])} |", flush=True)


if __name__ == "__main__":
    main()

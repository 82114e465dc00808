"""One run of fine-tuning, from a folder of images to a whole bundle."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from inkgrade.bundle import MANIFEST, Bundle, Model
from inkgrade.errors import UsageError
from inkgrade.reading.recognizer import Recognizer
from inkgrade.tables import write_atomically
from inkgrade_export.exporting.recognizer import export_checkpoint
from inkgrade_export.exporting.recovering import recover_network
from inkgrade_export.exporting.updating import keep_language_model
from inkgrade_export.exporting.writing import Draft, write_bundle
from inkgrade_export.fine_tuning.examples import Example, Examples, load_examples
from inkgrade_export.fine_tuning.packing import FILLED, PackedBatches
from inkgrade_export.fine_tuning.rehearsal import load_rehearsal
from inkgrade_export.hardware import training_device
from inkgrade_export.recognizer.alphabet import ALPHABET
from inkgrade_export.recognizer.checkpoint import load_recognizer, save_recognizer
from inkgrade_export.recognizer.loop import Loop, batch_columns
from inkgrade_export.recognizer.measuring import Errors, errors_of
from inkgrade_export.recognizer.network import HEIGHT, Network

HELD_OUT = "Held-out images"
_REHEARSED = 0.25  # of each batch
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 30, 200, 20_000
_FEW_HELD_OUT = 30
_FORGETTING = 0.03  # a rise in character error that is worth a warning


@dataclass(frozen=True)
class Recipe:
    models: Path | None = None  # the bundle to start from
    start: Path | None = None  # a checkpoint to use in place of that bundle's recognizer
    steps: int | None = None
    rate: float | None = None
    seed: int = 0


@dataclass(frozen=True)
class Outcome:
    errors: dict[str, tuple[Errors, Errors]]  # before and after, for each set
    improved: bool  # otherwise the bundle has the earlier weights
    refused: int
    warnings: list[str]


def fine_tune(
    data: Path, out: Path, recipe: Recipe, *, val: Path | None = None, say: Callable[[str], None] = print
) -> Outcome:
    """Writes a bundle to `out`, and keeps the checkpoint and what resuming needs in `out/training`."""
    base, work = Bundle.open(recipe.models), out / "training"
    if out.resolve() == base.folder.resolve() or ((out / MANIFEST).exists() and not work.is_dir()):
        raise UsageError(f"{out} already holds a bundle, which would be lost. Give another --out.")
    examples = load_examples(data, val, say)
    network, earlier, origin = _starting_point(base.model("recognizer"), recipe.start)
    _claim(
        work, {"images or labels": examples.fingerprint(), "starting weights": origin, "seed": recipe.seed}
    )
    steps = recipe.steps or _default_steps(examples)
    rate = recipe.rate or float(np.interp(steps, (500, 5000), (3e-4, 1e-3)))
    held_out = f"{len(examples.held_out):,} held out ({examples.held_out_by})"
    say(f"{len(examples.training):,} images to train on, {held_out}")

    rehearsal, probes = load_rehearsal()
    sets = {HELD_OUT: examples.held_out, **{f"Synthetic {name}": probe for name, probe in probes.items()}}
    before = _measure(earlier, sets)
    say(f"Character error before: {before[HELD_OUT].character:.1%}")
    loop = Loop(network, work / "state.pt", seed=recipe.seed, steps=steps, rate=rate)
    doing = f"Resuming at step {loop.step:,} of" if loop.step else "Training for"
    say(f"{doing} {max(steps, loop.step):,} steps at a rate of {rate:.2g} on {training_device().type}")
    shares = [(examples.training, 1 - _REHEARSED), (rehearsal, _REHEARSED)]
    for _ in loop.run_on(PackedBatches(shares, recipe.seed, batch_columns()), steps):
        if not all(weights.isfinite().all() for weights in loop.network.parameters()):
            raise UsageError(f"Training diverged. Delete {work} and try a lower --rate.")

    card = {"started_from": earlier.card, "steps": loop.step, "rate": rate, "images": len(examples.training)}
    checkpoint = work / "recognizer.safetensors"
    save_recognizer(checkpoint, loop.network, card, earlier.settings)
    tuned = export_checkpoint(checkpoint)
    tuned = replace(tuned, files={**earlier.files, **tuned.files})  # with the language model
    after = _measure(tuned, sets)
    figures = {name: {"before": asdict(before[name]), "after": asdict(after[name])} for name in sets}
    tuned = replace(tuned, card={**tuned.card, "held_out": held_out, "errors": figures})
    improved = after[HELD_OUT].character <= before[HELD_OUT].character
    drafts = {name: Draft.copy_of(model) for name, model in base.models.items()}
    write_bundle(out, {**drafts, "recognizer": tuned if improved else earlier})

    warnings = []
    if len(examples.held_out) < _FEW_HELD_OUT:
        warnings.append(f"only {len(examples.held_out)} images were held out, so the figures are rough.")
    if improved:
        worse = [name for name in probes if _rise(before, after, f"Synthetic {name}") > _FORGETTING]
        warnings += [
            f"{name} in other hands may now be read worse. Add some {name} images." for name in worse
        ]
    else:
        warnings.append(
            "the held-out images were read worse, so the bundle keeps the earlier weights. Check the labels, "
            f"add images or try a lower --rate in another --out. The new weights are in {checkpoint}."
        )
    return Outcome({name: (before[name], after[name]) for name in sets}, improved, examples.refused, warnings)


def _rise(before: Mapping[str, Errors], after: Mapping[str, Errors], name: str) -> float:
    return after[name].character - before[name].character


def _starting_point(model: Model, checkpoint: Path | None) -> tuple[Network, Draft, str]:
    """The network, the same as a bundle's model, and a hash of its weights."""
    if checkpoint:
        network, draft = (
            load_recognizer(checkpoint)[0],
            keep_language_model(export_checkpoint(checkpoint), model),
        )
    else:
        network, draft = recover_network(model), Draft.copy_of(model)
    if (tuple(draft.settings["alphabet"]), draft.settings["height"]) != (ALPHABET, HEIGHT):
        raise UsageError(
            f"{checkpoint or model.folder} has another alphabet or height than this release trains"
        )
    return network, draft, hashlib.sha256(draft.files["graph"].content).hexdigest()


def _claim(work: Path, run: dict[str, Any]) -> None:
    """Records what a run starts from, and refuses to go on from the state of another."""
    record = work / "run.json"
    if not (work / "state.pt").exists():
        write_atomically(record, json.dumps(run, indent=1))
        return
    cure = f"Give another --out, or delete {work / 'state.pt'} to start again."
    try:
        earlier = dict(json.loads(record.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"Cannot resume, since {record} is missing or damaged. {cure}") from error
    if changed := [name for name in run if earlier.get(name) != run[name]]:
        raise UsageError(
            f"Cannot resume the run in {work.parent}: its {' and '.join(changed)} changed. {cure}"
        )


def _default_steps(examples: Examples) -> int:
    columns = sum(example.width for example in examples.training)
    steps = _PASSES * columns / (FILLED * (1 - _REHEARSED) * batch_columns())
    return int(np.clip(round(steps, -2), _FEWEST_STEPS, _MOST_STEPS))


def _measure(draft: Draft, sets: Mapping[str, list[Example]]) -> dict[str, Errors]:
    """Through the exported graph and the language model, so that the figures are those that a user gets."""
    with tempfile.TemporaryDirectory() as folder:
        recognizer = Recognizer(write_bundle(Path(folder), {"recognizer": draft}).model("recognizer"), "cpu")
    with recognizer.runner:
        return {
            name: errors_of(recognizer, map(Example.sample, tqdm(examples, name, mininterval=2, delay=5)))
            for name, examples in sets.items()
        }

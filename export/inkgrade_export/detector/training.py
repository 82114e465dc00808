"""Trains the detector, with a switch for each of the paper's changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from inkgrade.errors import UsageError
from inkgrade.scene.finding import Rules
from inkgrade_export.camera_text.typefaces import Typefaces
from inkgrade_export.checkpoints import save_checkpoint
from inkgrade_export.detector.batches import Batches
from inkgrade_export.detector.measuring import choose_rules
from inkgrade_export.detector.network import BACKBONE, CoreMap, DbNet, load_detector
from inkgrade_export.detector.objective import db_loss
from inkgrade_export.detector.photos import Photo, Scene, read_photos, with_other_text
from inkgrade_export.detector.synthesis import Synthesiser
from inkgrade_export.detector.teacher import all_text_in
from inkgrade_export.trainer import Trainer, state_file

_WARM_UP = 0.04  # of the steps


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    finds: str = "all"
    coordinate_attention: bool = True
    bifpn: bool = True
    copy_paste: bool = True
    cosine: bool = True
    imagenet: bool = True
    adam: bool = False
    rate: float = 2e-3
    batch: int = 12
    synthetic: float = 0.4  # the share of a batch
    crop: tuple[int, int] = (160, 256)


@dataclass(frozen=True)
class Material:
    """`dev` is never trained on. `partly_labelled` photos hold more text than their labels box."""

    scenes: Sequence[Scene] = ()
    dev: Sequence[Photo] = ()
    partly_labelled: bool = False
    credits: Sequence[str] = ()


def read_material(labels: Path, teacher_cache: Path | None, credit: str) -> Material:
    """With a `teacher_cache`, RapidOCR boxes the rest of the text, once."""
    photos, dev = read_photos(labels, {"train"}), read_photos(labels, {"valid", "dev"})
    if not any(len(photo.boxes) for photo in photos):
        raise UsageError(f'{labels} has no boxes to train on, in lines whose "split" is "train" or left out')
    if teacher_cache is None:
        return Material(
            [Scene(photo.grey, photo.boxes, photo.boxes) for photo in photos], dev, False, [credit]
        )
    found = all_text_in([photo.grey for photo in photos], teacher_cache)
    teacher = "The other text in those photos, model-labelled by RapidOCR's detector (Apache-2.0)"
    return Material(list(map(with_other_text, photos, found)), dev, True, [credit, teacher])


def warm_up_cosine(step: int, steps: int) -> float:
    rising = math.ceil(_WARM_UP * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def train_detector(
    out: Path,
    recipe: Recipe,
    material: Material,
    fonts: Sequence[Path],
    start: Path | None = None,
    say: Callable[[str], None] = print,
) -> Path:
    """Returns the checkpoint. `out` keeps the optimiser's state, for resuming."""
    torch.manual_seed(recipe.seed)
    photo_count = round(recipe.batch * (1 - recipe.synthetic)) if material.scenes else 0
    if recipe.finds == "labelled" and not photo_count:
        raise UsageError("--finds labelled needs photos: give --data or --photos, and --synthetic below 1")
    synthetic_count = recipe.batch - photo_count
    synthesiser = Synthesiser(Typefaces.find(fonts)) if synthetic_count else None
    batches = Batches(
        material.scenes,
        photo_count,
        synthesiser,
        synthetic_count,
        recipe.crop,
        recipe.copy_paste,
        recipe.seed,
    )
    state = _state_of(out, recipe, material, start)
    network, credits = _first_network(recipe, start, resuming=state.exists())
    if photo_count:
        credits += material.credits
    if synthesiser:
        credits.append("Synthetic overlays, labels and stamped metal")
    trainer = Trainer(
        network,
        state,
        db_loss,
        seed=recipe.seed,
        steps=recipe.steps,
        rate=recipe.rate,
        schedule=warm_up_cosine if recipe.cosine else lambda step, steps: 1.0,
        method=torch.optim.Adam if recipe.adam else None,
    )
    checkpoint = out / "detector.safetensors"
    card = {"recipe": asdict(recipe), "trained_on": list(dict.fromkeys(credits))}

    def save(rules: Rules) -> None:
        settings = {"finds": recipe.finds, "rules": asdict(rules)}
        save_checkpoint(checkpoint, trainer.network, settings, {**card, "steps": trainer.step})

    for _ in trainer.run_on(batches, recipe.steps):
        save(Rules())
    rules = Rules()
    # Where the labels leave text out, a detector of all text would be marked wrong for finding it.
    if material.dev and (recipe.finds == "labelled" or not material.partly_labelled):
        rules, result = choose_rules(CoreMap(trainer.network, recipe.finds).eval().of_picture, material.dev)
        say(f"On the {len(material.dev)} dev photos, with a least score of {rules.least_score}: {result}")
    save(rules)
    return checkpoint


def _state_of(out: Path, recipe: Recipe, material: Material, start: Path | None) -> Path:
    """A run may go on for more steps, or export its other map. Any other change makes a new run."""
    boxes = [scene.text.tolist() for scene in material.scenes]
    return state_file(out, replace(recipe, steps=0, finds=""), boxes, start and str(start.resolve()))


def _first_network(recipe: Recipe, start: Path | None, resuming: bool) -> tuple[DbNet, list[str]]:
    """And what it has been trained on."""
    if start:
        network, _, card = load_detector(start)
        if any(
            card["recipe"][switch] != getattr(recipe, switch) for switch in ("coordinate_attention", "bifpn")
        ):
            raise UsageError(
                f"{start} has other layers. Set --coordinate-attention and --bifpn as they were for it."
            )
        return network, list(card["trained_on"])
    try:
        network = DbNet(recipe.coordinate_attention, recipe.bifpn, recipe.imagenet and not resuming)
    except Exception as error:  # The hub's client raises many kinds.
        raise UsageError(
            f"Cannot fetch timm/{BACKBONE} ({error}). Go online once, or give --start or --no-imagenet."
        ) from error
    return network, [f"ImageNet, through the weights of timm/{BACKBONE} (Apache-2.0)"] * recipe.imagenet

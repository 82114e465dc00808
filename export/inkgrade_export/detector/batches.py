"""Training batches of photos and synthetic scenes. A step's batch depends on the seed alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch.utils.data import Dataset

from inkgrade.scene.quadrilaterals import as_quads
from inkgrade_export.detector.augmenting import cropped, exposed, with_pasted_text
from inkgrade_export.detector.objective import draw_targets
from inkgrade_export.detector.photos import Scene
from inkgrade_export.detector.synthesis import Synthesiser

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    photos: Sequence[Scene]
    photo_count: int
    synthesiser: Synthesiser | None
    synthetic_count: int
    crop: tuple[int, int]  # rows and columns
    copy_paste: bool
    seed: int

    def __getitem__(self, step: int) -> Batch:
        rng = Random(f"{self.seed} {step}")
        scenes = [self._photo(step * self.photo_count + place, rng) for place in range(self.photo_count)]
        if self.synthesiser:
            scenes += [self.synthesiser.draw(*self.crop, rng) for _ in range(self.synthetic_count)]
        pictures = np.stack([exposed(scene, rng).grey for scene in scenes])[:, None]
        kinds = [(scene.text, scene.labelled) for scene in scenes]
        targets = [
            [draw_targets(as_quads([] if boxes is None else boxes), *self.crop) for boxes in kind]
            for kind in kinds
        ]
        known = [[boxes is not None for boxes in kind] for kind in kinds]
        return torch.from_numpy(pictures), torch.from_numpy(np.array(targets)), torch.tensor(known)

    def _photo(self, number: int, rng: Random) -> Scene:
        epoch, place = divmod(number, len(self.photos))
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.photos))
        scene = cropped(self.photos[int(order[place])], *self.crop, rng)
        if self.copy_paste and rng.random() < 0.5:
            return with_pasted_text(scene, rng.choice(self.photos), rng)
        return scene

"""Photos with boxed text, from a JSON Lines file of labels."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from inkgrade.errors import ScanError, UsageError
from inkgrade.pages import read_pages
from inkgrade.scene.quadrilaterals import Quads, as_quads, overlap, shared_area, thickness, upright


@dataclass(frozen=True, eq=False)
class Scene:
    """`text` is every line, and `labelled` those that a set's own labels box: None in a synthetic scene."""

    grey: np.ndarray
    text: Quads
    labelled: Quads | None


@dataclass(frozen=True, eq=False)
class Photo:
    grey: np.ndarray
    boxes: Quads


def read_photos(labels: Path, splits: Collection[str]) -> list[Photo]:
    """Each line is like {"image": "a.jpg", "split": "train", "boxes": [{"points": [[x, y], ...]}]}."""
    try:
        rows = labels.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read the labels in {labels}: {error}") from error
    photos = []
    for number, row in enumerate(rows, 1):
        try:
            if not row.strip():
                continue
            if not isinstance(label := json.loads(row), dict):
                raise ValueError("it is not a JSON object")
            if label.get("split", "train") in splits:
                boxes = as_quads([_clockwise(box["points"]) for box in label["boxes"]])
                page = next(read_pages(labels.parent / label["image"]))
                photos.append(Photo(page.grey, as_quads(boxes / page.to_input([1, 1]))))
        except KeyError as error:
            raise UsageError(f"{labels}, line {number}: it has no {error}") from error
        except (ScanError, ValueError, TypeError, RecursionError) as error:
            raise UsageError(f"{labels}, line {number}: {error}") from error
    return photos


def with_other_text(photo: Photo, found: Quads) -> Scene:
    """`found` is another detector's view of all the text. It also tells the slope within a level box."""
    # It takes the whole of a busy texture for a line now and then.
    found = as_quads([box for box in found if thickness(box) < 0.3 * max(photo.grey.shape)])
    labelled = as_quads([_sloped(box, found) for box in photo.boxes])
    missed = [box for box in labelled if _covered(box, found) < 0.3]
    return Scene(photo.grey, as_quads([*(_narrowed(box, found) for box in found), *missed]), labelled)


def _clockwise(points: Sequence[Sequence[float]]) -> Quads:
    corners = np.array(points, np.float32)
    if corners.shape != (4, 2) or not (np.abs(corners) < 1e6).all():
        raise ValueError("a box must be four [x, y] corners, in pixels")
    x, y = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(y, x))]
    if cv2.contourArea(corners) < 1:
        raise ValueError("a box has no area")
    return corners


def _covered(box: Quads, others: Quads) -> float:
    return sum(shared_area(box, other) for other in others) / cv2.contourArea(box)


def _narrowed(box: Quads, found: Quads) -> Quads:
    """Loose boxes round close lines would run their cores together, so each keeps to the lines' pitch."""
    along, height = box[1] - box[0], thickness(box)
    if np.linalg.norm(along) < np.linalg.norm(box[3] - box[0]):
        return box
    down = np.array([-along[1], along[0]], np.float32) / np.linalg.norm(along)
    pitches = [abs((other - box).mean(axis=0) @ down) for other in found if shared_area(box, other)]
    pitch = min((pitch for pitch in pitches if pitch > 0.35 * height), default=height)
    inset = max(0, height - 1.1 * pitch) / 2
    return (box + down * inset * np.array([[1], [1], [-1], [-1]])).astype(np.float32)


def _sloped(box: Quads, found: Quads) -> Quads:
    """A level box round a sloping line takes in its neighbours. This is the line, with the same bounds."""
    if not len(found) or not np.allclose(box, upright(box[None])[0]):
        return box
    fits = [overlap(box, bounds) for bounds in upright(found)]
    line = found[int(np.argmax(fits))]
    (run, rise), (width, height) = line[1] - line[0], box[2] - box[0]
    if max(fits) < 0.3 or run <= abs(rise) or width < height:
        return box
    thinnest = max(0.7 * float(np.linalg.norm(line[3] - line[0])), 0.2 * height)
    drop = np.clip(width * abs(rise) / run, 0, max(0, height - thinnest))
    sloped = box.copy()
    sloped[:, 1] += drop * np.array([0, 1, 0, -1] if rise > 0 else [1, 0, -1, 0])
    return sloped

"""Grey backgrounds: pieces of photographs, and clutter made of random shapes."""

from __future__ import annotations

from pathlib import Path
from random import Random

import cv2
import numpy as np
import skimage.data

# Those of scikit-image's own samples that need no download and show no text.
_PHOTOGRAPHS = (
    "astronaut.png brick.png camera.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "motorcycle_left.png motorcycle_right.png rocket.jpg"
)
_SIDE = 512


class Scenery:
    def __init__(self) -> None:
        folder = Path(skimage.data.__file__).parent
        photos = [cv2.imread(str(folder / name), cv2.IMREAD_GRAYSCALE) for name in _PHOTOGRAPHS.split()]
        self._pictures = [photo for photo in photos if photo is not None] * 2
        self._pictures += [_clutter(Random(seed)) for seed in range(16)]
        self._grain = np.random.default_rng(0).standard_normal((_SIDE, 8 * _SIDE), np.float32)

    def piece(self, shape: tuple[int, ...], rng: Random) -> np.ndarray:
        """float32, from 0 to 255, at any place, size and quarter turn."""
        picture = rng.choice(self._pictures)
        step, turn = 2 ** rng.uniform(-2, 0.8), rng.randrange(4) * np.pi / 2 + rng.gauss(0, 0.2)
        cos, sin = step * np.cos(turn), step * np.sin(turn)
        place = np.array(
            [[cos, -sin, rng.randrange(picture.shape[1])], [sin, cos, rng.randrange(len(picture))]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, place, shape[::-1], None, flags, cv2.BORDER_REFLECT).astype(np.float32)

    def noise(self, shape: tuple[int, ...], rng: Random) -> np.ndarray:
        """Of unit variance. Cut from a store, since drawing it anew is slow."""
        rows, columns = shape
        top, left = rng.randint(0, len(self._grain) - rows), rng.randint(0, self._grain.shape[1] - columns)
        return self._grain[top : top + rows, left : left + columns]


def _clutter(rng: Random) -> np.ndarray:
    """Shapes that hide each other, as the walls, shelves and rails of a room do."""
    picture = np.full((_SIDE, _SIDE), 128, np.uint8)
    for reach in sorted(
        (4 + 300 * rng.random() ** 5 for _ in range(rng.choice((100, 400, 1200)))), reverse=True
    ):
        x, y, shade = rng.randrange(_SIDE), rng.randrange(_SIDE), (rng.randrange(256),)
        corners = [(round(x + rng.gauss(0, reach)), round(y + rng.gauss(0, reach))) for _ in range(3)]
        shape = rng.randrange(3)
        if shape == 0:
            cv2.rectangle(picture, corners[0], corners[1], shade, -1)
        elif shape == 1:
            cv2.line(picture, corners[0], corners[1], shade, rng.randint(1, 3), cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(picture, np.array(corners), shade, cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), 0.8)

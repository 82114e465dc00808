"""The edges of the pupil and of the iris, found from the paper's rectangle."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from inkgrade.iris.rectangle import Box
from inkgrade.pages.page import Grey

# Sizes are in pixels of an image whose shorter side is this long.
WORKING_SIDE = 240
_PUPIL_RADII, _IRIS_RADII = (9, 80), (36, 135)
_ABOVE_DARKEST = (6, 16, 32)
_GLINTS = (13, 31)  # the larger is off a contact lens
_ROUND = np.linspace(0, 2 * np.pi, 64, endpoint=False)
# Lids hide the top and often the bottom. Angles run clockwise from the right.
_RIGHT_SIDE = np.radians(np.linspace(-25, 50, 16))
_SIDES = np.concatenate([_RIGHT_SIDE, np.pi - _RIGHT_SIDE])
_CLEAR_EDGE, _FAINT_EDGE, _LEAST_IRIS_EDGE = 35.0, 10.0, 1.0  # in grey levels


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    def points(self, angles: np.ndarray) -> np.ndarray:
        """As x + iy."""
        return complex(self.x, self.y) + self.radius * np.exp(1j * angles)


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The image's levels at a table of points given as x + iy."""
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def find_pupil(grey: Grey, box: Box) -> Circle | None:
    """A clear one in `box`. Failing that, since the rectangle can settle on lashes, the best anywhere."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    whole = Box(0, 0, grey.shape[1], grey.shape[0])
    for steepest, within in ((_CLEAR_EDGE, box), (_CLEAR_EDGE, whole), (_FAINT_EDGE, whole)):
        for glint in _GLINTS:
            unlit = cv2.morphologyEx(
                cv2.medianBlur(grey, 3), cv2.MORPH_OPEN, np.ones((glint, glint), np.uint8)
            )
            if pupil := _dark_disc(unlit, smooth, within, steepest):
                return pupil
    return None


def _dark_disc(unlit: np.ndarray, smooth: np.ndarray, box: Box, steepest: float) -> Circle | None:
    """The one whose edge rises most over half its length, and by more than `steepest`."""
    inside = np.s_[box.top : box.bottom, box.left : box.right]
    darkest = int(cv2.blur(unlit, (9, 9))[inside].min())
    best = None
    for step in _ABOVE_DARKEST:
        depth = cv2.distanceTransform((unlit <= darkest + step).astype(np.uint8), cv2.DIST_L2, 5)
        for _ in range(2):  # A shadow under the brow can be wider than the pupil.
            _, radius, _, (x, y) = cv2.minMaxLoc(depth[inside])
            if not _PUPIL_RADII[0] <= radius <= _PUPIL_RADII[1]:
                break
            x, y = x + box.left, y + box.top
            cv2.circle(depth, (x, y), round(1.5 * radius), (0,), -1)
            circle = _snap(smooth, _snap(smooth, Circle(x, y, radius), 0.3 * radius), 4)
            outer, inner = (circle._replace(radius=circle.radius + gap).points(_ROUND) for gap in (3, -3))
            rise = float(np.quantile(-np.diff(sample(smooth, np.stack([outer, inner])), axis=0), 0.5))
            if rise > steepest and _PUPIL_RADII[0] <= circle.radius <= _PUPIL_RADII[1]:
                best, steepest = circle, rise
    return best


def _snap(smooth: np.ndarray, near: Circle, reach: float) -> Circle:
    """Fits a circle to the steepest rise on each ray, giving little weight to rays that meet a lash."""
    radii = np.arange(near.radius - reach, near.radius + reach + 2, 0.5)
    rays = complex(near.x, near.y) + radii[:, None] * np.exp(1j * _ROUND)
    # In logarithms, so that the step up from black outweighs a glint's.
    rises = np.diff(np.log(sample(smooth, rays) + 30), axis=0)
    found = radii[rises.argmax(axis=0)] + 0.25
    terms = np.stack([np.cos(_ROUND), np.sin(_ROUND), np.ones_like(_ROUND)], axis=1)
    fit = np.array([0, 0, np.median(found)])
    for spread in (4, 2, 1.5):
        weighted = terms.T / (1 + ((found - terms @ fit) / spread) ** 2) ** 2
        fit = np.linalg.solve(weighted @ terms, weighted @ found)
    return Circle(near.x + float(fit[0]), near.y + float(fit[1]), float(fit[2]))


def find_iris(grey: Grey, pupil: Circle) -> Circle | None:
    """Daugman's operator: the circle near the pupil's centre across which both sides brighten most."""
    smooth = cv2.GaussianBlur(cv2.medianBlur(grey, 5).astype(np.float32), (0, 0), 1.5)
    radii = np.arange(max(_IRIS_RADII[0], 1.3 * pupil.radius + 6), min(_IRIS_RADII[1], 6 * pupil.radius), 2)
    if len(radii) < 4:
        return None
    centres = complex(pupil.x, pupil.y) + (np.arange(-12, 13, 2) + 1j * np.arange(-6, 7, 3)[:, None]).ravel()
    arcs = (radii[:, None] * np.exp(1j * _SIDES)).ravel()
    points = centres.astype(np.complex64)[:, None] + arcs.astype(np.complex64)
    levels = sample(smooth, points).reshape(len(centres), len(radii), 2, -1)
    # Clipped, so that a faint edge all along an arc beats a lid's strong one across part of it.
    sides = np.clip(levels[:, 2:] - levels[:, :-2], -6, 10).mean(axis=-1)
    rises = sides.mean(axis=-1) - 0.01 * np.abs(centres - complex(pupil.x, pupil.y))[:, None] ** 2 / 2
    centre, radius = np.unravel_index(rises.argmax(), rises.shape)
    if rises[centre, radius] < _LEAST_IRIS_EDGE:
        return None
    return Circle(float(centres[centre].real), float(centres[centre].imag), float(radii[radius + 1]))

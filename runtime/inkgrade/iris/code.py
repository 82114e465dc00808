"""An iris code: the signs of a strip's log-Gabor response. Nothing in it is learnt from anyone."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from inkgrade.errors import ScanError
from inkgrade.iris.eye import COLUMNS, HIDDEN
from inkgrade.pages.page import Grey

# Codes of one eye are nearer than this. Those of different eyes are about 0.45 apart.
SAME_EYE = 0.32
MOST_TURN = 12  # columns either way: a head tilted by 17 degrees
_WAVELENGTH, _BANDWIDTH = 12, 0.5
_ROWS = slice(1, None, 3)
_FRAGILE = 0.2  # the share of weakest responses, whose signs flip with noise
_FAINTEST = 0.003  # below this contrast there is no pattern, only rounding and shading
_USUAL_OVERLAP = 0.4
_LEAST_BITS, _LEAST_DETAIL = 0.2, 0.18
_AT_ONCE = 512
_FREQUENCIES = np.maximum(np.fft.fftfreq(COLUMNS), 1e-9)
_FILTER = np.exp(-(np.log(_FREQUENCIES * _WAVELENGTH) ** 2) / (2 * np.log(_BANDWIDTH) ** 2))


def texture(strip: Grey) -> np.ndarray:
    """The pattern without the lighting, and zero where hidden."""
    shown = (strip != HIDDEN).astype(np.float32)
    levels = np.log(strip.astype(np.float32) + 10)
    return (levels - _blur(levels * shown, 8, 2) / (_blur(shown, 8, 2) + 1e-6)) * shown


def iris_code(strip: Grey) -> np.ndarray:
    """Each bit is 1 or -1, or 0 where it cannot be trusted."""
    response = np.fft.ifft(np.fft.fft(_blur(texture(strip), 0.3, 1.2)[_ROWS]) * _FILTER)
    parts = np.stack([response.real, response.imag])
    clear = _blur((strip != HIDDEN).astype(np.float32), 2, 1.5)[_ROWS] > 0.8
    weakest = np.quantile(np.abs(parts[:, clear]), _FRAGILE) if clear.any() else 0
    return (np.sign(parts) * (clear & (np.abs(parts) > max(weakest, _FAINTEST)))).astype(np.int8)


def check_pattern(strip: Grey) -> None:
    """Blurred irises look alike, so they are refused before they can match."""
    clear = cv2.erode((strip != HIDDEN).astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    clear[:4] = False  # the pupil's own edge
    if not clear.any() or np.mean(iris_code(strip) != 0) < _LEAST_BITS:
        raise ScanError("the iris shows too little pattern; open the eye wide, in infrared light")
    pattern = texture(strip)
    detail = pattern - _blur(pattern, 1, 1)
    if np.median(np.abs(detail[clear])) < _LEAST_DETAIL * np.median(np.abs(pattern[clear])):
        raise ScanError("the iris is out of focus; hold still and take it again")


def codes_of(strips: Iterable[Grey]) -> np.ndarray:
    return np.stack([iris_code(strip) for strip in strips])


def distances(probes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A few probes by any number of known codes: the share of bits that differ, at the best turn.

    Few bits agree by chance more easily, so a small overlap is drawn toward 0.5, as Daugman does.
    """
    ours = _bits(np.concatenate([np.roll(probes, turn, -1) for turn in range(-MOST_TURN, MOST_TURN + 1)]))
    trusted, best = np.abs(ours), []
    for start in range(0, len(known), _AT_ONCE):
        theirs = _bits(known[start : start + _AT_ONCE])
        overlap = np.maximum(trusted @ np.abs(theirs).T, 1)
        agreement = ours @ theirs.T / np.sqrt(overlap * _USUAL_OVERLAP * ours.shape[1])
        best.append(agreement.reshape(-1, len(probes), len(theirs)).max(axis=0))
    return np.maximum(0.5 - np.concatenate(best, axis=1) / 2, 0)


def _bits(codes: np.ndarray) -> np.ndarray:
    """Neighbouring columns say much the same, so every other one will do."""
    return codes[..., ::2].reshape(len(codes), -1).astype(np.float32)


def _blur(strip: np.ndarray, along: float, outward: float) -> np.ndarray:
    """A strip's two ends meet."""
    ring = np.pad(strip, ((0, 0), (32, 32)), "wrap")
    return cv2.GaussianBlur(ring, (0, 0), along, sigmaY=outward)[:, 32:-32]

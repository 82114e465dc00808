"""Finds lines of text in camera pictures, where contours fail."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from inkgrade.companions import find_model
from inkgrade.engine import open_runner
from inkgrade.errors import BundleError
from inkgrade.scene.finding import Rules, TextBox, find_text

__all__ = ["Detector", "TextBox"]

MODEL, INPUT, OUTPUT = "detector", "picture", "probability"


class Detector:
    """The detector of the bundle in `models`, or the shipped one. Threads may share it."""

    def __init__(self, models: str | Path | None = None, backend: str = "auto", threads: int = 1) -> None:
        model = find_model(MODEL, models)
        try:
            rules = model.settings["rules"]
            self._rules = Rules(float(rules["core"]), float(rules["least_score"]), int(rules["most_boxes"]))
        except (KeyError, TypeError, ValueError) as error:
            raise BundleError(f"The detector in {model.folder} has damaged rules ({error!r})") from error
        self._runner = open_runner(model, backend, threads)
        self.description = self._runner.description

    def detect(self, frame: np.ndarray) -> list[TextBox]:
        """The lines of a uint8 frame, grey or BGR, from the top down and in the frame's own pixels."""
        if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (3,)) or not frame.size:
            raise ValueError(f"A frame must be uint8, H x W or H x W x 3, not {frame.dtype} of {frame.shape}")
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
        return find_text(grey, self._map, self._rules)

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Detector:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _map(self, picture: np.ndarray) -> np.ndarray:
        return self._runner.run({INPUT: picture.astype(np.float32)})[OUTPUT]

"""What a recognizer expects of its input and what its classes mean, as its bundle states them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from inkgrade.engine.line_format import LineFormat
from inkgrade.errors import BundleError


@dataclass(frozen=True)
class RecognizerRules(LineFormat):
    alphabet: tuple[str, ...]
    height: int
    decoding: str = "ctc"
    channels: int = 1
    fit: str = "tight"
    min_width: int = 32
    max_width: int = 2048
    # The language model's weight against the recognizer, and the reward for each character.
    language_weight: float = 0.0
    character_bonus: float = 0.0
    # Slope and intercept from the log-odds of the characters' probabilities to those of being right.
    confidence_curve: tuple[float, float] = (1.0, 0.0)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> RecognizerRules:
        known = {field.name for field in fields(cls)}
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in settings.items()
            if name in known
        }
        try:
            return cls(**values)
        except TypeError as error:
            raise BundleError(f"The recognizer's settings are incomplete or mistyped: {error}") from error

    def __post_init__(self) -> None:
        sizes = (self.height, self.min_width, self.max_width, self.width_step)
        requirements = {
            "the alphabet must be strings, with exactly one empty one for the blank": (
                all(isinstance(token, str) for token in self.alphabet) and self.alphabet.count("") == 1
            ),
            "decoding must be ctc or attention": self.decoding in ("ctc", "attention"),
            "fit must be spread or tight": self.fit in ("spread", "tight"),
            "channels must be 1 or 3": self.channels in (1, 3),
            "paper and ink must differ": self.paper - self.ink != 0,
            "height and widths must be positive integers": all(
                isinstance(size, int) and size > 0 for size in sizes
            ),
            "height must be from 8 to 512": 8 <= self.height <= 512,
            "max_width must be at least min_width and height": (
                self.max_width >= max(self.min_width, self.height)
            ),
        }
        for requirement, met in requirements.items():
            if not met:
                raise BundleError(f"The recognizer's input rules are wrong: {requirement}")

    @property
    def blank(self) -> int:
        return self.alphabet.index("")

    @property
    def tight(self) -> bool:
        return self.fit == "tight"

    def padded_width(self, width: int) -> int:
        """Depends on the line alone, since padding sways a backward LSTM and a batch must not."""
        return min(self.max_width, max(self.min_width, -(-width // self.width_step) * self.width_step))

    def to_input(self, strips: list[np.ndarray], width: int) -> np.ndarray:
        """Stack strips of ink (0 paper, 255 pen) as the network's input."""
        batch = np.zeros((len(strips), self.channels, self.height, width), np.float32)
        for image, strip in zip(batch, strips, strict=True):
            image[:, :, : strip.shape[1]] = strip
        batch *= (self.ink - self.paper) / 255
        batch += self.paper
        return batch

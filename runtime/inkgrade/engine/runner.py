"""What every back end offers, and the checks that they share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from inkgrade.bundle import Model
from inkgrade.errors import BackendError, BundleError

Arrays = dict[str, np.ndarray]


class Runner(ABC):
    """Runs one model. `backend` is "cpu" or "tensorrt"; `description` tells the user what really runs."""

    backend: str

    def __init__(self, model: Model, input_types: Mapping[str, np.dtype], description: str) -> None:
        if set(input_types) != set(model.inputs):
            raise BundleError(
                f"The {model.name} takes {sorted(input_types)}, but its manifest lists "
                f"{sorted(model.inputs)}. Export the bundle again."
            )
        self.description = description
        self._model = model
        self._input_types = dict(input_types)

    def run(self, feeds: Mapping[str, np.ndarray]) -> Arrays:
        """The model's outputs by name. The caller owns them. Safe to call from several threads."""
        if set(feeds) != set(self._input_types):
            raise ValueError(f"The {self._model.name} takes {sorted(self._input_types)}, not {sorted(feeds)}")
        for name, array in feeds.items():
            self._check(name, array)
        return self._run(feeds)

    @abstractmethod
    def close(self) -> None:
        """Free the model. Closing twice is harmless."""

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _run(self, feeds: Mapping[str, np.ndarray]) -> Arrays: ...

    def _closed_error(self) -> BackendError:
        return BackendError(f"The {self._model.name} was used after it was closed")

    def _check(self, name: str, array: np.ndarray) -> None:
        """The CPU would take any shape, but code that works there must work on a GPU too."""
        what = f"Input {name!r} of the {self._model.name}"
        if array.dtype != self._input_types[name]:
            raise ValueError(f"{what} must be {self._input_types[name]}, not {array.dtype}")
        shapes = self._model.inputs[name]
        if array.ndim != len(shapes.min) or not all(
            low <= size <= high for low, size, high in zip(shapes.min, array.shape, shapes.max, strict=True)
        ):
            raise ValueError(f"{what} has shape {array.shape}, outside {shapes.min} to {shapes.max}")


class StripRunner(Runner):
    """A recognizer's runner that batches lines itself, and takes them as they were cut from the page."""

    @abstractmethod
    def log_probs(self, strips: Sequence[np.ndarray], widths: Sequence[int]) -> list[np.ndarray]:
        """Frames by classes for each uint8 strip, as if it alone were padded with paper to its width."""

"""Reads handwritten answer scripts and marks them against a key, offline."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inkgrade.marking.grader import Grader
    from inkgrade.reading import Reader

__all__ = ["Grader", "Reader"]

# Imported on first use, so that `inkgrade --help` does not wait for OpenCV and ONNX Runtime.
_HOMES = {"Grader": "inkgrade.marking.grader", "Reader": "inkgrade.reading"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)

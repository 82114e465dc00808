"""The companion models' part in `inkgrade train` and `inkgrade export`: one module for each.

`camera_text.py` adds `train camera-text` and `export --camera-text`. Its docstring is the help, and it
imports PyTorch only inside its functions.
"""

from __future__ import annotations

import argparse
import importlib
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from inkgrade_export.exporting.writing import Draft


class Companion(Protocol):
    def configure(self, parser: argparse.ArgumentParser) -> None:
        """Adds the options of `train NAME`, which has --out and --seed already."""

    def train(self, args: argparse.Namespace) -> Path:
        """Returns the checkpoint."""

    def export(self, checkpoint: Path) -> Mapping[str, Draft]:
        """The checkpoint's models, by their names in a bundle."""


def companions() -> dict[str, Companion]:
    return {
        module.name.replace("_", "-"): cast(Companion, importlib.import_module(f"{__name__}.{module.name}"))
        for module in pkgutil.iter_modules(__path__)
    }

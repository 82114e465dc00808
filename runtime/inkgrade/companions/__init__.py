"""The companion models that ship with the package: a bundle in each subfolder."""

from __future__ import annotations

from pathlib import Path

from inkgrade.bundle import MANIFEST, Bundle, Model
from inkgrade.errors import BundleError

FOLDER = Path(__file__).parent


def shipped_models() -> dict[str, Model]:
    bundles = [Bundle.open(manifest.parent) for manifest in sorted(FOLDER.glob(f"*/{MANIFEST}"))]
    return {name: model for bundle in bundles for name, model in bundle.models.items()}


def available_models(folder: str | Path | None = None) -> dict[str, Model]:
    """The models of the bundle in `folder`, and the shipped companions for any that it lacks."""
    return {**shipped_models(), **({} if folder is None else Bundle.open(folder).models)}


def find_model(name: str, folder: str | Path | None = None) -> Model:
    models = available_models(folder)
    if name not in models:
        where = "ships with Inkgrade" if folder is None else f"is in {folder}, and none ships with Inkgrade"
        raise BundleError(f"No {name} {where}. Give a bundle that has one with --models.")
    return models[name]

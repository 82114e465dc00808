"""Replaces some models of a bundle and keeps the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from inkgrade.bundle import DEFAULT_BUNDLE, MANIFEST, Bundle, Model
from inkgrade_export.exporting.writing import Draft, copy_file, write_bundle


def earlier_models(out: Path) -> dict[str, Model]:
    """The models of the bundle in `out`, and the default bundle's for any that it lacks."""
    models: dict[str, Model] = {}
    for folder in (DEFAULT_BUNDLE, out):
        if (folder / MANIFEST).exists():
            models.update(Bundle.open(folder).models)
    return models


def update_bundle(out: Path, drafts: Mapping[str, Draft]) -> Bundle:
    earlier = earlier_models(out)
    models = {name: Draft.copy_of(model) for name, model in earlier.items() if name not in drafts}
    models.update(drafts)
    if "recognizer" in drafts and "recognizer" in earlier:
        models["recognizer"] = keep_language_model(drafts["recognizer"], earlier["recognizer"])
    return write_bundle(out, models)


def add_to_bundle(out: Path, drafts: Mapping[str, Draft]) -> Bundle:
    """Keeps the other models of the bundle in `out`, and takes none from the default bundle."""
    earlier = Bundle.open(out).models if (out / MANIFEST).exists() else {}
    kept = {name: Draft.copy_of(model) for name, model in earlier.items() if name not in drafts}
    return write_bundle(out, {**kept, **drafts})


def keep_language_model(draft: Draft, earlier: Model) -> Draft:
    """A language model counts classes, so it serves any network with the same alphabet and no other."""
    same_alphabet = list(draft.settings["alphabet"]) == earlier.settings.get("alphabet")
    if "language_model" not in earlier.files or not same_alphabet:
        return draft
    return replace(draft, files={"language_model": copy_file(earlier, "language_model"), **draft.files})

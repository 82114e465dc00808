"""Replaces some models of a bundle and keeps the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from inkgrade.bundle import DEFAULT_BUNDLE, MANIFEST, Bundle, Model
from inkgrade_export.exporting.writing import Draft, copy_file, write_bundle


def earlier_models(out: Path) -> dict[str, Model]:
    """The models of the bundle in `out`, and the default bundle's for any that it lacks."""
    return {**_models_in(DEFAULT_BUNDLE), **_models_in(out)}


def update_bundle(out: Path, drafts: Mapping[str, Draft]) -> Bundle:
    earlier = earlier_models(out)
    models = _replaced(earlier, drafts)
    if "recognizer" in drafts and "recognizer" in earlier:
        models["recognizer"] = keep_language_model(drafts["recognizer"], earlier["recognizer"])
    return write_bundle(out, models)


def add_to_bundle(out: Path, drafts: Mapping[str, Draft]) -> Bundle:
    """Keeps the other models of the bundle in `out`, and takes none from the default bundle."""
    return write_bundle(out, _replaced(_models_in(out), drafts))


def _models_in(folder: Path) -> Mapping[str, Model]:
    return Bundle.open(folder).models if (folder / MANIFEST).exists() else {}


def _replaced(earlier: Mapping[str, Model], drafts: Mapping[str, Draft]) -> dict[str, Draft]:
    kept = {name: Draft.copy_of(model) for name, model in earlier.items() if name not in drafts}
    return {**kept, **drafts}


def keep_language_model(draft: Draft, earlier: Model) -> Draft:
    """A language model counts classes, so it serves any network with the same alphabet and no other."""
    same_alphabet = list(draft.settings["alphabet"]) == earlier.settings.get("alphabet")
    if "language_model" not in earlier.files or not same_alphabet:
        return draft
    return replace(draft, files={"language_model": copy_file(earlier, "language_model"), **draft.files})

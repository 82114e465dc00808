"""Writes bundles, so that a failure at any point leaves the earlier bundle whole."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inkgrade.atomic import replace_file
from inkgrade.bundle import FORMAT_VERSION, MANIFEST, Bundle, Model, ShapeRange
from inkgrade.errors import UsageError


@dataclass(frozen=True)
class File:
    suffix: str
    content: bytes


@dataclass(frozen=True)
class Draft:
    """A model that is ready to be written, with its files by role."""

    files: Mapping[str, File]
    inputs: Mapping[str, ShapeRange]
    settings: Mapping[str, Any]
    card: Mapping[str, Any]

    @classmethod
    def copy_of(cls, model: Model) -> Draft:
        files = {role: copy_file(model, role) for role in model.files}
        return cls(files, model.inputs, model.settings, model.card)


def copy_file(model: Model, role: str) -> File:
    return File(Path(model.files[role]["name"]).suffix, model.read(role))


def samples_file(feeds: Mapping[str, Any]) -> File:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **feeds)
    return File(".npz", buffer.getvalue())


def files_to_replace(out: Path) -> set[str]:
    """The files of the bundle now in `out`. Raises if `out` has a manifest that is something else."""
    if not (out / MANIFEST).exists():
        return set()
    return {file["name"] for model in Bundle.open(out).models.values() for file in model.files.values()}


def write_bundle(out: Path, drafts: Mapping[str, Draft]) -> Bundle:
    """Files are named after their content, so the one step that changes the bundle is the manifest's."""
    contents: dict[str, bytes] = {}
    entries = {}
    for name, draft in sorted(drafts.items()):
        files = {}
        for role, file in draft.files.items():
            digest = hashlib.sha256(file.content).hexdigest()
            files[role] = {"name": f"{name}-{role}-{digest[:8]}{file.suffix}", "sha256": digest}
            if Path(files[role]["name"]).name != files[role]["name"]:
                raise UsageError(f"{name!r} and {role!r} cannot name a file of a bundle")
            contents[files[role]["name"]] = file.content
        inputs = {key: asdict(shapes) for key, shapes in draft.inputs.items()}
        entries[name] = {
            "files": files,
            "inputs": inputs,
            "settings": dict(draft.settings),
            "card": dict(draft.card),
        }
    manifest = json.dumps({"format_version": FORMAT_VERSION, "models": entries}, ensure_ascii=False, indent=1)
    contents[MANIFEST] = f"{manifest}\n".encode()
    try:
        stale = files_to_replace(out) - contents.keys()
        for file_name, content in contents.items():
            replace_file(out / file_name, content)
        for path in out.iterdir():
            if path.name in stale:
                path.unlink()
    except OSError as error:
        raise UsageError(f"Cannot write the bundle to {out}: {error.strerror}") from error
    return Bundle.open(out)

"""A bundle: a folder of ONNX graphs and side files, described and hashed by its manifest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inkgrade.errors import BundleError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DEFAULT_BUNDLE = Path(__file__).parent / "models"
SAMPLES = Path(__file__).parent / "samples"


@dataclass(frozen=True)
class ShapeRange:
    """The smallest, usual and largest shape of one graph input."""

    min: tuple[int, ...]
    opt: tuple[int, ...]
    max: tuple[int, ...]


@dataclass(frozen=True)
class Model:
    """One model of a bundle. Every model has the files `graph` (ONNX) and `samples` (inputs, as .npz)."""

    name: str
    folder: Path
    files: Mapping[str, Mapping[str, str]]
    inputs: Mapping[str, ShapeRange]
    settings: Mapping[str, Any]
    card: Mapping[str, Any]

    def sha256(self, role: str) -> str:
        return self._file(role)["sha256"]

    def read(self, role: str) -> bytes:
        """The content of one of the model's files, checked against its hash."""
        path = self.folder / self._file(role)["name"]
        try:
            content = path.read_bytes()
        except OSError as error:
            raise BundleError(f"{path}: {error.strerror}. Reinstall or export the bundle again.") from error
        if hashlib.sha256(content).hexdigest() != self.sha256(role):
            raise BundleError(f"{path} does not match its hash. Reinstall or export the bundle again.")
        return content

    def _file(self, role: str) -> Mapping[str, str]:
        if role not in self.files:
            raise BundleError(f"{self.folder / MANIFEST} is damaged: the {self.name} has no {role}")
        return self.files[role]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    models: Mapping[str, Model]

    @classmethod
    def open(cls, folder: str | Path | None = None) -> Bundle:
        """Read the manifest of the bundle in `folder`, or of the one that ships with the package."""
        root = DEFAULT_BUNDLE if folder is None else Path(folder)
        try:
            manifest = json.loads((root / MANIFEST).read_bytes())
            if manifest["format_version"] != FORMAT_VERSION:
                raise BundleError(
                    f"{root} is a bundle of format {manifest['format_version']}, and this release reads "
                    f"format {FORMAT_VERSION}. Upgrade Inkgrade."
                )
            return cls(root, {name: _model(name, root, entry) for name, entry in manifest["models"].items()})
        except OSError as error:
            raise BundleError(f"{root} is not a model bundle: {MANIFEST}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise BundleError(f"{root / MANIFEST} is damaged ({error!r})") from error

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise BundleError(f"The bundle {self.folder} has no {name}")
        return self.models[name]


def _model(name: str, folder: Path, entry: Mapping[str, Any]) -> Model:
    inputs = {
        key: ShapeRange(tuple(shapes["min"]), tuple(shapes["opt"]), tuple(shapes["max"]))
        for key, shapes in entry["inputs"].items()
    }
    files = {role: {"name": file["name"], "sha256": file["sha256"]} for role, file in entry["files"].items()}
    for file in files.values():
        if Path(file["name"]).name != file["name"] or "\0" in file["name"]:
            raise ValueError(f"{file['name']} is not the name of a file in the bundle")
    return Model(name, folder, files, inputs, dict(entry["settings"]), dict(entry["card"]))

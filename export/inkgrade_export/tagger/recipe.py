"""All that decides how a tagger comes out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import UsageError


@dataclass(frozen=True)
class Recipe:
    """The fields are the options of `inkgrade train tagger`."""

    language: str
    corpus: Sequence[Path]
    val: Path | None = None
    hold_out: float = 0.1
    credit: str = ""
    inputs: Sequence[str] = ("spelling",)
    layer: str = "bilstm"
    units: int = 96
    encoder: str = "sentence-transformers/LaBSE"
    depth: int | None = None
    tune: int = 0
    steps: int | None = None
    batch: int = 384
    optimiser: str = "adam"
    rate: float = 0.004
    teacher: Path | None = None
    text: Sequence[Path] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", self.language):
            raise UsageError("--lang must be a short name in small letters, such as ms or id-csui")
        if not 0 <= self.hold_out < 1:
            raise UsageError("--hold-out must be at least 0 and below 1, such as 0.2")
        if bool(self.teacher) != bool(self.text):
            raise UsageError("--teacher and --text go together")
        if (self.tune or self.depth) and "bert" not in self.inputs:
            raise UsageError("--depth and --tune go with --input bert")
        if {"pieces", "bert"} <= set(self.inputs):
            raise UsageError("--input bert reads the pieces already; choose one of the two")

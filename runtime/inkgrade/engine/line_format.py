"""The part of a recognizer's input rules that is built into its engine."""

from __future__ import annotations

from dataclasses import dataclass, fields

from inkgrade.bundle import Model


@dataclass(frozen=True, kw_only=True)
class LineFormat:
    paper: float = 0.0
    ink: float = 1.0
    width_step: int = 32


def line_format(model: Model) -> LineFormat:
    stated = (field.name for field in fields(LineFormat) if field.name in model.settings)
    return LineFormat(**{name: model.settings[name] for name in stated})

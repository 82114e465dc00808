"""The shapes that an engine is built for."""

from __future__ import annotations

from collections.abc import Mapping

from inkgrade.bundle import Model, ShapeRange
from inkgrade.engine.line_format import line_format

Profile = Mapping[str, ShapeRange]

_NARROWEST_BUCKET = 256


def fixed(shape: tuple[int, ...]) -> ShapeRange:
    return ShapeRange(shape, shape, shape)


def is_fixed(profile: Profile) -> bool:
    return all(shapes.min == shapes.max for shapes in profile.values())


def width_buckets(model: Model) -> list[int]:
    """Each is about twice the last, so a page needs few calls and at most half of a row is padding."""
    shapes, step = model.inputs["image"], line_format(model).width_step
    widths = [shapes.max[-1]]
    while (
        widths[-1] > (half := -(-widths[-1] // (2 * step)) * step) >= max(_NARROWEST_BUCKET, shapes.min[-1])
    ):
        widths.append(half)
    return widths[::-1]


def profiles_of(model: Model, rows: int) -> list[Profile]:
    """A bucket has one shape, however few its lines: with other kernels a line could read otherwise."""
    if not rows:
        return [model.inputs]
    height = model.inputs["image"].max[2]
    return [
        {"line_strips": fixed((rows, 1, height, width)), "line_widths": fixed((rows,))}
        for width in width_buckets(model)
    ]

"""The options of a choice question."""

from __future__ import annotations

from inkgrade.marking.text import bare

OPTION_FAMILIES = ("abcdef", "అఆఇఈ", "123456")


def as_option(text: str) -> str | None:
    """The one option that the text names, if it holds nothing else."""
    option = bare(text).removeprefix("option").strip(" ()[].:")
    return option if len(option) == 1 and any(option in family for family in OPTION_FAMILIES) else None

"""Numbers as people write them."""

from __future__ import annotations

import re
from fractions import Fraction

from inkgrade.marking.text import bare

_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d{1,30})?|\.\d{1,30}|\d{1,30}/[1-9]\d{0,30})")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?")


def as_number(text: str) -> Fraction | None:
    """The one number that the text states, if it holds nothing else."""
    text = bare(text.replace("½", ".5")).lstrip("= ").removesuffix(".")
    if _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    return Fraction(text) if _NUMBER.fullmatch(text) else None

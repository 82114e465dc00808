"""Numbers as people write them, with their units and the key's tolerance."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from inkgrade.marking.text import bare
from inkgrade.marking.units import Unit, as_unit

_DIGITS = r"\d{1,30}"
_NUMBER = re.compile(
    rf"""(?<![\d.])(?P<sign>(?<![\w)])[-+]\ ?)?
    (?: (?:(?P<whole>{_DIGITS})\ )?(?P<over>{_DIGITS})\ ?/\ ?(?P<under>[1-9]\d{{0,30}})(?!\.\d)
      | (?P<grouped>[1-9]\d{{0,2}}(?:,\d{{2,3}}){{0,9}},\d{{3}}(?:\.{_DIGITS})?)
      | (?P<plain>{_DIGITS}(?:[.,]{_DIGITS})?|(?<!\w)\.{_DIGITS})
        (?:(?:e|\ ?[x×*]\ ?10\ ?\^\ ?)(?P<power>[-+]?\d\d?))?
    )(?!\d)""",
    re.VERBOSE,
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_CURRENCY = re.compile(r"(?:₹|\brs|\binr|రూ)[. ]*$")
_TOLERANCE = re.compile(r"\(?(?:±|\+/?-)\s*(\d[\d.,/]*)\s*(%?)\)?")
_RANGE = re.compile(r"(.+?)\s*(?:\sto\s|\.\.|\sనుండి\s|\sనుంచి\s)\s*(.+)")
_LONGEST_UNIT = 3  # words


@dataclass(frozen=True)
class Quantity:
    """`unit` is None if none is written or it is not a known one; `rest` is then the words that follow."""

    value: Fraction
    unit: Unit | None = None
    before: str = ""
    rest: str = ""
    tolerance: Fraction = Fraction(0)

    def in_unit_of(self, other: Quantity) -> Fraction | None:
        """None if the two measure different things."""
        if self.unit is None or other.unit is None:
            return self.value
        alike = self.unit.dimension == other.unit.dimension
        return self.value * self.unit.size / other.unit.size if alike else None


def as_number(text: str) -> Fraction | None:
    """The one number that the text states, if it holds nothing else."""
    match = _NUMBER.fullmatch(_plain(text))
    return _value(match) if match else None


def quantities(text: str) -> list[Quantity]:
    """Every number in the text, with its unit and the words on each side of it."""
    # The power in `cm2` belongs to the unit.
    text = re.sub(r"(?<=[msీ])\^?([23])(?![\d/]|\.\d)", lambda power: "²³"[int(power[1]) - 2], _plain(text))
    matches = list(_NUMBER.finditer(text))
    edges = [0, *(edge for match in matches for edge in match.span()), len(text)]
    found = []
    for index, match in enumerate(matches):
        before, after = (text[edges[at] : edges[at + 1]].strip() for at in (2 * index, 2 * index + 2))
        unit, rest = _leading_unit(after)
        if _CURRENCY.search(before) or after == "/-":
            unit, before, rest = as_unit("₹"), _CURRENCY.sub("", before).strip(), rest.removeprefix("/-")
        found.append(Quantity(_value(match), unit, before, rest))
    return found


@lru_cache(maxsize=4096)
def expected_quantity(answer: str, ranges: bool = True) -> Quantity | None:
    """A key's `9.8`, `9.8 m/s² ± 0.1`, `9.8 ± 2%` or `9.7 to 9.9`. None unless it has just one quantity."""
    text = _plain(answer)
    if ranges and (ends := _RANGE.fullmatch(text)) and as_number(ends[1]) is not None:
        low, high = as_number(ends[1]), expected_quantity(ends[2], False)
        if low is not None and high:
            return replace(high, value=(low + high.value) / 2, tolerance=abs(high.value - low) / 2)
    margin = _TOLERANCE.search(text, 1)
    if margin is None:
        found = quantities(text)
        return found[0] if len(found) == 1 else None
    stated, after = text[: margin.start()], text[margin.end() :].strip(" )")
    found, tolerance = quantities(stated), as_number(margin[1])
    if len(found) != 1 or tolerance is None:
        return None
    quantity, unit = found[0], as_unit(after)
    if margin[2]:
        points = quantity.unit == as_unit("%")
        tolerance = tolerance if points else abs(quantity.value) * tolerance / 100
    elif (converted := Quantity(tolerance, unit).in_unit_of(quantity)) is not None:
        tolerance = converted
    return replace(quantity, unit=quantity.unit or unit, tolerance=tolerance)


def _plain(text: str) -> str:
    text = re.sub("[¼-¾⅐-⅞]", lambda sign: " " + unicodedata.normalize("NFKC", sign[0]), text)
    text = re.sub(r"(?<=10)[⁰¹²³⁴-⁹⁻]+", lambda power: "^" + power[0].translate(_SUPERSCRIPTS), text)
    return bare(text.replace("⁄", "/").replace("–", "-")).lstrip("= ").removesuffix(".").strip()


def _value(match: re.Match[str]) -> Fraction:
    if match["over"]:
        value = int(match["whole"] or 0) + Fraction(int(match["over"]), int(match["under"]))
    elif match["grouped"]:
        value = Fraction(match["grouped"].replace(",", ""))
    else:
        value = Fraction(match["plain"].replace(",", ".")) * Fraction(10) ** int(match["power"] or 0)
    return -value if "-" in (match["sign"] or "") else value


def _leading_unit(text: str) -> tuple[Unit | None, str]:
    words = text.split()
    for count in range(min(len(words), _LONGEST_UNIT), 0, -1):
        if unit := as_unit(" ".join(words[:count]).rstrip(",;)")):
            return unit, " ".join(words[count:])
    return None, text

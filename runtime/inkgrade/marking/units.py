"""The units of school sums, in English and Telugu."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction

from inkgrade.marking.text import normalize

# For each dimension, sizes and their names. Telugu names are stems, which take any of `_ENDINGS`.
_UNITS = {
    "length": {
        "1/1000": "mm millimetre millimeter మిమీ మిల్లీమీటర",
        "1/100": "cm centimetre centimeter సెంమీ సెంటీమీటర",
        "1": "m metre meter మీ మీటర",
        "1000": "km kilometre kilometer కిమీ కిలోమీటర",
    },
    "mass": {
        "1/1000": "mg milligram మిగ్రా మిల్లీగ్రామ",
        "1": "g gm gram గ్రా గ్రామ",
        "1000": "kg kilogram kilo కిగ్రా కిలోగ్రామ కిలో కేజీ",
    },
    "time": {
        "1/1000": "millisecond",
        "1": "s sec second సె సెకన సెకండ",
        "60": "min minute ని నిమిష",
        "3600": "h hr hour గం గంట",
        "86400": "day రోజ",
    },
    "calendar": {"1": "month నెల", "12": "year yr సంవత్సరాల ఏళ్ళ ఏళ్ల"},
    "volume": {"1/1000": "ml millilitre milliliter మిలీ మిల్లీలీటర", "1": "l litre liter లీ లీటర"},
    "money": {"1/100": "paise paisa పైస", "1": "₹ rs rupee inr రూ రూపాయ"},
    "share": {"1": "% percent శాత"},
    "degree": {"1": "° deg degree డిగ్రీ"},
    "celsius": {"1": "°c celsius degreecelsius degreescelsius డిగ్రీలసెల్సియస డిగ్రీలసెంటీగ్రేడ"},
    "fahrenheit": {"1": "°f fahrenheit degreesfahrenheit"},
    "force": {"1": "n newton న్యూటన", "1000": "kn"},
    "energy": {"1": "j joule జౌల", "1000": "kj kilojoule"},
    "power": {"1": "w watt వాట", "1000": "kw kilowatt"},
    "voltage": {"1": "v volt వోల్ట"},
    "current": {"1": "amp ampere ఆంపియర"},
    "resistance": {"1": "ω ohm ఓమ"},
    "frequency": {"1": "hz hertz", "1000": "khz"},
    "pressure": {"1": "pa pascal", "1000": "kpa"},
}
_ENDINGS = ("s", "ు", "్", "ం", "ి", "ల", "లు", "్ల", "్లు", "ుల", "ులు", "ాల", "ాలు")
_SIZES = {
    name + ending: (dimension, Fraction(size))
    for dimension, sizes in _UNITS.items()
    for size, names in sizes.items()
    for name in names.split()
    for ending in ("", *_ENDINGS)
    if len(name) > 1 or not ending  # `ms` is not metres.
}
_SQUARE = re.compile(r"(?:square|sq|చదరపు|చ)(.+)|(.+?)\^?[2²]")
_CUBE = re.compile(r"(?:cubic|cu|ఘనపు|ఘ)(.+)|(.+?)\^?[3³]")


@dataclass(frozen=True)
class Unit:
    """Units of one `dimension` convert by their `size`."""

    dimension: str
    size: Fraction = Fraction(1)


def as_unit(text: str) -> Unit | None:
    """A known unit, its square or cube, or one such over another."""
    text = re.sub(r"(?<=\S) per ", "/", normalize(text).replace("per cent", "%").replace("kmph", "km/h"))
    over, slash, under = re.sub(r"[\s.]", "", text).partition("/")
    first, second = _power(over), _power(under)
    if not slash or not first:
        return first
    return second and Unit(f"{first.dimension}/{second.dimension}", first.size / second.size)


def _power(name: str) -> Unit | None:
    if name in _SIZES:
        return Unit(*_SIZES[name])
    for power, pattern in ((2, _SQUARE), (3, _CUBE)):
        match = pattern.fullmatch(name)
        if match and (base := match[1] or match[2]) in _SIZES:
            dimension, size = _SIZES[base]
            if (dimension, power) == ("length", 3):
                return Unit("volume", 1000 * size**3)
            return Unit(f"{dimension}{power}", size**power)
    return None

"""Adds people to a gallery, so that each eye is kept under one name only."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from inkgrade.errors import ScanError, UsageError
from inkgrade.iris.code import SAME_EYE, codes_of, distances
from inkgrade.iris.gallery import Gallery, Person, key_of, tidy_name
from inkgrade.pages.page import Grey

MOST_PEOPLE, MOST_PICTURES = 1000, 10
# Stricter than for a match, since a new picture is compared with everyone's.
_ALREADY_ENROLLED = SAME_EYE - 0.03


class Enrolment:
    """Use it within `Gallery.changing`, and train afterwards."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._codes = {key_of(person.name): codes_of(person.strips) for person in gallery.people()}

    def add(self, name: str, pictures: Mapping[str, Grey], *, more: bool = False) -> Person:
        """`pictures` has strips by their sources. All are taken, or ScanError says why none is."""
        key = key_of(name)
        earlier = self._gallery.person(key)
        if earlier is None and len(self._codes) >= MOST_PEOPLE:
            raise UsageError(f"A gallery holds {MOST_PEOPLE:,} people at most; use another with --gallery")
        kept = [] if earlier is None else list(earlier.strips)
        strips = list({strip.tobytes(): strip for strip in (*kept, *pictures.values())}.values())
        if earlier and len(strips) == len(kept):
            return earlier
        if earlier and not more:
            raise ScanError(f"{earlier.name} is enrolled already; --add gives the same person more pictures")
        if not 0 < len(strips) <= MOST_PICTURES:
            raise ScanError(
                f"{name} would have {len(strips)} usable pictures, and needs 1 to {MOST_PICTURES}"
            )
        self._check_unclaimed(key, pictures)
        person = Person(earlier.name if earlier else tidy_name(name), np.stack(strips))
        self._gallery.save(person)
        self._codes[key] = codes_of(strips)
        return person

    def _check_unclaimed(self, key: str, pictures: Mapping[str, Grey]) -> None:
        if not (others := {other: codes for other, codes in self._codes.items() if other != key}):
            return
        apart = distances(codes_of(pictures.values()), np.concatenate(list(others.values())))
        picture, known = divmod(int(apart.argmin()), apart.shape[1])
        owners = [other for other, codes in others.items() for _ in codes]
        if apart.min() < _ALREADY_ENROLLED and (owner := self._gallery.person(owners[known])):
            raise ScanError(f"{list(pictures)[picture]}: this eye is enrolled already, as {owner.name}")

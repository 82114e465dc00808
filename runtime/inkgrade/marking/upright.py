"""Finds the answers on pages that were scanned sideways, upside down or askew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from inkgrade.marking.assigning import assign
from inkgrade.marking.key import Key
from inkgrade.marking.results import Answer, Region
from inkgrade.reading.results import PageReading


def assign_upright(pages: Sequence[PageReading], key: Key, incomplete: bool = False) -> dict[str, Answer]:
    """Margins and columns are judged on the upright page. The regions are in the input's pixels."""

    def as_scanned(region: Region) -> Region:
        page = pages[region.page]
        return replace(region, polygon=page.from_upright(region.polygon)) if page.turn else region

    answers = assign([page.upright() for page in pages], key, incomplete)
    return {
        name: replace(answer, regions=tuple(map(as_scanned, answer.regions)))
        for name, answer in answers.items()
    }

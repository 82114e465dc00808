"""The network says whom an iris is most like. Its code must then match theirs, or it is a stranger's."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from inkgrade.engine import open_runner
from inkgrade.errors import BundleError, UsageError
from inkgrade.iris.code import SAME_EYE, codes_of, distances
from inkgrade.iris.features import INPUT, OUTPUT, network_input
from inkgrade.iris.gallery import Gallery, key_of
from inkgrade.pages.page import Grey

# A softmax always names somebody. With only so many checked, a large class gives a stranger no more chances.
_SHORTLIST = 3


@dataclass(frozen=True)
class Match:
    """`person` is None for a stranger. `distance` is to the nearest code that was checked."""

    person: str | None
    distance: float


class Identifier:
    def __init__(self, gallery: Gallery, backend: str = "auto") -> None:
        self._gallery = gallery
        # An engine that is built while someone is being forgotten would bring their weights back.
        with gallery.lock() if backend != "cpu" and gallery.exists() else nullcontext():
            model = gallery.model()
            if not isinstance(keys := model.settings.get("people"), list):
                raise BundleError(
                    f"{gallery.network} is not this gallery's network. Run: inkgrade iris train"
                )
            self._keys: list[str] = keys
            self.runner = open_runner(model, backend)

    def __enter__(self) -> Identifier:
        return self

    def __exit__(self, *_: object) -> None:
        self.runner.close()

    def likeliest(self, strip: Grey) -> list[str]:
        """The keys of the network's first few choices, best first."""
        (scores,) = self.runner.run({INPUT: network_input(strip)[None]})[OUTPUT]
        return [self._keys[index] for index in np.argsort(-scores)[:_SHORTLIST]]

    def identify(self, strip: Grey) -> Match:
        code = codes_of([strip])
        people = filter(None, map(self._gallery.person, self.likeliest(strip)))
        apart = {person.name: float(distances(code, codes_of(person.strips)).min()) for person in people}
        near = [name for name, distance in apart.items() if distance < SAME_EYE]
        return Match(near[0] if len(near) == 1 else None, min(apart.values(), default=0.5))

    def verify(self, name: str, strip: Grey) -> Match:
        """A match only if the iris is identified as theirs. The distance is to their own codes."""
        if (claimed := self._gallery.person(key_of(name))) is None:
            raise UsageError(f"{name} is not enrolled")
        found = self.identify(strip)
        if found.person == claimed.name:
            return found
        return Match(None, float(distances(codes_of([strip]), codes_of(claimed.strips)).min()))

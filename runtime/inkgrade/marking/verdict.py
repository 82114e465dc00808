"""What the rules for one type of question make of an answer."""

from __future__ import annotations

from dataclasses import dataclass

# A misread letter or question number can pass for the key's answer at high confidence. A zero needs more.
SURE_TO_AWARD = 0.97
SURE_TO_REFUSE = 0.99


@dataclass(frozen=True)
class Verdict:
    """`needs` is the confidence at which the share of the marks is final; None is never.

    `reading` is the probability that the writing earns this share, from rules that weighed the recognizer's
    probabilities themselves. It then stands in for the answer's own reading confidence.

    A written answer's `share` is an average over the marks that it may deserve. `mark` is then the one to
    give, and `scoring` the probability that it is fair.
    """

    share: float
    reason: str
    needs: float | None = None
    reading: float | None = None
    mark: float | None = None
    scoring: float = 1.0

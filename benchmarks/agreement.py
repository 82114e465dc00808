"""How well marks agree with a teacher's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from inkgrade.marking.results import Mark


@dataclass(frozen=True)
class Agreement:
    """`within` (half a mark), `exact` and `precision` (of full marks) are over the decided rows.

    `pearson`, `kappa` (quadratic, in half marks) and `auc` (for full marks) are of all rows' suggestions.
    """

    rows: int
    decided: float
    within: float
    exact: float
    precision: float
    pearson: float
    kappa: float
    auc: float

    @classmethod
    def of(cls, pairs: Sequence[tuple[Mark, float]]) -> Agreement:
        given = np.array([truth for _, truth in pairs])
        suggested, most = np.array([(mark.suggested, mark.max_marks) for mark, _ in pairs]).T
        marks = np.array([math.nan if mark.mark is None else mark.mark for mark, _ in pairs])
        errors = np.abs(marks - given)[~np.isnan(marks)]
        halves = [np.rint(2 * values).astype(int) for values in (suggested, given)]
        return cls(
            len(pairs),
            len(errors) / len(pairs),
            _mean(errors <= 0.5),
            _mean(errors == 0),
            _mean((given == most)[marks == most]),
            float(np.corrcoef(suggested, given)[0, 1]),
            cohen_kappa_score(*halves, labels=range(int(2 * most.max()) + 1), weights="quadratic"),
            roc_auc_score(given == most, suggested / most),
        )


def print_agreements(rows: dict[str, Agreement]) -> None:
    print("| | Rows | Decided | Within half a mark | Exact | Precision | Pearson | Quadratic kappa | AUC |")
    print("|---" * 9 + "|")
    for name, each in rows.items():
        shares = [percent(share) for share in (each.decided, each.within, each.exact, each.precision)]
        numbers = [f"{value:.2f}" for value in (each.pearson, each.kappa, each.auc)]
        print(f"| {' | '.join([name, str(each.rows), *shares, *numbers])} |")


def percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.0%}"


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else math.nan

"""A comparison in words for the teacher."""

from __future__ import annotations

from inkgrade.marking.written import findings
from inkgrade.marking.written.comparison import Comparison

_HEADINGS = {
    findings.FOUND: "found",
    findings.PARTLY: "partly found",
    findings.CONTRADICTED: "contradicts",
    findings.DENIED: "negation differs from the key",
    findings.SWAPPED: "swapped",
    findings.HEDGED: "only one of several guesses",
    findings.MISSED: "missed",
}
_LONGEST_LABEL, _MOST_POINTS = 60, 8


def reason(comparison: Comparison) -> str:
    if comparison.copied:
        return "repeats the question"
    parts = []
    for state, heading in _HEADINGS.items():
        labels = [_label(each) for each in comparison.findings if each.state == state]
        # With `any two of`, the other points were not wanted.
        if labels and not (state == findings.MISSED and comparison.share == 1):
            more = f" and {len(labels) - _MOST_POINTS} more" if len(labels) > _MOST_POINTS else ""
            parts.append(f"{heading}: {', '.join(labels[:_MOST_POINTS])}{more}")
    return "; ".join(filter(None, [*parts, comparison.doubt]))


def _label(finding: findings.Finding) -> str:
    label = finding.point.label
    if len(label) > _LONGEST_LABEL:
        label = label[:_LONGEST_LABEL].rsplit(" ", 1)[0] + " …"
    return f"“{label}”" + (f" (has “{finding.instead}”)" if finding.instead else "")

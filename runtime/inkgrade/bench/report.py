"""A run as text, and two runs side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from inkgrade.bench.results import TOTAL, Result, Run
from inkgrade.errors import UsageError

_MISSING = "-"


def describe(run: Run) -> str:
    facts = {**run.subject, **run.machine}
    parts = ["\n".join(f"{name}: {value}" for name, value in facts.items())]
    if run.measured:
        parts.append(_summary(run))
    if any(len(result.stages_ms) > 1 for result in run.measured):
        rows = [
            [
                result.label if not index else "",
                stage,
                str(len(times)),
                *map(_figure, result.percentiles(stage)),
            ]
            for result in run.measured
            for index, (stage, times) in enumerate(result.stages_ms.items())
        ]
        parts.append(_table(["setting", "stage", "timings", "p50 ms", "p95 ms", "p99 ms"], rows, words=2))
    notes = [f"{result.label} FAILED: {result.error}" for result in run.results if result.error]
    notes += dict.fromkeys(f"{result.backend}: {result.description}" for result in run.measured)
    return "\n\n".join([*parts, "\n".join(notes)])


def compare(before: Run, after: Run) -> str:
    earlier = {result.label: result for result in before.measured}
    later = {result.label: result for result in after.measured}
    if not earlier.keys() & later.keys():
        raise UsageError(
            f"The runs have no setting in common. The first has: {'; '.join(earlier) or 'none'}. "
            f"The second has: {'; '.join(later) or 'none'}."
        )
    old, new = {**before.subject, **before.machine}, {**after.subject, **after.machine}
    changed = [
        f"{name}: {old.get(name, _MISSING)} -> {new.get(name, _MISSING)}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    rows = []
    for label in filter(later.__contains__, earlier):
        first, second = dict(_figures(earlier[label], before.unit)), dict(_figures(later[label], after.unit))
        for index, name in enumerate(name for name in first if name in second):
            change = f"{second[name] / first[name] - 1:+.1%}" if first[name] else _MISSING
            rows.append(["" if index else label, name, _figure(first[name]), _figure(second[name]), change])
    alone = [f"Only in the first: {label}" for label in earlier if label not in later]
    alone += [f"Only in the second: {label}" for label in later if label not in earlier]
    parts = [
        "\n".join(changed) or "The machine, the versions and the input are the same.",
        _table(["setting", "figure", "first", "second", "change"], rows, words=2),
        "\n".join(alone),
    ]
    return "\n\n".join(filter(None, parts))


def _summary(run: Run) -> str:
    columns = [_headline(result, run.unit) for result in run.measured]
    for column, result in zip(columns, run.measured, strict=True):
        column["x PyTorch"] = _against_pytorch(result, run)
    names = [name for name in columns[0] if any(column[name] is not None for column in columns)]
    rows = [
        [result.label, *(_figure(column[name]) for name in names)]
        for result, column in zip(run.measured, columns, strict=True)
    ]
    return _table(["setting", *names], rows, words=1)


def _headline(result: Result, unit: str) -> dict[str, float | None]:
    gap = result.difference_from_fp32
    return {
        **dict(zip(("p50 ms", "p95 ms", "p99 ms"), result.percentiles(), strict=True)),
        f"{unit}/s": result.per_second,
        "cold start s": result.cold_start_s,
        "build s": result.build_s,
        "host MiB": result.peak_host_mib,
        "device MiB": result.peak_device_mib,
        "watts": result.watts,
        "% off fp32": None if gap is None else round(100 * gap, 2),
    }


def _figures(result: Result, unit: str) -> Iterator[tuple[str, float]]:
    yield from ((name, value) for name, value in _headline(result, unit).items() if value is not None)
    for stage in result.stages_ms:
        if stage != TOTAL:
            yield f"{stage}, p50 ms", result.percentiles(stage)[0]


def _against_pytorch(result: Result, run: Run) -> float | None:
    """How many times as fast as the fastest PyTorch on the same device."""
    rival = "pytorch" if result.backend in ("cpu", "pytorch") else "pytorch-cuda"
    rivals = [each for each in run.measured if (each.backend, each.workload) == (rival, result.workload)]
    return min(each.percentiles()[0] for each in rivals) / result.percentiles()[0] if rivals else None


def _figure(value: float | None) -> str:
    if value is None:
        return _MISSING
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> str:
    """The first `words` columns are text, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{'<' if at < words else '>'}{widths[at]}}" for at, cell in enumerate(row))
        for row in (header, *rows)
    )

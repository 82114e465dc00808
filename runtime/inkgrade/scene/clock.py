"""Follows a camera's printed clock through its frames, and reports where it is wrong, stops or jumps."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from inkgrade.scene.results import Finding, FrameReading, certainty
from inkgrade.scene.stamps import ORDERS, Stamp, find_stamp

_DAY = 86_400
# A reading below the first is left out. One below the second counts only if the next or last frame agrees.
_LEGIBLE, _SURE = 0.3, 0.9
_JITTER = 1.0  # seconds; a camera redraws its clock a little late
_DRIFT = 0.01  # a video's own frame rate is seldom truer than this
_LONGEST_UNREAD = 5  # frames


@dataclass(frozen=True)
class _Tick:
    page: int
    at: float  # seconds into the video
    stamp: Stamp
    sure: bool
    second: int  # of the day
    day: int | None  # an ordinal


def check_clock(
    frames: Sequence[FrameReading], start: datetime | time | None, tolerance: float, order: str | None
) -> list[Finding]:
    """`start` is the true time of the first frame. Without `order`, dates are read the way that fits best."""
    stamps = [(frame, *seen) for frame in frames if (seen := _stamp_of(frame))]
    tried = [_check(frames, stamps, start, tolerance, each) for each in ([order] if order else ORDERS)]
    return min(tried, key=len)


def _stamp_of(frame: FrameReading) -> tuple[Stamp, bool] | None:
    stamp = find_stamp(" ".join(line.text for line in frame.lines))
    if stamp is None:
        return None
    chance, start = 1.0, 0
    for line in frame.lines:
        if start < stamp.span[1] and start + len(line.text) > stamp.span[0]:
            chance = min(chance, certainty(line))
        start += len(line.text) + 1
    return (stamp, chance >= _SURE) if chance >= _LEGIBLE else None


def _check(
    frames: Sequence[FrameReading],
    stamps: list[tuple[FrameReading, Stamp, bool]],
    start: datetime | time | None,
    tolerance: float,
    order: str,
) -> list[Finding]:
    ticks, unreal = [], []
    for frame, stamp, sure in stamps:
        day = (stamp.dates or {}).get(order)
        if stamp.second is None or (stamp.dates is not None and day is None):
            unreal += [(frame.page, f"{stamp.text} is not a real date and time")] * sure
            continue
        if day and stamp.weekday not in (None, day.weekday()):
            unreal += [(frame.page, f"the weekday is not that of {day}")] * sure
        ticks.append(
            _Tick(frame.page, frame.seconds or 0, stamp, sure, stamp.second, day.toordinal() if day else None)
        )
    ends, ticks = ticks[:1] + ticks[1:][-1:], _without_misreadings(ticks)
    # One frame in a long video is more likely misread than misprinted.
    findings = [Finding("wrong_time", *unreal[0])] if len(unreal) >= min(2, max(1, len(frames) - 1)) else []
    findings += _unread(frames, {tick.page for tick in ticks} | {page for page, _ in unreal})
    # At either end, nothing tells an unclear misreading from a jump.
    doubtful = [end for end in ends if ticks and end not in (ticks[0], ticks[-1])]
    findings += [Finding("unread", end.page, "the clock is unclear, but may have jumped") for end in doubtful]
    if start is not None:
        findings += _wrong(ticks, start, tolerance)
    return [*findings, *_unsteady(ticks)]


def _advance(first: _Tick, second: _Tick) -> int:
    """How far the clock moved. With no date, the day is the one that is nearest to the video's own time."""
    seconds = second.second - first.second
    if first.day and second.day:
        return (second.day - first.day) * _DAY + seconds
    return seconds + _DAY * round((second.at - first.at - seconds) / _DAY)


def _gain(first: _Tick, second: _Tick) -> float:
    return _advance(first, second) - (second.at - first.at)


def _runs(first: _Tick, second: _Tick) -> bool:
    slack = max(first.stamp.step, second.stamp.step) + _JITTER + _DRIFT * (second.at - first.at)
    return abs(_gain(first, second)) < slack


def _agree(first: _Tick, second: _Tick) -> bool:
    return _runs(first, second) or not _advance(first, second)


def _without_misreadings(ticks: list[_Tick]) -> list[_Tick]:
    """Drops a value that no neighbour supports, unless it is sure and they disagree with each other too."""
    kept = []
    for index, tick in enumerate(ticks):
        before, after = ticks[max(0, index - 1) : index], ticks[index + 1 : index + 2]
        supported = any(_agree(other, tick) for other in before) or any(
            _agree(tick, other) for other in after
        )
        if supported or (tick.sure and not (before and after and _agree(*before, *after))) or len(ticks) == 1:
            kept.append(tick)
    return kept


def _unread(frames: Sequence[FrameReading], read: set[int]) -> Iterator[Finding]:
    for is_read, group in itertools.groupby(frames, lambda frame: frame.page in read):
        run = list(group)
        if not is_read and (len(run) > _LONGEST_UNREAD or not read):
            where = f" on {len(run)} frames from here" if len(run) > 1 else ""
            yield Finding("unread", run[0].page, f"no clock could be read{where}")


def _wrong(ticks: list[_Tick], start: datetime | time, tolerance: float) -> Iterator[Finding]:
    """Once for each stretch."""

    def error(tick: _Tick) -> float:
        second = start.hour * 3600 + start.minute * 60 + start.second
        day = start.toordinal() if isinstance(start, datetime) else None
        return _gain(_Tick(0, 0, tick.stamp, True, second, day), tick)

    def is_wrong(tick: _Tick) -> bool:
        return not -tolerance - tick.stamp.step < error(tick) <= tolerance

    for wrong, group in itertools.groupby(ticks, is_wrong):
        if wrong:
            tick, *later = group
            gap = f"{_spell(error(tick))} {'ahead of' if error(tick) > 0 else 'behind'} the expected time"
            if tick.sure or later:
                yield Finding("wrong_time", tick.page, f"the clock shows {tick.stamp.text}, {gap}")
            else:
                yield Finding("unread", tick.page, f"the clock is unclear, but may be {gap}")


def _unsteady(ticks: list[_Tick]) -> Iterator[Finding]:
    """Sorts the steps between frames into frozen, running and jumping, and reports each run of them once."""
    frozen: set[int] = set()
    for _, same in itertools.groupby(ticks, lambda tick: (tick.day, tick.second)):
        run = list(same)
        if run[-1].at - run[0].at > run[0].stamp.step + _JITTER:
            frozen.update(tick.page for tick in run[1:])

    def state(step: tuple[_Tick, _Tick]) -> str:
        return "frozen" if step[1].page in frozen else "running" if _runs(*step) else "jumping"

    for kind, group in itertools.groupby(itertools.pairwise(ticks), state):
        steps = list(group)
        (first, second), last = steps[0], steps[-1][1]
        if kind == "frozen":
            message = f"the clock stays at {first.stamp.text} for {_spell(last.at - first.at)}"
            yield Finding("frozen_clock", first.page, message)
        elif kind == "jumping":
            gain = _gain(first, second)
            message = (
                f"the clock jumps {_spell(gain)} {'forward' if gain > 0 else 'back'}, "
                f"from {first.stamp.text} to {second.stamp.text}"
            )
            more = f", and again on the next {len(steps) - 1} frames" if len(steps) > 2 else ""
            yield Finding("jumping_clock", second.page, message + (more or ", and again" * (len(steps) > 1)))
        elif not _runs(first, last):
            message = (
                f"the clock moves {_spell(_advance(first, last))} in {_spell(last.at - first.at)} of video"
            )
            yield Finding("drifting_clock", first.page, message)


def _spell(seconds: float) -> str:
    return str(timedelta(seconds=round(abs(seconds))))

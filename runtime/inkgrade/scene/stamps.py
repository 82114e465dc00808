"""Finds the date and time in what a camera prints, in any of the usual forms."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

ORDERS = ("ymd", "dmy", "mdy")
# Not the calendar module's, which follow the locale.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]{{0,6}}"

_TIMES = [
    re.compile(
        rf"(?:(?P<before>(?<![a-z])[ap]m|[上下]午) ?)?{digits}(?: ?(?P<after>[ap]m)(?![a-z]))?", re.I | re.A
    )
    for digits in (
        r"(?P<hour>\d\d?) ?[:;时] ?(?P<minute>\d\d) ?[:;分] ?(?P<second>\d\d)(?:秒|[:;.,]\d{1,3})?",
        r"(?<![\d:;])(?P<hour>\d\d?)[:时](?P<minute>\d\d)(?P<second>)(?![\d:;])",
        r"(?<![\d.-])(?P<hour>\d\d)[.-](?P<minute>\d\d)[.-](?P<second>\d\d)(?!\d)",
    )
]
# The number in `Hall 2 - 14/03/26` or `CAM01-14-03-2026` does not start a date.
_CAMERA_NUMBER = r"\d\d?(?: - \d\d?[-/.]| ?[-/.] ?\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d)"
_DATES = [
    re.compile(pattern, re.I | re.A)
    for pattern in (
        r"(?P<y>\d{4}) ?[-/.年] ?(?P<m>\d\d?) ?[-/.月] ?(?P<d>\d\d?)",
        r"(?P<m>\d\d?) ?月 ?(?P<d>\d\d?) ?日 ?(?P<y>\d{4})",
        rf"(?<!\d)(?!{_CAMERA_NUMBER})(\d\d?) ?[-/.] ?(\d\d?) ?[-/.] ?(\d{{4}}|\d\d)(?!\d)",
        rf"(?P<y>\d{{4}})[-/. ]{_MONTH}[-/. ](?P<d>\d\d?)(?!\d)",
        rf"(?<!\d)(?P<d>\d\d?)[-/. ]?{_MONTH}[-/., ]{{0,2}}(?P<y>\d{{4}}|\d\d)(?!\d)",
        rf"{_MONTH}[-/. ]{{0,2}}(?P<d>\d\d?)[-/., ]{{1,2}}(?P<y>\d{{4}}|\d\d)(?!\d)",
        rf"{_MONTH} ?(?P<d>\d\d?) ?\n{{7,}} ?(?:[a-z]{{3,4}} )?(?P<y>\d{{4}})(?!\d)",  # round the time
        r"(?<!\d)(?P<y>(?:19|20)\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)(?!\d)",
    )
]
_DAY_NAME = "|".join(f"{day[:3]}(?:{day[3:]})?" for day in _WEEKDAYS)
_WEEKDAY = re.compile(rf"(?:星期|周)([一二三四五六日天])|(?<![a-z])({_DAY_NAME})(?![a-z])", re.I | re.A)
_SCRAP = re.compile(r"\d[:;./-]?\Z")  # before a date, it shows that a digit was read twice
_NEAR = 3  # characters between a weekday and the rest of its stamp


@dataclass(frozen=True)
class Stamp:
    """`dates` has the day for each of ORDERS that gives a real one, and is None where no date is printed."""

    text: str
    span: tuple[int, int]
    second: int | None  # of the day; None where there is no such time, as for 25:61
    step: int  # the seconds between one value and the next
    dates: Mapping[str, date] | None
    weekday: int | None


def find_stamp(text: str) -> Stamp | None:
    """The likeliest camera clock in the text. It needs a time of day, and takes the nearest date."""
    days = [match for pattern in _DATES for match in pattern.finditer(_without_times(text))]
    for clock in _clocks(text, days):
        others = [day for day in days if "\n" * 7 in day[0] or _gap(day.span(), clock.span()) >= 0]
        day = min(others, key=lambda day: _gap(day.span(), clock.span()), default=None)
        start, end = min((day or clock).start(), clock.start()), max((day or clock).end(), clock.end())
        named = [match for match in _WEEKDAY.finditer(text) if _gap(match.span(), (start, end)) <= _NEAR]
        return Stamp(
            " ".join(text[start:end].split()),
            (start, end),
            _second_of_day(clock),
            1 if clock["second"] else 60,
            _dates(day) if day else None,
            _weekday(named[0]) if named else None,
        )
    return None


def plausibility(text: str) -> int:
    """One each for a real time of day with its seconds, a real date, and a weekday with that date."""
    clock, rest = _TIMES[0].search(text), _without_times(text)
    days = [day for pattern in _DATES[:-1] for day in pattern.finditer(rest)]
    has_date = any(_dates(day) for day in days if not _SCRAP.search(rest[: day.start()]))
    has_time = clock is not None and _second_of_day(clock) is not None
    return has_time + has_date + (has_date and _WEEKDAY.search(rest) is not None)


def _without_times(text: str) -> str:
    return _TIMES[0].sub(lambda match: "\n" * len(match[0]), text)


def _clocks(text: str, days: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Those with seconds first, and among them those beside a date."""
    for pattern in _TIMES[:2]:
        yield from sorted(
            pattern.finditer(text),
            key=lambda clock: min((_gap(day.span(), clock.span()) for day in days), default=0),
        )
    if days:  # 10.24.05 is a time only after a date.
        yield from _TIMES[2].finditer(text, days[0].end())


def _gap(first: tuple[int, int], second: tuple[int, int]) -> int:
    """Negative where they overlap."""
    return max(first[0], second[0]) - min(first[1], second[1])


def _second_of_day(clock: re.Match[str]) -> int | None:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if (half := (clock["after"] or clock["before"] or "").lower()) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    return hour * 3600 + minute * 60 + second if hour < 24 and max(minute, second) < 60 else None


def _dates(day: re.Match[str]) -> dict[str, date]:
    if named := day.groupdict():
        if "name" in named:
            named["m"] = str(_MONTHS.index(named["name"].casefold()) + 1)
        readings = dict.fromkeys(ORDERS, named)
    else:
        readings = {order: dict(zip(order, day.groups(), strict=True)) for order in ORDERS}
    dates = {}
    for order, parts in readings.items():
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 1900 if year >= 70 else 2000
        with suppress(ValueError):
            if year >= 1900:
                dates[order] = date(year, int(parts["m"]), int(parts["d"]))
    return dates


def _weekday(match: re.Match[str]) -> int:
    if match[1]:
        return min(6, "一二三四五六日天".index(match[1]))
    return [day[:3] for day in _WEEKDAYS].index(match[2][:3].casefold())

"""Parsing a camera's stamp, and checking its clock and place, on readings that are given as text."""

import random
import string
from datetime import date, datetime, time, timedelta

import pytest

from inkgrade.errors import UsageError
from inkgrade.reading import Line
from inkgrade.scene import Checker, Expected, FrameReading
from inkgrade.scene.stamps import find_stamp, plausibility

START = datetime(2026, 3, 14, 9, 30)
ALPHABET = string.ascii_letters + string.digits + "第一二考场东西门"


def video(texts, every=1.0, confidence=1.0):
    def lines(text):
        return tuple(Line(part, confidence, (), ()) for part in text.split("\n") if part)

    return [FrameReading("a", at + 1, 1, 1, lines(text), seconds=at * every) for at, text in enumerate(texts)]


def clock(seconds, form="%Y-%m-%d %H:%M:%S", start=START):
    return [f"{start + timedelta(seconds=second):{form}}" for second in seconds]


def faults(frames, **expected):
    return [(item.kind, item.page) for item in Checker(Expected(**expected), ALPHABET).check(frames)]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14 21:05:09",
        "2026/03/1421:05:09",
        "CAM 05 14/03/2026 21:05:09",
        "Hall 2 - 14/03/26 21:05:09",
        "CAM01-14-03-2026 21:05:09",
        "14 - 03 - 2026 21:05:09",
        "03-14-2026 Sat 09:05:09 PM",
        "21:05:09 14.03.26",
        "14.03.2026 21.05.09",
        "2026年03月14日 星期六 21:05:09",
        "2026年3月14日 下午 9时05分09秒",
        "Mar.14,2026 9:05:09pm",
        "14-MAR-2026 21;05;09;24",
        "Sat Mar 14 21:05:09 2026",
        "Sat Mar 14 21:05:09 IST 2026",
        "20260314 21:05:09.250",
        "Ends 12:00 and 13:15:00 then 2026-03-14 21:05:09",
    ],
)
def test_the_usual_forms_are_understood(text):
    stamp = find_stamp(text)
    assert stamp.second == 21 * 3600 + 5 * 60 + 9 and date(2026, 3, 14) in stamp.dates.values()
    assert stamp.weekday in (None, 5)


def test_any_moment_survives_printing_and_any_text_is_safe():
    rng = random.Random(0)
    for _ in range(300):
        moment = START + timedelta(seconds=rng.randrange(-(10**9), 10**9))
        order, day = rng.choice([("ymd", "%Y-%m-%d"), ("dmy", "%d/%m/%y"), ("mdy", "%m.%d.%Y")])
        stamp = find_stamp(f"{moment:{day} %a {rng.choice(['%H:%M:%S', '%I:%M:%S %p'])}}")
        assert datetime.combine(stamp.dates[order], time()) + timedelta(seconds=stamp.second) == moment
        assert stamp.weekday == moment.weekday()
        noise = "".join(rng.choices([*"0123456789" * 2, *":::;/-. 年月日时", "PM", "mar", "星期天"], k=40))
        assert plausibility(noise) in range(4) and ((found := find_stamp(noise)) is None or found.text)


@pytest.mark.parametrize("every", [0.2, 1, 7.5])
@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S", "%m-%d-%y %a\n%I:%M:%S %p", "%H:%M:%S", "%H:%M"])
def test_a_true_clock_passes_through_midnight(form, every):
    start = datetime(2026, 3, 4, 23, 59, 50)
    frames = video(clock([0.4 + at * every for at in range(90)], form, start), every)
    assert faults(frames, time=start, tolerance=1) == faults(frames) == []


def test_a_wrong_clock_is_reported_once_with_its_error():
    frames = video(clock(range(300, 310)))
    (finding,) = Checker(Expected(START), ALPHABET).check(frames)
    assert finding.kind == "wrong_time" and "0:05:00 ahead" in finding.message
    assert faults(frames, time=START, tolerance=301) == faults(frames, time=time(9, 35)) == []
    assert faults(frames, time=START + timedelta(days=1, minutes=5)) == [("wrong_time", 1)]


def test_the_order_of_a_date_can_be_insisted_on():
    frames = video(["04/03/2026 09:30:00"])
    assert faults(frames, time=datetime(2026, 4, 3, 9, 30)) == []
    assert faults(frames, time=datetime(2026, 4, 3, 9, 30), date_order="dmy") == [("wrong_time", 1)]


@pytest.mark.parametrize("text", ["2026-02-30 09:30:00", "2026-03-14 25:30:00", "2026-03-14 Mon 09:30:00"])
def test_an_impossible_stamp_is_wrong(text):
    assert faults(video([text])) == [("wrong_time", 1)]


@pytest.mark.parametrize(
    ("seconds", "found"),
    [
        ([0, 1, 2, 2, 2, 2, 2], [("frozen_clock", 3)]),
        ([0, 1, 1, 1, 1, 1, 6, 7], [("frozen_clock", 2), ("jumping_clock", 7)]),
        ([0, 1, 2, 63, 64, 65], [("jumping_clock", 4)]),
        ([0, 1, 2, -10, -9], [("jumping_clock", 4)]),
        ([0, 1, 2, 3, 600], [("jumping_clock", 5)]),
        ([0, 30, 60, 90, 120], [("jumping_clock", 2)]),
        ([0, 2, 4, 6, 8, 10], [("drifting_clock", 1)]),
        ([0, 1, 1, 3, 4, 5], []),
        ([0, 1, 7, 3, 4], []),  # one misread digit
    ],
)
def test_a_clock_that_does_not_keep_time(seconds, found):
    assert faults(video(clock(seconds))) == found


def test_an_unsure_reading_is_no_fault_and_no_pass():
    assert faults(video(clock([0, 1, 2, 600]), confidence=0.97)) == [("unread", 4)]
    assert faults(video(clock([600]), confidence=0.97), time=START) == [("unread", 1)]
    assert faults(video(["Hall 2"] * 2)) == [("unread", 1)]
    assert faults(video([*clock(range(3)), *[""] * 8])) == [("unread", 4)]


@pytest.mark.parametrize(
    ("printed", "place", "kind"),
    [
        ("EXAM HALL-2", "Exam hall 2", None),
        ("Camera O1", "Camera 01", None),
        ("Hall\n2", "Hall 2", None),
        ("Cafe", "Café", None),
        ("东门 第二考场", "第二考场", None),
        ("Hall 21", "Hall 2", "wrong_place"),
        ("Hall B", "Hall A", "wrong_place"),
        ("西门", "东门", "wrong_place"),
        ("", "Hall 2", "wrong_place"),
        ("\ufffd东门", "霖东门", "unread"),
    ],
)
def test_the_place(printed, place, kind):
    frames = video([f"{stamp}\n{printed}" for stamp in clock(range(4))])
    assert faults(frames, place=place) == ([(kind, 1)] if kind else [])


def test_a_place_may_be_hidden_for_a_moment_but_not_changed():
    names = ["Hall 2", "", "Hall 2", "Hall 3", "Hall 3", "Hall 3"]
    frames = video([f"{stamp}\n{name}" for stamp, name in zip(clock(range(6)), names, strict=True)])
    assert faults(frames, place="Hall 2") == [("wrong_place", 4)]


@pytest.mark.parametrize("wrong", [{"place": "గది 2"}, {"place": " "}, {"tolerance": -1}, {"date_order": "d"}])
def test_what_cannot_be_checked_is_refused(wrong):
    with pytest.raises(UsageError):
        faults([], **wrong)

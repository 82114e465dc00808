"""What cameras print and signs say: time stamps, places, words and codes. And the classes that spell them."""

from __future__ import annotations

import functools
import string
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import wordfreq

from inkgrade.scene.strips import UNKNOWN

_NUMERALS = "一二三四五六七八九十"
_PLACES: dict[str, list[str]] = {}
for _line in Path(__file__).with_name("places.txt").read_text(encoding="utf-8").splitlines():
    if not _line.startswith("#"):
        _PLACES.setdefault(_line.split()[0], []).extend(_line.split()[1:])

LATIN = string.digits + string.ascii_letters + "-/:;.,_#()[]&'!?%+@*=°"
CHINESE = "".join(
    sorted({*"年月日时分秒星期周天上下午第", *_NUMERALS, *"".join(map("".join, _PLACES.values()))})
)
ALPHABET = ("", " ", UNKNOWN, *LATIN, *CHINESE)
_CLASSES = {token: index for index, token in enumerate(ALPHABET)}

_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y") * 3,
    *("%d.%m.%Y", "%Y.%m.%d", "%d/%m/%y", "%m-%d-%y", "%y/%m/%d", "%d.%m.%y", "%m/%d/%y"),
    *("%d %b %Y", "%b %d %Y", "%d-%b-%Y", "%b.%d,%Y", "%d/%b/%y", "%B %d, %Y", "%Y%m%d"),
)
_CAMERAS = ("Cam", "Camera", "CH", "Ch", "Channel", "IPC", "IPCamera", "DVR", *("CAM", "Camera") * 2)
_SPOTS = (
    *("Hall", "Exam Hall", "Room", "Class", "Gate", "Main Gate", "Entrance", "Exit", "Lobby", "Office"),
    *("Corridor", "Lab", "Library", "Parking", "Floor", "Front Door", "Back", "Yard", "Store", "Block"),
    *("Stairs", "Lift", "North", "South", "East", "West", "REC", "LIVE", "PLAY", "Centre", "School"),
)


def to_classes(text: str) -> list[int]:
    return [_CLASSES.get(character, _CLASSES[UNKNOWN]) for character in text]


def stamp(rng: Random, chinese: bool = False) -> str:
    moment = datetime(1995, 1, 1) + timedelta(seconds=rng.randrange(50 * 365 * 86400))
    date, clock = moment.strftime(rng.choice(_DATES)), _clock(moment, rng)
    weekday = moment.strftime(rng.choice(("%a", "%a", "%a", "%A", "(%a)")))
    if chinese:
        date = moment.strftime(
            rng.choice(("%Y年%m月%d日", "%Y年%m月%d日", "%m月%d日%Y年", "%Y-%m-%d", "%m-%d-%Y"))
        )
        weekday = rng.choice(("星期", "星期", "星期", "周")) + rng.choice("一二三四五六日一二三四五六天")
        if rng.random() < 0.25:
            clock = moment.strftime(rng.choice(("%H时%M分%S秒", "上午 %I:%M:%S", "下午 %I:%M:%S")))
    parts = rng.choices(
        ([date, clock], [date, weekday, clock], [date, clock, weekday], [clock, date], [date], [clock]),
        (2, 8, 2, 0, 1, 0.5) if chinese else (8, 3, 1, 1, 2, 4),
    )[0]
    if not chinese and rng.random() < 0.1:
        parts.insert(rng.choice((0, len(parts))), rng.choice((camera_name, camera_name, code))(rng))
    text = " ".join(parts)
    if rng.random() < 0.3:
        # A model that knew only real dates would put a broken clock right, and hide the fault.
        text = "".join(rng.choice(string.digits) if c.isdigit() and rng.random() < 0.5 else c for c in text)
    return text.upper() if rng.random() < 0.25 else text


def _clock(moment: datetime, rng: Random) -> str:
    forms = {
        "%H:%M:%S": 14,
        "%I:%M:%S %p": 3,
        "%I:%M:%S%p": 1,
        "%p %I:%M:%S": 0.4,
        "%H:%M": 1,
        "%I:%M %p": 0.5,
        f"%H:%M:%S.{rng.randrange(1000):03}": 1,
        f"%H:%M:%S{rng.choice('::.;')}{rng.randrange(60):02}": 2,
        f"%H;%M;%S;{rng.randrange(30):02}": 0.4,
        "%H.%M.%S": 0.3,
        "%H-%M-%S": 0.2,
    }
    text = moment.strftime(rng.choices(list(forms), list(forms.values()))[0])
    text = text.removeprefix("0") if rng.random() < 0.15 else text
    return text.lower() if rng.random() < 0.1 else text


def camera_name(rng: Random) -> str:
    name = rng.choice(rng.choice((_CAMERAS, _SPOTS)))
    number = f"{rng.randrange(1, rng.choice((10, 17, 33, 400))):0{rng.randint(1, 2)}}"
    if rng.random() < 0.85:
        name += rng.choice((" ", " ", " ", "", "", "-", "_", ":", " #")) + number
    if rng.random() < 0.2:
        name += " " + rng.choice((rng.choice(_SPOTS), word(rng)))
    return name.upper() if rng.random() < 0.3 else name


def chinese_place(rng: Random) -> str:
    def pick(kind: str) -> str:
        return rng.choice(_PLACES[kind])

    number = rng.choice((rng.choice(_NUMERALS), str(rng.randrange(1, 30)), f"{rng.randrange(400):02}"))
    parts = (
        (0.45, pick("region") + pick("suffix")),
        (0.55, pick("site")),
        (0.35, rng.choice(("", "", "", "第", rng.choice("ABCD"))) + number + pick("counter")),
        (0.3, pick("position")),
        (0.75, pick("spot")),
        # Names are made of any characters, so each must be known by its shape and not by its neighbours.
        (0.5, "".join(rng.choices(CHINESE, k=rng.randint(1, 5)))),
        (0.15, "".join(rng.choices(_other_chinese(), k=rng.randint(1, 2)))),
    )
    chosen = [part for chance, part in parts if rng.random() < chance] or [pick("spot")]
    chosen.insert(rng.randrange(len(chosen)), chosen.pop())
    return rng.choice(("",) * 8 + (" ", "-")).join(chosen) + (number if rng.random() < 0.15 else "")


def word(rng: Random) -> str:
    words = _english()
    text = words[int(len(words) * rng.random() ** 2.5)]
    if rng.random() < 0.08:
        # Narrow letters side by side are the hardest for CTC to count.
        at = rng.randint(1, len(text))
        return (text[:at] + rng.choice(("ll", "ll", "ill", "li", "tt", "ff", "l")) + text[at:]).title()
    return rng.choice((str.upper, str.upper, str.upper, str.title, str.title, str.lower))(text)


def sign(rng: Random) -> str:
    """A word, or a few with the numbers and marks that labels have."""
    if rng.random() < 0.7:
        return word(rng)
    forms = (
        *("{} {}", "{} {}", "{} {} {}", "{}: {n}", "{} {n}", "{}, {}", "{}.", "{} & {}", "{}'s", "({})"),
        *("{}!", "{}?", "{n}% {}", "www.{}.com", "{}@{}", "{}-{}", "[{}]", "{n}°C", "{}={n}", "+{n}"),
        "{n}.{n}",
    )
    return rng.choice(forms).format(word(rng), word(rng), word(rng), n=rng.randrange(10 ** rng.randint(1, 4)))


def code(rng: Random) -> str:
    """A serial number, a part's mark or a number plate."""
    capitals = string.ascii_uppercase + string.digits * 3
    characters = rng.choice((capitals, capitals, capitals, string.digits, string.ascii_letters, LATIN))
    count = rng.choice((1, 1, 2, 3))
    groups = ("".join(rng.choices(characters, k=rng.randint(1, 17 // count))) for _ in range(count))
    return rng.choice("--  /*").join(groups)


def any_text(rng: Random) -> str:
    makers = (stamp, functools.partial(stamp, chinese=True), camera_name, chinese_place, sign, code)
    return rng.choices(makers, (30, 4, 7, 15, 35, 9))[0](rng)


@functools.cache
def _english() -> Sequence[str]:
    return [word for word in wordfreq.top_n_list("en", 40_000) if word.isascii() and word.isalpha()]


@functools.cache
def _other_chinese() -> Sequence[str]:
    """The rest of GB 2312's commoner characters, which are learnt as one unknown class."""
    common = (bytes([row, cell]).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF))
    return [character for character in common if character not in _CLASSES]

"""Samples a video's frames by their own times, so that a varying frame rate is not taken for a bad clock."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from inkgrade.pages import Page
from inkgrade.pages.files import naming
from inkgrade.pages.limits import UnreadableError
from inkgrade.pages.page import reduction

MAX_PIXELS = 8192 * 4320
MAX_HOURS = 24
MAX_FRAMES = 100_000  # sampled ones

# FFmpeg opens playlists too, and would follow them to other files. It gets only what starts like these.
_SIGNATURES = re.compile(
    rb"....(ftyp(?!hei|hev|mif1|msf1|avif)|moov|mdat|wide|free)"  # MP4, MOV and 3GP, but not a HEIC photo
    rb"|RIFF....AVI |\x1a\x45\xdf\xa3|FLV\x01|\x30\x26\xb2\x75"  # AVI, Matroska and WebM, FLV, ASF
    rb"|\0\0\x01\xba|IMKH|DHAV|DAHUA"  # MPEG program streams, and two recorders' own
    rb"|(G.{187}){3}|(....G.{187}){3}",  # MPEG transport streams
    re.DOTALL,
)
_SUFFIXES = {".mp4", ".mov", ".avi", ".mkv", ".ts", ".dav", ".264", ".265", ".h264", ".h265", ".m3u8"}
_CURE = "copy or export it again, as MP4"


def is_video(path: Path) -> bool:
    """By its content, or else by its name, so that a damaged one is refused as a video."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_SIGNATURES.match(file.read(1024))) or path.suffix.lower() in _SUFFIXES
    except OSError:
        return False  # Reading it as an image names the cause.


def sample_frames(path: Path, every: float) -> Iterator[tuple[Page, float]]:
    """A frame and its time for every so many seconds. A ScanError can follow good frames."""
    # FFmpeg would print a line for each damaged block. It reads this as it opens its first file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    with naming(str(path)), path.open("rb") as file:
        if not _SIGNATURES.match(head := file.read(1024)):
            cause = "it is damaged, or is no kind of video that can be read" if head else "the file is empty"
            raise UnreadableError(f"{cause}; {_CURE}")
        # OpenCV takes a name only as UTF-8, and FFmpeg would read a relative one like `rtsp:a` as an address.
        name = str(path.absolute())
        capture = _open(name if name.isprintable() else f"/dev/fd/{file.fileno()}")
        try:
            for number, (frame, seconds) in enumerate(_sampled(capture, every), 1):
                yield _as_page(frame, str(path), number), seconds
        except cv2.error as error:
            raise UnreadableError(f"the video is damaged ({error.err}); {_CURE}") from error
        finally:
            capture.release()


def _open(name: str) -> cv2.VideoCapture:
    logging = getattr(cv2.utils, "logging", cv2)  # where it is depends on the release
    level = logging.getLogLevel()
    logging.setLogLevel(0)
    try:
        return cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    finally:
        logging.setLogLevel(level)


def _sampled(capture: cv2.VideoCapture, every: float) -> Iterator[tuple[np.ndarray, float]]:
    if not capture.isOpened():
        raise UnreadableError(f"the video is cut off, damaged or in a coding that cannot be read; {_CURE}")
    rate, count = capture.get(cv2.CAP_PROP_FPS), max(0.0, capture.get(cv2.CAP_PROP_FRAME_COUNT))
    interval = 1 / rate if 0 < rate < math.inf else 1 / 25
    length = count * interval
    _check_size(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    _check_length(length, min(count, length / every) if every else count)
    decoded, taken, seconds, due, stamped = 0, 0, 0.0, 0.0, 0.0
    while capture.grab():
        # A frame with no time of its own, or an earlier one, as where two recordings were joined, comes next.
        earlier, stamped = (
            stamped,
            capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or stamped + interval * bool(decoded),
        )
        if decoded:
            seconds += stamped - earlier if stamped > earlier else interval
        decoded += 1
        if seconds + 1e-4 >= due:
            taken += 1
            _check_length(seconds, taken)
            found, frame = capture.retrieve()
            if not found:
                raise UnreadableError(f"the video is damaged at {seconds:.1f} s; {_CURE}")
            yield frame, round(seconds, 3)
            due = every and ((seconds + 1e-4) // every + 1) * every
    if not decoded:
        raise UnreadableError(f"no frame of the video can be decoded; {_CURE}")
    # The stated length may be the sound's, which can run on a little.
    if decoded < count and seconds + interval < 0.95 * length - 1:
        raise UnreadableError(
            f"the video is cut off or damaged after {seconds:.0f} of {length:.0f} s; {_CURE}"
        )


def _check_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(
            f"frames of {width:,.0f} × {height:,.0f} are too large: the limit is 8192 × 4320"
        )


def _check_length(seconds: float, frames: float) -> None:
    if seconds > MAX_HOURS * 3600 + 60:
        raise UnreadableError(f"the video is longer than {MAX_HOURS} hours; split it into shorter files")
    if frames > MAX_FRAMES:
        raise UnreadableError(f"more than {MAX_FRAMES:,} of its frames would be read; give a longer --every")


def _as_page(frame: np.ndarray, source: str, number: int) -> Page:
    height, width = frame.shape[:2]
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    if (factor := reduction((width, height))) > 1:
        grey = cv2.resize(grey, (width // factor, height // factor), interpolation=cv2.INTER_AREA)
    return Page(source, number, np.asarray(grey, np.uint8), width, height)

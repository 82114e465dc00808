"""Turns what `scanimage` writes into PNG.

Its own PNG writer crashes on a sheet of unknown length. Its PNM holds the driver's bytes as they came: rows
may be padded, and a sheet may end before the announced height.
"""

from __future__ import annotations

import io
import re

import numpy as np
from PIL import Image

_HEADER = re.compile(rb"P(?:4|([56]))\n(?:#.*\n)*([1-9]\d*) ([1-9]\d*)\n(?(1)(255|65535)\n)")


def to_png(frame: bytes) -> bytes:
    """What holds no picture is returned as it is, to be refused by name like any other bad file."""
    if not (header := _HEADER.match(frame)):
        return frame
    width, height, data = int(header[2]), int(header[3]), np.frombuffer(frame[header.end() :], np.uint8)
    mode, layout, bits = {None: ("1", "1;I", 1), b"5": ("L", "L", 8), b"6": ("RGB", "RGB", 24)}[header[1]]
    if header[4] == b"65535":
        data = data[::2]  # the high bytes
    row = -(-width * bits // 8)
    stride = row if len(data) % height else max(row, len(data) // height)
    if len(data) < stride:
        return frame
    image = Image.frombytes(mode, (width, len(data) // stride), data.tobytes(), "raw", layout, stride)
    image.save(png := io.BytesIO(), "PNG", compress_level=3)
    return png.getvalue()

"""What a PDF page's own instructions ask for.

PDFium passes over whatever it cannot find and tells nobody, so a lost scan would be drawn as a blank page.
pypdf reads the same page a second time, to know what should be there.
"""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, BinaryIO

from pypdf import PdfReader
from pypdf.errors import PdfReadError
from pypdf.generic import (
    ContentStream,
    DecodedStreamObject,
    DictionaryObject,
    IndirectObject,
    NullObject,
    StreamObject,
)

from inkgrade.pages.limits import UnreadableError
from inkgrade.pages.page import Size
from inkgrade.pages.pdf_streams import LOST, WantedImage, inflates

# It would log each of its repairs to standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

_DRAWS = re.compile(rb"Do\b")
_INLINE_IMAGE = re.compile(rb"\bBI\b")
# Zeros count as spaces in a PDF, and are what a lost part of a disk reads as.
_WIPED = bytes(16)
_MOST_INSTRUCTION_BYTES = 64 << 20
_SMALLEST_SCAN_SIDE = 500
_CHANNELS = {"/DeviceRGB": 3, "/DeviceCMYK": 4}


class Contents:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def images_of(self, index: int) -> list[WantedImage] | None:
        """None if pypdf cannot follow the file. Raises UnreadableError if a part of the page is lost."""
        try:
            page = self._reader.pages[index]
            contents = _get(page, "/Contents")
            if contents is None and isinstance(page.get("/Contents"), IndirectObject):
                raise UnreadableError(LOST)
            parts = contents if isinstance(contents, list) else [] if contents is None else [contents]
            names = _objects(page)
            images = list(_drawn([part.get_object() for part in parts], names, set()))
            if not images and self._has_undrawn_scan(names):
                raise UnreadableError(LOST)
        except (UnreadableError, MemoryError):
            raise
        except Exception:  # pypdf meets damage with errors of every kind.
            return None
        self._forget_streams()
        return images

    def _has_undrawn_scan(self, names: DictionaryObject) -> bool:
        """Some writers list every page's image for every page, blank ones too."""
        own = (each for each in names.values() if self._listings[getattr(each, "idnum", 0)] == 1)
        return any(
            image is None
            or (_get(image, "/Subtype") == "/Image" and min(_size(image)) >= _SMALLEST_SCAN_SIDE)
            for image in (each.get_object() for each in own)
        )

    def _forget_streams(self) -> None:
        """pypdf would keep every page's image."""
        kept = self._reader.resolved_objects
        for number in [number for number, item in kept.items() if isinstance(item, StreamObject)]:
            del kept[number]

    @cached_property
    def _reader(self) -> PdfReader:
        return PdfReader(self._file)

    @cached_property
    def _listings(self) -> Counter[int]:
        """On how many pages each object is listed."""
        listed = (each for page in self._reader.pages for each in _objects(page).values())
        return Counter(each.idnum for each in listed if isinstance(each, IndirectObject))


def _drawn(streams: list[Any], names: DictionaryObject, seen: set[int]) -> Iterator[WantedImage]:
    """Each image once, however often it is drawn."""
    for name in _drawn_names(b"\n".join(map(_instructions, streams))):
        item = _get(names, name)
        if not isinstance(item, StreamObject):
            raise UnreadableError(LOST)
        if id(item) in seen:
            continue
        seen.add(id(item))
        if _get(item, "/Subtype") == "/Form":
            yield from _drawn([item], _objects(item) or names, seen)
        elif _get(item, "/Subtype") != "/PS":
            channels = _CHANNELS.get(str(_get(item, "/ColorSpace")), 1)
            yield WantedImage(_size(item), channels * _number(item, "/BitsPerComponent") or 1)


def _instructions(stream: Any) -> bytes:
    if not isinstance(stream, StreamObject):
        raise UnreadableError(LOST)
    # pypdf hands back what it can of a damaged stream, so the stored bytes are checked first.
    stored = StreamObject.get_data(stream)
    deflated = _get(stream, "/Filter") in ("/FlateDecode", ["/FlateDecode"])
    if deflated and stored.strip() and not inflates(stored, _MOST_INSTRUCTION_BYTES):
        raise UnreadableError(LOST)
    data = stream.get_data()
    if _WIPED in data and not _INLINE_IMAGE.search(data):
        raise UnreadableError(LOST)
    return data


def _drawn_names(instructions: bytes) -> list[str]:
    if not _DRAWS.search(instructions):
        return []
    stream = DecodedStreamObject()
    stream.set_data(instructions)
    operations = ContentStream(stream, None).operations
    return [str(operands[-1]) if operands else "" for operands, operator in operations if operator == b"Do"]


def _objects(holder: DictionaryObject) -> DictionaryObject:
    found = _get(_get(holder, "/Resources"), "/XObject")
    return found if isinstance(found, DictionaryObject) else DictionaryObject()


def _size(image: Any) -> Size:
    return _number(image, "/Width"), _number(image, "/Height")


def _number(holder: Any, name: str) -> int:
    value = _get(holder, name)
    return int(value) if isinstance(value, int | float) else 0


def _get(holder: Any, name: str) -> Any:
    """None for what is absent, null or lost."""
    try:
        value = holder[name] if isinstance(holder, DictionaryObject) and name in holder else None
    except PdfReadError:
        return None
    return None if isinstance(value, NullObject) else value

"""Whether a PDF page's images are all there, and whole. The caller holds PDFium's lock.

PDFium draws what it can of a damaged image, and the rest would pass as unanswered.
"""

from __future__ import annotations

import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pypdfium2 as pdfium

from inkgrade.pages.images import check_jpeg
from inkgrade.pages.limits import CUT_OFF, UnreadableError
from inkgrade.pages.page import Size
from inkgrade.pages.pdf_layout import images_among

LOST = "the PDF is damaged (a part of it is lost); copy or scan it again"
_INFLATED_AT_ONCE = 1 << 14  # It grows a thousandfold at most.
_FAX_MARK = "000000000001"


@dataclass(frozen=True)
class WantedImage:
    """An image as the page's instructions describe it."""

    size: Size
    least_bits_per_pixel: int


def check_found(objects: list[pdfium.PdfObject], wanted: list[WantedImage]) -> None:
    found = Counter(image.get_px_size() for image in images_among(objects))
    if Counter(image.size for image in wanted) - found:
        raise UnreadableError(LOST)


def check_images(objects: list[pdfium.PdfObject], wanted: list[WantedImage]) -> None:
    depths = {
        each.size: each.least_bits_per_pixel
        for each in sorted(wanted, key=lambda each: -each.least_bits_per_pixel)
    }
    for image in images_among(objects):
        if not _is_whole(image, depths.get(image.get_px_size(), 1)):
            raise UnreadableError(CUT_OFF)


def _is_whole(image: pdfium.PdfImage, depth: int) -> bool:
    columns, rows = image.get_px_size()
    codecs, least = image.get_filters(skip_simple=True), (columns * depth + 7) // 8 * rows
    if codecs == ["DCTDecode"]:
        check_jpeg(bytes(image.get_data(decode_simple=True)))
    elif codecs:
        bitmap = image.get_bitmap()  # Raises if it cannot be decoded.
        ends_blank = not np.ptp(bitmap.to_numpy()[-1])
        return codecs != ["CCITTFaxDecode"] or _is_whole_fax(
            bytes(image.get_data(decode_simple=True)), rows, ends_blank
        )
    elif image.get_filters() == ["FlateDecode"]:
        if not inflates(bytes(image.get_data()), (8 * columns + 1) * rows, least):
            return False
    elif len(image.get_data(decode_simple=True)) < least:
        return False
    # It has no depth if PDFium cannot make sense of its colours.
    return bool(image.get_metadata().bits_per_pixel)


def _is_whole_fax(data: bytes, rows: int, ends_blank: bool) -> bool:
    """Fax data has no checksum. But it has no long run of zeros, and its blank last rows have codes."""
    return bytes(256) not in data.strip(b"\0\r\n") and (not ends_blank or _has_last_rows(data, rows))


def _has_last_rows(data: bytes, rows: int) -> bool:
    if _bits(data[:2]).startswith(_FAX_MARK[:-1]):  # Group 3 may start each row with the mark.
        return _bits(data).count(_FAX_MARK) >= rows
    data = data.strip(b"\0\r\n")
    tail = _bits(data[-4:]).zfill(32)
    # Group 4 may end with the mark, and a row like the one above is a single bit, perhaps padded to a byte.
    return _FAX_MARK in tail or "1" * 8 in tail or data.endswith(b"\x80\x80")


def _bits(data: bytes) -> str:
    return f"{int.from_bytes(data, 'big'):0{8 * len(data)}b}"


def inflates(data: bytes, most: int, least: int = 0) -> bool:
    """Writers get the header wrong, leave out the checksum and end on a flush, so those are let through."""
    inflater, length, checksum = zlib.decompressobj(-zlib.MAX_WBITS), 0, 1
    try:
        for start in range(2, len(data), _INFLATED_AT_ONCE):
            end = start + _INFLATED_AT_ONCE
            piece = inflater.decompress(data[start:end])
            length, checksum = length + len(piece), zlib.adler32(piece, checksum)
            if length > most:
                return True
            if inflater.eof:
                stated = (inflater.unused_data + data[end : end + 4])[:4]
                absent = len(stated) < 4 or not any(stated)
                return length >= least and (
                    absent or checksum in (int.from_bytes(stated, "big"), int.from_bytes(stated, "little"))
                )
    except zlib.error:
        return False
    return length >= least and b"\0\0\xff\xff" in data[-10:]

"""PDF files. A scanner's JPEG is decoded directly; any other page is rendered."""

from __future__ import annotations

import math
import os
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from inkgrade.pages.images import check_jpeg, decoded, fetch_jpeg, reduce_to_grey, turn_upright
from inkgrade.pages.limits import UnreadableError, check_size
from inkgrade.pages.page import Decode, Grey, Size, reduction
from inkgrade.pages.pdf_layout import lone_jpeg, native_size, visible_objects

# PDFium is not thread-safe, even across documents. Reentrant, because the garbage collector can
# close an abandoned scan on a thread that holds the lock.
_PDFIUM_LOCK = threading.RLock()

# PDFium keeps every stream it has parsed until the document is closed.
_PAGES_PER_OPENING = 16

# PDFium does not tell whether an image is masked or inverted. But a stream's dictionary is never
# compressed or encrypted, so a file without these names has no such image.
_IMAGE_EFFECT = re.compile(
    rb"/(?:Mask\b|SMask\b(?!\s*/None)|Decode\b(?!\s*\[(?:\s*0(?:\.0*)?\s+1(?:\.0*)?)+\s*\]))"
)
_TABLE_ENTRY = re.compile(rb"(\d{10}) \d{5} n[ \r]")
_OBJECT_HEADER = re.compile(rb"\s*\d+\s+\d+\s+obj")
_CHUNK = 1 << 20


class PdfScan:
    def __init__(self, file: BinaryIO) -> None:
        _check_ending(file)
        self._file = file
        self._has_image_effects: bool | None = None
        self._objects_checked = False
        with _pdfium():
            self._document = pdfium.PdfDocument(file)
            self.page_count = len(self._document)

    def fetch(self, index: int) -> Decode:
        if self._has_image_effects is None:
            self._has_image_effects = _mentions_image_effects(self._file)
        with _pdfium():
            if index and index % _PAGES_PER_OPENING == 0:
                self._document.close()
                self._document = pdfium.PdfDocument(self._file)
            with closing(self._document[index]) as page:
                objects = visible_objects(page)
                if not (self._objects_checked or any(isinstance(item, pdfium.PdfImage) for item in objects)):
                    _check_objects(self._file)
                    self._objects_checked = True
                jpeg = None if self._has_image_effects else lone_jpeg(page, objects)
                if jpeg is None:
                    return decoded(_render(page, objects))
        turn = jpeg.turn
        return fetch_jpeg(jpeg.data, lambda image: turn_upright(*reduce_to_grey(image), turn))

    def close(self) -> None:
        with _pdfium():
            self._document.close()


@contextmanager
def _pdfium() -> Iterator[None]:
    try:
        with _PDFIUM_LOCK:
            yield
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("the PDF is protected by a password; save a copy without one") from error
        raise UnreadableError(f"the PDF is damaged ({error}); copy or scan it again") from error
    except UnicodeDecodeError as error:
        raise UnreadableError("the PDF is damaged (a name is not text); copy or scan it again") from error


def _check_objects(file: BinaryIO) -> None:
    """PDFium shows a page whose image is lost as an empty one. The table of objects tells them apart."""
    file.seek(0)
    origin = file.read(1024).index(b"%PDF-")
    file.seek(max(0, file.seek(0, os.SEEK_END) - _CHUNK))
    for offset in filter(None, map(int, _TABLE_ENTRY.findall(file.read()))):
        file.seek(origin + offset)
        if not _OBJECT_HEADER.match(file.read(64)):
            raise UnreadableError("the PDF is damaged (a part of it is lost); copy or scan it again")


def _check_ending(file: BinaryIO) -> None:
    """PDFium opens what is left of a cut-off file and shows the lost pages as blank ones."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - _CHUNK))
    if b"%%EOF" not in file.read().rstrip(b"\0 \r\n")[-1024:]:
        raise UnreadableError("the PDF is cut off; copy or scan it again")


def _mentions_image_effects(file: BinaryIO) -> bool:
    file.seek(0)
    overlap = b""
    while chunk := file.read(_CHUNK):
        if _IMAGE_EFFECT.search(overlap + chunk):
            return True
        overlap = chunk[-8:]
    return False


def _check_whole(image: pdfium.PdfImage) -> None:
    """PDFium draws what it can of a cut-off image, and the rest would pass as unanswered."""
    if image.get_filters(skip_simple=True) == ["DCTDecode"]:
        check_jpeg(bytes(image.get_data(decode_simple=True)))
    elif image.get_filters() == ["FlateDecode"]:
        columns, rows = image.get_px_size()
        if not _inflates(bytes(image.get_data()), (8 * columns + 1) * rows):
            raise UnreadableError("the image is cut off or damaged; copy or scan it again")


def _inflates(data: bytes, most: int) -> bool:
    """Without the header and checksum, and a flush counts as the end: writers get those wrong."""
    inflater, length = zlib.decompressobj(-zlib.MAX_WBITS), 0
    step = _CHUNK // 64  # It grows a thousandfold at most.
    try:
        for start in range(2, len(data), step):
            length += len(inflater.decompress(data[start : start + step]))
            if inflater.eof or length > most:
                return True
    except zlib.error:
        return False
    return b"\0\0\xff\xff" in data[-10:]


def _render(page: pdfium.PdfPage, objects: list[pdfium.PdfObject]) -> tuple[Grey, Size]:
    size = native_size(page, objects)
    check_size(size)
    for image in objects:
        if isinstance(image, pdfium.PdfImage):
            _check_whole(image)
    columns, rows = (math.ceil(side / reduction(size)) for side in size)
    with closing(pdfium.PdfBitmap.new_native(columns, rows, raw.FPDFBitmap_Gray)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, columns, rows)
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, columns, rows, 0, raw.FPDF_ANNOT | raw.FPDF_GRAYSCALE)
        grey = np.array(bitmap.to_numpy()).reshape(rows, columns)
    if grey.min() == grey.max():
        # PDFium leaves out an image that it cannot decode, and a lost page must not pass as blank.
        for image in objects:
            if isinstance(image, pdfium.PdfImage):
                image.get_bitmap().close()
    return grey, size

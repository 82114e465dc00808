"""PDF files. A scanner's JPEG is decoded directly; any other page is rendered."""

from __future__ import annotations

import math
import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from inkgrade.pages.images import decoded, fetch_jpeg, reduce_to_grey, turn_upright
from inkgrade.pages.limits import UnreadableError, check_size
from inkgrade.pages.page import Decode, Grey, Size, reduction
from inkgrade.pages.pdf_layout import has_scan, lone_jpeg, native_size, visible_objects
from inkgrade.pages.pdf_source import Source
from inkgrade.pages.pdf_streams import LOST, check_found, check_images

if TYPE_CHECKING:
    from inkgrade.pages.pdf_contents import Contents

# PDFium is not thread-safe, even across documents. Reentrant, because the garbage collector can
# close an abandoned scan on a thread that holds the lock.
_PDFIUM_LOCK = threading.RLock()

# PDFium keeps every stream it has parsed until the document is closed.
_PAGES_PER_OPENING = 16

# PDFium does not tell whether an image is masked or inverted. But a stream's dictionary is never
# compressed or encrypted, so a file without these names has no such image.
_IMAGE_EFFECT = re.compile(
    rb"/(?:(?:Image)?Mask\b|SMask\b(?!\s*/None)|Decode\b(?!\s*\[(?:\s*0(?:\.0*)?\s+1(?:\.0*)?)+\s*\]))"
)
# A compact PDF keeps its ink in a layer over coarse paper. A JPEG this fine that fills its page is the scan
# itself, and spares the common case the loading of a second parser.
_FINE_LONG_SIDE = 2000
_CHUNK = 1 << 20


class PdfScan:
    def __init__(self, file: BinaryIO) -> None:
        _check_ending(file)
        self._file = file
        self._has_image_effects: bool | None = None
        self._copies = ExitStack()
        self._source = Source(file)
        with _pdfium(), self._source.reading():
            self._document = pdfium.PdfDocument(self._source)
            self.page_count = len(self._document)

    def fetch(self, index: int) -> Decode:
        if self._has_image_effects is None:
            self._has_image_effects = _mentions_image_effects(self._file)
        with _pdfium(), self._source.reading():
            if index and index % _PAGES_PER_OPENING == 0:
                self._document.close()
                self._document = pdfium.PdfDocument(self._source)
            with closing(self._document[index]) as page:
                objects = visible_objects(page)
                jpeg = None if self._has_image_effects else lone_jpeg(page, objects)
                if jpeg is None:
                    return decoded(self._render_whole(index, page, objects))
                if not (jpeg.fills_page and max(objects[0].get_px_size()) >= _FINE_LONG_SIDE):
                    check_found(objects, self._contents.images_of(index) or [])
        turn = jpeg.turn
        return fetch_jpeg(jpeg.data, lambda image: turn_upright(*reduce_to_grey(image), turn))

    def close(self) -> None:
        with _pdfium(), self._copies:
            self._document.close()

    def _render_whole(
        self, index: int, page: pdfium.PdfPage, objects: list[pdfium.PdfObject]
    ) -> tuple[Grey, Size]:
        size = native_size(page, objects)
        check_size(size)
        wanted = self._contents.images_of(index)
        check_found(objects, wanted or [])
        check_images(objects, wanted or [])
        grey = _render(page, size)
        if wanted is None and (not has_scan(page, objects) or grey.min() == grey.max()):
            raise UnreadableError(LOST)
        return grey, size

    @cached_property
    def _contents(self) -> Contents:
        from inkgrade.pages.pdf_contents import Contents

        if raw.FPDF_GetSecurityHandlerRevision(self._document) < 0:
            return Contents(self._file)
        # A file that only forbids editing opens with no password, but pypdf needs a further library for it.
        copy = self._copies.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._document.save(copy, flags=raw.FPDF_REMOVE_SECURITY)
        return Contents(copy)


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
        overlap = chunk[-16:]
    return False


def _render(page: pdfium.PdfPage, size: Size) -> Grey:
    columns, rows = (math.ceil(side / reduction(size)) for side in size)
    with closing(pdfium.PdfBitmap.new_native(columns, rows, raw.FPDFBitmap_Gray)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, columns, rows)
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, columns, rows, 0, raw.FPDF_ANNOT | raw.FPDF_GRAYSCALE)
        return np.array(bitmap.to_numpy()).reshape(rows, columns)

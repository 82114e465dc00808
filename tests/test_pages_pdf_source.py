"""What goes wrong while PDFium reads a file must come out of it."""

import ctypes
import errno
import io

import numpy as np
import pytest
from PIL import Image

from inkgrade.errors import ScanError
from inkgrade.pages import decode_pages


def pdf_that(fails):
    """Calls `fails` when PDFium, whose buffers are ctypes', comes to the page's image."""
    noise = np.random.default_rng(0).integers(0, 256, (400, 300), np.uint8)

    class File(io.BytesIO):
        def readinto(self, buffer):
            if isinstance(buffer, ctypes.Array) and len(buffer) > 10_000:
                fails()
            return super().readinto(buffer)

    Image.fromarray(noise).save(file := File(), "PDF")
    file.seek(0)
    return file


def test_ctrl_c_is_not_taken_for_a_damaged_page(ctrl_c):
    with pytest.raises(KeyboardInterrupt):
        list(decode_pages(pdf_that(ctrl_c), "scan.pdf", [1]))


def test_a_failing_disk_is_named():
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    (page,) = decode_pages(pdf_that(fail), "scan.pdf", [1])
    assert isinstance(page, ScanError) and "Input/output error" in str(page)

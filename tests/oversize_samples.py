"""A file past each stated limit, with the command that meets it and the cause that it must give."""

import io
import os
import struct
import zipfile
import zlib

import numpy as np
import openpyxl
import pypdfium2
from PIL import Image

from inkgrade.bundle import SAMPLES
from inkgrade.pages.limits import MAX_PAGES
from inkgrade.tables.limits import MAX_CELLS, MAX_ROWS, MAX_WORKBOOK_BYTES

MEMORY_CAP = 800 << 20
SIDE = 30_000
SHEET = "xl/worksheets/sheet1.xml"
HEADER = "script,question,text\n"


def png(width, height):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT" + zlib.compress(bytes((width // 8 + 1) * height), 1))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND")


def encoded(pixels, kind, **options):
    Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def claiming(kind, packed):
    """A small image whose header claims `SIDE` pixels each way."""
    data = encoded(np.zeros((77, 77)), kind)
    assert packed(77) in data
    return data.replace(packed(77), packed(SIDE))


def webp():
    data = bytearray(encoded(np.zeros((8, 8)), "WEBP"))
    data[26:30] = struct.pack("<HH", 16_383, 16_383)  # The largest that the format holds.
    return bytes(data)


def long_tiff():
    def directory(following):
        tags = {256: 1, 257: 1, 258: 8, 262: 1, 273: 0, 279: 1}
        entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        return struct.pack("<H", len(tags)) + entries + struct.pack("<I", following)

    starts = [8 + len(directory(0)) * page for page in range(1, 10 * MAX_PAGES)]
    return b"II*\0\x08\0\0\0" + b"".join(map(directory, [*starts, 0]))


def long_pdf():
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(MAX_PAGES + 1):
            document.new_page(10, 10).close()
        document.save(file := io.BytesIO())
    return file.getvalue()


def workbook(change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["script", "question", "text"])
    book.active.append(["007", 1, "B"])
    change(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_part(data, name, change):
    """The workbook with one of its files changed."""
    source, file = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for each in source.namelist():
            archive.writestr(each, change(source.read(each)) if each == name else source.read(each))
    return file.getvalue()


def with_rows(rows):
    return with_part(workbook(), SHEET, lambda xml: xml.replace(b"</sheetData>", rows + b"</sheetData>"))


def bomb_that_claims_to_be_small():
    data = with_rows(b" " * MAX_WORKBOOK_BYTES)
    size = zipfile.ZipFile(io.BytesIO(data)).getinfo(SHEET).file_size
    return data.replace(struct.pack("<I", size), struct.pack("<I", 100))


def entity_bomb():
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    doctype = f'<!DOCTYPE worksheet [<!ENTITY e0 "1">{levels}]>'.encode()
    return with_part(workbook(), SHEET, lambda xml: doctype + xml.replace(b"<v>1<", b"<v>&e9;<"))


def specks():
    y, x = np.indices((2800, 2000))
    return encoded(np.where((x % 7 < 3) & (y % 7 < 3), 0, 255), "BMP")


SCANS = {
    "pixels.png": (lambda: png(SIDE, SIDE), "too large"),
    "side.png": (lambda: png(40_001, 10), "too large"),
    "pixels.jpg": (lambda: claiming("JPEG", lambda side: struct.pack(">HH", side, side)), "too large"),
    "pixels.bmp": (lambda: claiming("BMP", lambda side: struct.pack("<II", side, side)), "too large"),
    "pixels.tif": (lambda: claiming("TIFF", lambda side: struct.pack("<II", 1, side)), "too large"),
    "pixels.webp": (webp, "too large"),
    "pixels.pdf": (lambda: claiming("PDF", lambda side: struct.pack(">HH", side, side)), "too large"),
    "pages.tif": (long_tiff, "2,000 pages"),
    "pages.pdf": (long_pdf, "2,000 pages"),
    "specks.bmp": (specks, "does not look like writing"),
    "noise.bmp": (
        lambda: encoded(np.random.default_rng(0).integers(256, size=(2800, 2000)), "BMP"),
        "does not look like writing",
    ),
}
TABLES = {
    "bytes.csv": (None, "256 MB"),
    "rows.csv": (lambda: (HEADER + "a,1,b\n" * MAX_ROWS).encode(), "1,000,000 rows"),
    "cells.csv": (lambda: (HEADER + "," * MAX_CELLS).encode(), "20,000,000 cells"),
    "text.csv": (lambda: (HEADER + "a,1," + "x" * 200_000).encode(), "row 2: a cell has more than 20,000"),
    "text.xlsx": (lambda: workbook(lambda sheet: sheet.append(["a", 1, "x" * 30_000])), "20,000 characters"),
    "bomb.xlsx": (bomb_that_claims_to_be_small, "64 MB"),
    "entities.xlsx": (entity_bomb, "entities"),
    "rows.xlsx": (lambda: with_rows(b"<row><c><v>1</v></c></row>" * (MAX_ROWS + 1)), "1,000,000 rows"),
    "far-row.xlsx": (lambda: with_rows(b'<row r="9999999999"><c><v>1</v></c></row>'), "1,000,000 rows"),
    "cells.xlsx": (lambda: with_rows(b'<row><c r="XFD1"><v>1</v></c></row>' * 2000), "20,000,000 cells"),
}


def write_all(folder):
    """Yields the words of a command, its exit status and its cause."""
    for name, (make, cause) in (SCANS | TABLES).items():
        (path := folder / name).write_bytes(make() if make else b"")
        if make is None:
            os.truncate(path, 1 << 32)
        if name in SCANS:
            yield ["read", str(path), "--backend", "cpu"], 1, cause
        else:
            yield ["score", str(path), "--backend", "cpu", "--key", str(SAMPLES / "key.csv")], 2, cause

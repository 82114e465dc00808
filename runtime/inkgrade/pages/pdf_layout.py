"""What a PDF page shows, and at what resolution. The caller holds PDFium's lock."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pypdfium2 as pdfium
from pypdfium2 import raw

from inkgrade.pages.images import Turn
from inkgrade.pages.limits import UnreadableError, check_size
from inkgrade.pages.page import Size

_DRAWN_LONG_SIDE = 1754  # A4 at 150 dpi.
_FINEST_LONG_SIDE = 10_000  # A3 at 600 dpi.
_SCAN_SHARE = 0.25  # Images that cover less of the page are logos and figures.
_TOLERANCE = 0.02

_PLAIN_COLOURS = {
    raw.FPDF_COLORSPACE_DEVICEGRAY,
    raw.FPDF_COLORSPACE_DEVICERGB,
    raw.FPDF_COLORSPACE_CALGRAY,
    raw.FPDF_COLORSPACE_CALRGB,
    raw.FPDF_COLORSPACE_ICCBASED,
}
# By the directions on the shown page (y up) of the image's rightward and upward edges.
_TURNS = {
    (1, 0, 0, 1): None,
    (-1, 0, 0, 1): Turn.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Turn.ROTATE_180,
    (1, 0, 0, -1): Turn.FLIP_TOP_BOTTOM,
    (0, 1, -1, 0): Turn.ROTATE_90,
    (0, -1, 1, 0): Turn.ROTATE_270,
    (0, -1, -1, 0): Turn.TRANSPOSE,
    (0, 1, 1, 0): Turn.TRANSVERSE,
}


@dataclass(frozen=True)
class EmbeddedJpeg:
    data: bytes
    turn: Turn | None
    fills_page: bool


def visible_objects(page: pdfium.PdfPage) -> list[pdfium.PdfObject]:
    """Everything that paints: not the containers, nor the invisible text that a scanner's OCR adds."""
    objects = [item for item in page.get_objects() if _paints(item)]
    for image in images_among(objects):
        check_size(image.get_px_size())
    return objects


def images_among(objects: list[pdfium.PdfObject]) -> list[pdfium.PdfImage]:
    return [item for item in objects if isinstance(item, pdfium.PdfImage)]


def has_scan(page: pdfium.PdfPage, objects: list[pdfium.PdfObject]) -> bool:
    return _scan_density(images_among(objects), math.prod(page.get_size())) > 0


def lone_jpeg(page: pdfium.PdfPage, objects: list[pdfium.PdfObject]) -> EmbeddedJpeg | None:
    """The page's JPEG, if the page shows all of it, undistorted, and nothing else."""
    if len(objects) != 1 or raw.FPDFPage_GetAnnotCount(page) > 0:
        return None
    image = objects[0]
    if not isinstance(image, pdfium.PdfImage) or image.get_filters(skip_simple=True) != ["DCTDecode"]:
        return None
    metadata = image.get_metadata()
    if metadata.colorspace not in _PLAIN_COLOURS or raw.FPDFPageObj_HasTransparency(image):
        return None
    a, b, c, d, _, _ = _placement(image).rotate(page.get_rotation()).get()
    across, up = math.hypot(a, b), math.hypot(c, d)
    if not (across > 0 and up > 0 and _is_whole(page, image)):
        return None
    if not math.isclose(metadata.width / across, metadata.height / up, rel_tol=_TOLERANCE):
        return None
    directions = (round(a / across, 3), round(b / across, 3), round(c / up, 3), round(d / up, 3))
    for wanted, turn in _TURNS.items():
        if directions == wanted:
            fills = across * up >= (1 - _TOLERANCE) * math.prod(page.get_size())
            return EmbeddedJpeg(bytes(image.get_data(decode_simple=True)), turn, fills)
    return None


def native_size(page: pdfium.PdfPage, objects: list[pdfium.PdfObject]) -> Size:
    """The page in its scan's pixels. A page's size in inches is often false, so it is never used."""
    width, height = page.get_size()
    if not 0 < width * height < math.inf:
        raise UnreadableError("the page has no size; scan it again")
    images = images_among(objects)
    scale = _scan_density(images, width * height)
    if not scale or len(images) < len(objects):
        scale = max(scale, _DRAWN_LONG_SIDE / max(width, height))
    scale = min(scale, _FINEST_LONG_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _scan_density(images: list[pdfium.PdfImage], page_area: float) -> float:
    """Pixels to a page unit. The finest layer counts, since compact PDFs keep sharp ink over coarse paper."""
    layers = []
    for image in images:
        a, b, c, d, _, _ = _placement(image).get()
        if a * d != b * c:
            columns, rows = image.get_px_size()
            layers.append((max(columns / math.hypot(a, b), rows / math.hypot(c, d)), abs(a * d - b * c)))
    covered = 0.0
    for density, area in sorted(layers, reverse=True):
        covered += area
        if covered >= _SCAN_SHARE * page_area:
            return density
    return 0.0


def _paints(item: pdfium.PdfObject) -> bool:
    if item.type == raw.FPDF_PAGEOBJ_TEXT:
        return bool(raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    return bool(item.type != raw.FPDF_PAGEOBJ_FORM)


def _placement(item: pdfium.PdfObject) -> pdfium.PdfMatrix:
    matrix = item.get_matrix()
    return matrix.multiply(_placement(item.container)) if item.container else matrix


def _is_whole(page: pdfium.PdfPage, image: pdfium.PdfImage) -> bool:
    """Whether no container, clipping path or crop box hides a part of the image."""
    if image.container or raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(image)) > 0:
        return False
    left, bottom, right, top = page.get_bbox()
    x0, y0, x1, y1 = image.get_bounds()
    return bool(max(left - x0, bottom - y0, x1 - right, y1 - top) <= 0.002 * max(page.get_size()))

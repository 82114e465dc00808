"""Image files: JPEG, PNG, TIFF, WebP, BMP and HEIC."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from inkgrade.pages.limits import CUT_OFF, TOO_LARGE, UnreadableError, check_page_count, check_size
from inkgrade.pages.page import Decode, Grey, Size, reduction

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
# To bound memory, larger JPEGs are decoded one at a time, as progressive ones are.
_MOST_BYTES_AT_ONCE, _MOST_PIXELS_AT_ONCE = 8 << 20, 40_000_000
_MOST_JPEG_BYTES = 64 << 20  # A larger one is decoded from its file.
_FILLING = 128
_THUMBNAIL_OR_MASK = 0b101  # Bits of TIFF's NewSubfileType.

Turn = Image.Transpose
_EXIF_TURNS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_270,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_90,
}

# Pillow warns from 89 million pixels, which phone cameras pass. `check_size` is the guard here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageScan:
    """Only a TIFF has several pages: a phone photo's further frames are previews and depth maps."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        with pillow_errors():
            self._image = _open(file)
            self._frames = _tiff_pages(self._image) if self._image.format == "TIFF" else [self._image.tell()]
            check_size(self._image.size)
        self.page_count = len(self._frames)

    def fetch(self, index: int) -> Decode:
        if self._image.format in ("JPEG", "MPO") and self._file.seek(0, io.SEEK_END) <= _MOST_JPEG_BYTES:
            self._file.seek(0)
            return fetch_jpeg(self._file.read(), _as_tagged)
        with pillow_errors():
            self._image.seek(self._frames[index])
            return decoded(_as_tagged(self._image))

    def close(self) -> None:
        self._image.close()


def _open(file: BinaryIO) -> Image.Image:
    in_boxes = file.read(8)[4:] == b"ftyp"
    file.seek(0)
    if not in_boxes:
        return Image.open(file, formats=_FORMATS)
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False)
    return Image.open(file, formats=["HEIF"])


def check_jpeg(data: bytes) -> None:
    with pillow_errors(), Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        check_size(image.size)
        image.draft("L", (1, 1))
        _check_ran_out(data, np.asarray(image.convert("L")))


def _check_ran_out(data: bytes, grey: Grey) -> None:
    """A JPEG that has lost a part but kept its end mark decodes with no error, ending in mid-grey.

    The grey is that filling if more bytes before the mark would change it.
    """
    if not any((edge == _FILLING).all() for edge in (grey[0], grey[-1], grey[:, 0], grey[:, -1])):
        return
    head, mark, tail = data.rpartition(b"\xff\xd9")
    pictures = []
    for more in (b"", bytes(range(255)) * 4):
        with Image.open(io.BytesIO(head + more + mark + tail), formats=["JPEG"]) as image:
            image.draft("L", (1, 1))
            pictures.append(image.tobytes())
    if pictures[0] != pictures[1]:
        raise UnreadableError(CUT_OFF)


def decoded(result: tuple[Grey, Size]) -> Decode:
    return lambda: result


def fetch_jpeg(data: bytes, finish: Callable[[Image.Image], tuple[Grey, Size]]) -> Decode:
    with pillow_errors():
        image = Image.open(io.BytesIO(data), formats=["JPEG"])

    def decode() -> tuple[Grey, Size]:
        with pillow_errors(), closing(image):
            grey, size = finish(image)
            _check_ran_out(data, grey)
            return grey, size

    small = len(data) <= _MOST_BYTES_AT_ONCE and image.width * image.height <= _MOST_PIXELS_AT_ONCE
    return decode if small and not image.info.get("progressive") else decoded(decode())


def _as_tagged(image: Image.Image) -> tuple[Grey, Size]:
    grey, size = reduce_to_grey(image)
    # Read after decoding, since Pillow turns a TIFF itself and then drops the tag.
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return turn_upright(grey, size, _EXIF_TURNS.get(orientation))


@contextmanager
def pillow_errors() -> Iterator[None]:
    try:
        yield
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"the image is too large: {TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise UnreadableError(
            "it is damaged, or is not a PDF, JPEG, PNG, TIFF, WebP, BMP or HEIC file; save it as one of these"
        ) from error
    except MemoryError as error:
        raise UnreadableError("there is not enough memory to decode it; scan it again at 300 dpi") from error
    # Pillow's parsers meet damage with any of OSError, SyntaxError, TypeError, KeyError and more.
    except Exception as error:
        raise UnreadableError(f"the image is cut off or damaged ({error}); copy or scan it again") from error


def reduce_to_grey(image: Image.Image) -> tuple[Image.Image, Size]:
    """Decode at the working size, and give the full size too."""
    size = image.size
    check_size(size)
    factor = reduction(size)
    if image.draft("L", (size[0] // factor, size[1] // factor)):
        factor //= round(size[0] / image.width)
    else:
        image.load()
        size = image.size
    grey = _to_grey(image)
    return (grey.reduce(factor) if factor > 1 else grey), size


def turn_upright(grey: Image.Image, size: Size, turn: Turn | None) -> tuple[Grey, Size]:
    if turn is not None:
        grey = grey.transpose(turn)
    if turn in (Turn.ROTATE_90, Turn.ROTATE_270, Turn.TRANSPOSE, Turn.TRANSVERSE):
        size = size[1], size[0]
    return np.array(grey), size


def _to_grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _deep_to_grey(image)
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        paper = Image.new("L", image.size, 255)
        paper.paste(layer.convert("L"), mask=layer.getchannel("A"))
        return paper
    image.load()
    return image if image.mode == "L" else image.convert("L")


def _deep_to_grey(image: Image.Image) -> Image.Image:
    """Pillow would clip at 255. The lightest pixel sets the range, since scanners put 12 bits in 16."""
    deep = np.nan_to_num(np.asarray(image), posinf=0).clip(0, None)
    scale = 255.999 / (float(deep.max()) or 1.0)
    return Image.fromarray(np.multiply(deep, scale, out=np.empty(deep.shape, np.uint8), casting="unsafe"))


def _tiff_pages(image: Image.Image) -> list[int]:
    from PIL import TiffImagePlugin

    pages = []
    for frame, view in enumerate(ImageSequence.Iterator(image)):
        check_page_count(frame // 2 + 1)  # Each page may have a thumbnail.
        # Pillow only warns of a cut-off directory, and leaves it pointing at itself.
        if isinstance(view, TiffImagePlugin.TiffImageFile) and view.tag_v2.next == view.tag_v2.offset:
            raise UnreadableError("the TIFF is cut off; copy or scan it again")
        if not view.getexif().get(ExifTags.Base.NewSubfileType, 0) & _THUMBNAIL_OR_MASK:
            pages.append(frame)
    return pages

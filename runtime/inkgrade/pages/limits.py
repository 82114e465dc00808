"""The sizes past which a scan is refused, checked before any pixel is decoded."""

from inkgrade.pages.page import Size

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000
MAX_PAGES = 2_000

TOO_LARGE = (
    f"the limit is {MAX_PIXELS // 1_000_000} million pixels and {MAX_SIDE:,} on a side; "
    "scan it again at 300 dpi"
)
CUT_OFF = "the image is cut off or damaged; copy or scan it again"


class UnreadableError(Exception):
    """A cause that does not name its file yet."""


def check_size(size: Size) -> None:
    width, height = size
    if width * height > MAX_PIXELS or max(size) > MAX_SIDE:
        raise UnreadableError(f"an image of {width:,} × {height:,} pixels is too large: {TOO_LARGE}")


def check_page_count(count: int) -> None:
    if count == 0:
        raise UnreadableError("it has no pages")
    if count > MAX_PAGES:
        raise UnreadableError(f"it has more than {MAX_PAGES:,} pages; split it into smaller files")

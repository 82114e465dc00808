"""A self-contained page of the worst reading errors, each beside its picture."""

from __future__ import annotations

import base64
import functools
import html
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from inkgrade.pages import Page, read_pages
from inkgrade.tables import write_atomically

Box = tuple[int, int, int, int]

_SHOWN = 30
_MARGIN = 12
_HEAD = """<!doctype html><meta charset="utf-8"><title>The worst reading errors</title>
<style>body{font:17px sans-serif;margin:2em}td,th{padding:.4em .8em;border-top:1px solid #ccc;text-align:left}
img{max-width:50vw;max-height:120px}small{color:#555}</style><h1>The worst reading errors</h1>"""


@dataclass(frozen=True)
class Error:
    """`box` is in the input's pixels, and None where there is no place to show."""

    weight: int
    path: Path
    page: int
    box: Box | None
    true: str
    read: str


def write_page(path: Path, errors: Mapping[str, Sequence[Error]]) -> None:
    parts = [_HEAD]
    for title, found in errors.items():
        worst = sorted(found, key=lambda error: -error.weight)[:_SHOWN]
        parts.append(f"<h2>{html.escape(title)}: {len(worst)} of {len(found)}</h2>")
        parts += ["<table><tr><th>Scan<th>True<th>Read", *map(_row, worst), "</table>"]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, "\n".join(parts))


def _row(error: Error) -> str:
    place = error.path.name
    picture = ""
    if error.box:
        place += f", page {error.page}"
        jpeg = _crop(_pages(error.path)[error.page - 1], error.box)
        picture = f'<img alt="" src="data:image/jpeg;base64,{jpeg}"><br>'
    cells = (
        f"{picture}<small>{html.escape(place)}</small>",
        html.escape(error.true),
        html.escape(error.read),
    )
    return "<tr><td>" + "<td>".join(cells)


@functools.lru_cache(maxsize=8)
def _pages(path: Path) -> list[Page]:
    return list(read_pages(path))


def _crop(page: Page, box: Box) -> str:
    left, top, right, bottom = (edge * page.grey.shape[1] // page.width for edge in box)
    crop = page.grey[max(top - _MARGIN, 0) : bottom + _MARGIN, max(left - _MARGIN, 0) : right + _MARGIN]
    file = io.BytesIO()
    Image.fromarray(crop).save(file, "JPEG", quality=80)
    return base64.b64encode(file.getvalue()).decode()

"""What can be told of a page before it is read: its QR code, its hash and whether it is empty."""

from __future__ import annotations

import hashlib
from typing import Any

import cv2
import numpy as np

from inkgrade.errors import ScanError
from inkgrade.pages.page import Grey, Page
from inkgrade.reading.booklet.form import DAMAGED, Sheet
from inkgrade.reading.booklet.locating import DamagedError, locate
from inkgrade.station.store.pages import StoredPage

# Shares of the page: the rim where a scanner leaves shadows, and the size of a speck of dust.
_RIM, _SPECK = 0.02, 0.005


def examine(page: Page | ScanError) -> dict[str, Any]:
    """A stored page's details. Empty pages have no `pixels`, since they are all alike."""
    if isinstance(page, ScanError):
        return {"error": str(page)}
    try:
        code = located.sheet.code if (located := locate(page.grey)) else ""
    except DamagedError:
        code = DAMAGED
    if not code and _is_empty(page.grey):
        return {"empty": True}
    return {"code": code, "pixels": hashlib.sha256(np.ascontiguousarray(page.grey).data).hexdigest()[:32]}


def sheet_of(page: StoredPage) -> Sheet | None:
    return Sheet.parse(page.details.get("code", ""))


def _is_empty(grey: Grey) -> bool:
    """Only bare paper is: one faint stroke, a ruled line or a black page is left for a person to judge."""
    rim = round(_RIM * min(grey.shape))
    inner = cv2.GaussianBlur(grey[rim : grey.shape[0] - rim, rim : grey.shape[1] - rim], (0, 0), 0.8)
    paper = float(np.median(inner[::8, ::8]))
    stats = np.asarray(cv2.connectedComponentsWithStats((inner < 0.85 * paper).astype(np.uint8))[2])
    return paper > 128 and stats[1:, 2:4].max(initial=0) < _SPECK * max(grey.shape)

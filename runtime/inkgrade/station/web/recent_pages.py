"""The last few decoded pages, since a teacher comes back to one for its next answer, or after an undo."""

from __future__ import annotations

import threading
from collections import OrderedDict

from inkgrade.station.reports.upright import UprightPage
from inkgrade.station.store import Store
from inkgrade.station.store.pages import StoredPage

_KEPT = 8


class RecentPages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pages: OrderedDict[tuple[str, int], UprightPage] = OrderedDict()
        # One at a time also bounds the memory that a screen full of pages can take.
        self._lock = threading.Lock()

    def get(self, stored: StoredPage) -> UprightPage:
        name = stored.scan, stored.number
        with self._lock:
            page = self._pages.pop(name, None) or UprightPage.load(self._store, stored)
            if page.reading:  # Until it is read, nobody knows which way up it is.
                self._pages[name] = page
            if len(self._pages) > _KEPT:
                self._pages.popitem(last=False)
        return page

"""One SQLite database for scans, readings, marks and who changed them. See docs/store.md.

Each module is a set of functions whose first argument is the `Store`.
"""

from inkgrade.station.store.database import NotFoundError, Store, StoreError

__all__ = ["NotFoundError", "Store", "StoreError"]

"""Carries an exam and its results between offline stations as one file. See docs/store.md."""

from inkgrade.station.exchange.merging import Conflict, Report, import_exam
from inkgrade.station.exchange.packing import export_exam

__all__ = ["Conflict", "Report", "export_exam", "import_exam"]

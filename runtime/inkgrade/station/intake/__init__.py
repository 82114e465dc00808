"""Brings pages in, groups them into scripts and finds their students. See docs/intake.md."""

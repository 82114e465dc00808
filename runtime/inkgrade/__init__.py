"""Reads handwritten answer scripts and marks them against a key, offline."""

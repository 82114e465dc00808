"""Synthetic lines of handwriting and print."""

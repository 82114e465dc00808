"""Fits the scorer of written answers to marks."""

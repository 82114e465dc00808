"""Text on camera frames."""

"""Training the reader of text on camera frames, on synthetic overlays and signs."""

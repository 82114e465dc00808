"""The CRNN: the handwriting recognizer's layers, at 32 rows and with one smaller BiLSTM."""

from __future__ import annotations

from pathlib import Path

from inkgrade_export.checkpoints import Notes, load_checkpoint
from inkgrade_export.recognizer.network import LineNetwork

HEIGHT = 32


def build_network(classes: int) -> LineNetwork:
    """No dropout, since no synthetic line is seen twice."""
    return LineNetwork(classes, HEIGHT, units=80, layers=1, dropout=0.0)


def load_camera_text(path: Path) -> tuple[LineNetwork, Notes, Notes]:
    """The network, its input rules and its card."""
    return load_checkpoint(path, "camera-text", lambda settings, _: build_network(len(settings["alphabet"])))

"""Text on camera frames: `SceneReader` reads images and video; `Checker` checks their time and place."""

from inkgrade.scene.checking import Checker, Expected
from inkgrade.scene.reader import SceneReader
from inkgrade.scene.results import Finding, FrameReading

__all__ = ["Checker", "Expected", "Finding", "FrameReading", "SceneReader"]

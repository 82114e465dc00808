"""Reads the text on photos and on the frames of videos, on all the cores."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from inkgrade.errors import ScanError, UsageError
from inkgrade.pages import Page, PendingPage, fetch_pages, finish_page
from inkgrade.reading import Line
from inkgrade.reading.results import to_polygon
from inkgrade.reading.workers import Workers
from inkgrade.scene.boxes import cut_out, in_reading_order
from inkgrade.scene.detector import Detector
from inkgrade.scene.lines import LineReader, Text
from inkgrade.scene.quadrilaterals import Quads, rectangle
from inkgrade.scene.results import FrameReading
from inkgrade.scene.video import is_video, sample_frames

Result = FrameReading | ScanError

_LEAST_CONFIDENCE = 0.5  # below this, a box is more likely a railing or a shadow than text
_CLEAR = 0.85  # a reading this confident is not tried another way
_TALL = 1.5


class SceneReader:
    """`SceneReader().read(path)` yields the text of an image, or of a video's frame for `every` seconds.

    With `line`, each image is one word or line.
    """

    def __init__(
        self,
        models: str | Path | None = None,
        backend: str = "auto",
        *,
        line: bool = False,
        every: float = 1.0,
    ) -> None:
        if not 0 <= every < math.inf:
            raise UsageError("The time between frames must be 0 seconds or more.")
        self._one_line, self._every = line, every
        self._workers = Workers()
        self._lines = LineReader(models, backend)
        self._open_detector, self._opening = partial(Detector, models, backend), threading.Lock()
        self._detector = None if line else self._open_detector()
        self.alphabet, self.description = self._lines.alphabet, self._lines.description

    def read(self, path: str | Path) -> Iterator[FrameReading]:
        """Raises ScanError at the first frame that cannot be read."""
        for result in self.read_all([path]):
            if isinstance(result, ScanError):
                raise result
            yield result

    def read_all(self, paths: Iterable[str | Path]) -> Iterator[Result]:
        """Every file's frames in order, with an error in the place of what cannot be read."""
        jobs = (job for path in paths for job in self._jobs(Path(path)))
        return filter(None, self._workers.stream(jobs))

    def close(self) -> None:
        self._lines.close()
        if self._detector:
            self._detector.close()

    def __enter__(self) -> SceneReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _jobs(self, path: Path) -> Iterator[Callable[[], Result]]:
        try:
            if is_video(path):
                yield from (partial(self._finish, *frame) for frame in sample_frames(path, self._every))
            else:
                yield from (partial(self._finish, page) for page in fetch_pages(path))
        except ScanError as error:
            yield partial(self._finish, error)

    def _finish(self, item: Page | PendingPage | ScanError, seconds: float | None = None) -> Result:
        page = finish_page(item)
        if isinstance(page, ScanError):
            return page
        found = self._read_line(page.grey) if self._one_line else self._read_frame(page.grey)
        lines = tuple(Line(*read, to_polygon(page.to_input(quad)), ()) for read, quad in found if read.text)
        return FrameReading(page.source, page.number, page.width, page.height, lines, seconds=seconds)

    def _read_frame(self, grey: np.ndarray) -> list[tuple[Text, Quads]]:
        with self._opening:
            self._detector = self._detector or self._open_detector()
        quads = in_reading_order([box.corners for box in self._detector.detect(grey)])
        crops = [cut_out(grey, quad) for quad in quads]
        found = zip(map(self._best_way_up, crops, self._lines.read(crops)), quads, strict=True)
        return [(read, quad) for read, quad in found if read.text and read.confidence >= _LEAST_CONFIDENCE]

    def _best_way_up(self, crop: np.ndarray, level: Text) -> Text:
        """Text may run up or down a post, and a photo of a part may be upside down."""
        tall = len(crop) > _TALL * crop.shape[1]
        if level.confidence >= _CLEAR and not tall:
            return level
        turned = self._lines.read([np.rot90(crop, turns).copy() for turns in ((1, 3) if tall else (2,))])
        best = max(turned, key=_evidence)
        return best if best.confidence >= _CLEAR and _evidence(best) > _evidence(level) else level

    def _read_line(self, grey: np.ndarray) -> list[tuple[Text, Quads]]:
        """The detector is needed only where wide margins leave the text too small to read."""
        (whole,) = self._lines.read([grey])
        if not (whole.text and whole.confidence >= _CLEAR) and (parts := self._read_frame(grey)):
            corners = np.concatenate([quad for _, quad in parts])
            box = rectangle(*corners.min(axis=0), *corners.max(axis=0))
            text = " ".join(read.text for read, _ in parts)
            joined = Text(text, sum(read.confidence * len(read.text) for read, _ in parts) / len(text))
            if box[2, 1] - box[0, 1] < len(grey) / 2 and _evidence(joined) > _evidence(whole):
                return [(joined, box)]
        return [(whole, rectangle(0, 0, grey.shape[1], len(grey)))]


def _evidence(read: Text) -> float:
    """More characters, more surely read."""
    return len(read.text) * (read.confidence - _LEAST_CONFIDENCE)

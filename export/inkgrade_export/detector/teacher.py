"""RapidOCR's detector, which boxes the text that a set's own labels leave out."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from inkgrade.atomic import replace_file
from inkgrade.cli.options import progress
from inkgrade.engine.cpu import import_onnxruntime
from inkgrade.scene.quadrilaterals import Quads, as_quads

_SHORT_SIDE = 384


def rapidocr_detector(short_side: int | None = None) -> Callable[[np.ndarray], Quads]:
    """Smaller pictures are enlarged to `short_side`, or to RapidOCR's own default."""
    import_onnxruntime()  # with its telemetry off
    from rapidocr import RapidOCR

    options = {"EngineConfig.onnxruntime.intra_op_num_threads": 1, "Global.log_level": "error"}
    engine = RapidOCR(params=options | ({"Det.limit_side_len": short_side} if short_side else {}))

    def find(picture: np.ndarray) -> Quads:
        boxes = getattr(engine(picture, use_cls=False, use_rec=False), "boxes", None)
        return as_quads([] if boxes is None else boxes)

    return find


def all_text_in(pictures: Sequence[np.ndarray], cache: Path) -> list[Quads]:
    known: dict[str, list[object]] = {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads(cache.read_bytes())
    keys = [hashlib.sha256(picture.tobytes()).hexdigest()[:16] for picture in pictures]
    if new := {key: picture for key, picture in zip(keys, pictures, strict=True) if key not in known}:
        find = rapidocr_detector(_SHORT_SIDE)
        known |= {key: find(picture).tolist() for key, picture in progress(new.items(), unit="photo")}
        replace_file(cache, json.dumps(known).encode())
    return [as_quads(np.array(known[key])) for key in keys]

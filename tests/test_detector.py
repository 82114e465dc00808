"""Finding text in camera pictures: the geometry, the boxes from a map, and the shipped detector."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from inkgrade.companions import find_model
from inkgrade.errors import BundleError
from inkgrade.scene.detector import Detector
from inkgrade.scene.finding import LONGEST_SIDE, SHRINK, SIDE_STEP, Rules, find_text
from inkgrade.scene.quadrilaterals import grown, overlap, rectangle, thickness


def turned(centre, size, degrees):
    return np.roll(cv2.boxPoints((centre, size, degrees)), -1, axis=0)


def drawn_cores(boxes, shape=(640, 960)):
    picture = np.zeros(shape, np.uint8)
    for box in boxes:
        core = grown(box, -SHRINK * thickness(box)) - 0.5
        cv2.fillConvexPoly(picture, (core * 16).round().astype(np.int32), 255, shift=4)
    return picture


def brightness(picture):
    """A stand-in for the network, to which whatever is white is a core."""
    assert all(side % SIDE_STEP == 0 and 0 < side <= LONGEST_SIDE for side in picture.shape[2:])
    return cv2.resize(picture[0, 0], None, fx=0.5, fy=0.5)[None, None] / np.float32(255)


def test_growing_moves_every_side_by_the_distance():
    assert np.allclose(grown(rectangle(10, 10, 50, 20), 2), rectangle(8, 8, 52, 22))
    assert np.allclose(grown(turned((90, 90), (80, 20), 30), -3), turned((90, 90), (74, 14), 30), atol=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_core_gives_its_line_back_with_the_corners_in_order(seed):
    rng = np.random.default_rng(seed)
    size = rng.uniform(150, 400), rng.uniform(24, 60)
    line = turned(tuple(rng.uniform(250, 400, 2)), size[:: 1 if seed % 4 else -1], rng.uniform(-40, 40))
    (box,) = find_text(drawn_cores([line]), brightness, Rules())
    assert overlap(box.corners, line) > 0.8 and np.abs(box.corners - line).max() < 6


def test_close_lines_stay_apart_and_come_from_the_top_down():
    lines = [rectangle(100, top, 500, top + 20) for top in range(100, 260, 20)]
    boxes = find_text(drawn_cores(lines), brightness, Rules())
    assert all(overlap(box.corners, line) > 0.7 for box, line in zip(boxes, lines, strict=True))
    assert len(find_text(drawn_cores(lines), brightness, Rules(most_boxes=3))) == 3


def test_lines_that_run_together_faintly_come_apart():
    lines = [rectangle(100, 100, 500, 120), rectangle(100, 120, 300, 140)]
    picture = drawn_cores(lines)
    picture[110:130, 150:170] = np.maximum(picture[110:130, 150:170], 150)
    boxes = find_text(picture, brightness, Rules())
    assert all(overlap(box.corners, line) > 0.7 for box, line in zip(boxes, lines, strict=True))


@pytest.fixture(scope="module")
def detector():
    with Detector(backend="cpu") as detector:
        yield detector


def frame_with(lines, size):
    """A shaded room, and the box of each line of (text, place, size) written on it."""
    image = Image.linear_gradient("L").resize(size).point(lambda level: 40 + level // 3)
    draw, boxes = ImageDraw.Draw(image), []
    draw.rectangle((0.6 * size[0], 0.3 * size[1], 0.9 * size[0], 0.6 * size[1]), 20, 160, 3)
    for text, place, height in lines:
        font = ImageFont.load_default(height)
        draw.text(place, text, 245, font)
        box = rectangle(*draw.textbbox(place, text, font))
        boxes.append(grown(box, 0.2 * thickness(box)))
    return np.asarray(image), boxes


@pytest.mark.parametrize(
    ("lines", "size"),
    [
        ([("2024-03-18 09:41:07", (6, 4), 14), ("HALL 3", (250, 215), 14)], (320, 240)),
        ([("18/03/2024 09:41:07", (40, 30), 44), ("Camera 02", (1500, 980), 44)], (1920, 1080)),
        ([("KX4507", (60, 380), 220)], (960, 640)),
    ],
)
def test_the_shipped_detector_finds_small_and_large_text(detector, lines, size):
    frame, true = frame_with(lines, size)
    boxes = detector.detect(frame)
    assert all(overlap(box.corners, line) > 0.6 for box, line in zip(boxes, true, strict=True))


def test_colour_gives_the_same_boxes_as_grey(detector):
    frame, _ = frame_with([("GATE 12", (20, 20), 20)], (320, 240))
    (grey,), (colour,) = detector.detect(frame), detector.detect(np.dstack([frame] * 3))
    assert np.array_equal(grey.corners, colour.corners)


@pytest.mark.parametrize("shape", [(1, 1), (3, 9000), (9000, 3), (240, 320)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_of_any_shape_has_no_text(detector, shape, level):
    assert detector.detect(np.full(shape, level, np.uint8)) == []


@pytest.mark.parametrize(
    "frame", [np.zeros((8, 8)), np.zeros((0, 8), np.uint8), np.zeros((8, 8, 2), np.uint8)]
)
def test_what_is_not_a_frame_is_refused(detector, frame):
    with pytest.raises(ValueError, match="A frame must be uint8"):
        detector.detect(frame)


def test_damaged_rules_are_named(tmp_path):
    folder = shutil.copytree(find_model("detector").folder, tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["models"]["detector"]["settings"]["rules"]["core"] = "high"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match="damaged rules"):
        Detector(folder, "cpu")

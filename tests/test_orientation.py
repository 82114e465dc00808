"""Ordinary scans read like the clean one, with polygons in the input's pixels."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import inkgrade
from inkgrade import Grader, Reader
from inkgrade.errors import ScanError
from inkgrade.reading.strips import find_strips
from inkgrade.reading.turning import turn_image, turn_points

SAMPLES = Path(inkgrade.__file__).with_name("samples")
CLEAN = cv2.imread(str(SAMPLES / "david.png"), cv2.IMREAD_GRAYSCALE)
SAME_PLACE = np.eye(2, 3)


def turned(degrees, beyond=255):
    height, width = CLEAN.shape
    side = int(np.hypot(width, height))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    size = side, side - 100
    return cv2.warpAffine(CLEAN, matrix, size, flags=cv2.INTER_CUBIC, borderValue=beyond), matrix


def scaled(longest_side):
    scale = longest_side / max(CLEAN.shape)
    return cv2.resize(CLEAN, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), SAME_PLACE * scale


def shadowed(softness):
    y, x = np.indices(CLEAN.shape)
    light = 0.72 + 0.28 * np.tanh((x + 0.3 * y - 0.4 * CLEAN.shape[1]) / softness)
    return (CLEAN * light).astype(np.uint8), SAME_PLACE


def coloured(ink, paper):
    share = CLEAN[..., None] / 255
    grain = np.random.default_rng(0).normal(0, 2, share.shape)
    return (share * paper[::-1] + (1 - share) * ink[::-1] + grain).clip(0, 255).astype(np.uint8), SAME_PLACE


def open_lid():
    return np.pad(CLEAN, ((14, 160), (60, 25)), constant_values=12), np.array([[1, 0, 60], [0, 1, 14]])


SCANS = {
    "sideways left": lambda: turned(90),
    "sideways right": lambda: turned(270),
    "upside down": lambda: turned(180),
    "skew 2": lambda: turned(2),
    "skew -5": lambda: turned(-5),
    "skew 10": lambda: turned(10),
    "skew -10 under an open lid": lambda: turned(-10, beyond=10),
    "sideways and askew": lambda: turned(97),
    "150 dpi": lambda: scaled(1754),
    "200 dpi": lambda: scaled(2339),
    "600 dpi": lambda: scaled(7016),
    "soft shadow": lambda: shadowed(80),
    "hard shadow": lambda: shadowed(3),
    "open lid": open_lid,
    "grey paper": lambda: coloured((20, 20, 20), (140, 140, 140)),
    "pencil": lambda: coloured((160, 160, 160), (245, 245, 245)),
    "blue ink on yellow paper": lambda: coloured((40, 60, 190), (250, 235, 150)),
    "red ink on pink paper": lambda: coloured((220, 40, 50), (250, 205, 215)),
}


@pytest.fixture(scope="module")
def reader():
    with Reader(backend="cpu") as opened:
        yield opened


@pytest.fixture(scope="module")
def clean(reader):
    (page,) = reader.read(SAMPLES / "david.png")
    return page


def saved(image, folder):
    cv2.imwrite(str(folder / "scan.bmp"), image)
    return folder / "scan.bmp"


def middle_of(polygon):
    return (np.min(polygon, axis=0) + np.max(polygon, axis=0)) / 2


@pytest.mark.parametrize("kind", SCANS)
def test_reads_like_the_clean_scan(kind, reader, clean, tmp_path):
    image, matrix = SCANS[kind]()
    (page,) = reader.read(saved(image, tmp_path))
    assert (page.height, page.width) == image.shape[:2]
    assert len(page.lines) == len(clean.lines)
    assert Levenshtein.normalized_distance(page.text, clean.text) < 0.12
    back = cv2.invertAffineTransform(matrix.astype(float))
    for line, expected in zip(page.lines, clean.lines, strict=True):
        polygon = cv2.transform(np.array([line.polygon], float), back)[0]
        assert np.abs(middle_of(polygon) - middle_of(expected.polygon)).max() < 8


def test_an_upright_page_is_left_as_it_is(clean):
    assert clean.turn == 0


def test_a_sideways_script_has_the_same_answers(tmp_path):
    with Grader(SAMPLES / "key.csv", backend="cpu") as grader:
        (expected,) = grader.grade(SAMPLES / "david.png")
        (script,) = grader.grade(saved(np.rot90(CLEAN), tmp_path))
    assert [mark.text for mark in script.marks] == [mark.text for mark in expected.marks]
    assert any(mark.text for mark in script.marks)


def test_upright_and_back_is_the_same_place(reader, clean, tmp_path):
    (page,) = reader.read(saved(np.rot90(CLEAN), tmp_path))
    upright = page.upright()
    assert (upright.width, upright.height, upright.lines) == (clean.width, clean.height, clean.lines)
    assert [page.from_upright(line.polygon) for line in upright.lines] == [
        line.polygon for line in page.lines
    ]


@pytest.mark.parametrize("degrees", [0, 7.5, -10, 90, 180, 263])
def test_points_turn_with_the_image(degrees):
    image = np.zeros((200, 300), np.uint8)
    image[38:43, 248:253] = 255
    result = turn_image(image, degrees)
    moments = cv2.moments(result)
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    np.testing.assert_allclose(
        turn_points([250.5, 40.5], degrees, (300, 200), result.shape[::-1]), found, atol=0.1
    )


def test_a_line_wider_than_the_engines_profile_is_split_and_read_whole(clean, tmp_path):
    line = max(clean.lines, key=lambda each: len(each.text))
    (left, top), (right, bottom) = np.min(line.polygon, axis=0), np.max(line.polygon, axis=0)
    once = np.pad(CLEAN[top:bottom, left:right], 20, constant_values=int(np.median(CLEAN)))
    with Reader(backend="cpu", line=True) as reader:
        rules = reader.recognizer.rules
        (short,) = reader.read(saved(once, tmp_path))
        (long,) = reader.read(saved(long_image := np.tile(once, 12), tmp_path))
    (strip,) = find_strips(long_image, rules.height, one_line=True)
    assert strip.ink.shape[1] > 2 * rules.max_width
    (read,) = long.lines
    assert Levenshtein.normalized_distance(read.text, " ".join([short.text] * 12)) < 0.1
    places = [word.left for word in read.words]
    assert places == sorted(places) and places[-1] > 11 / 12 * long_image.shape[1]


def test_a_page_of_noise_is_refused_by_name(reader, tmp_path):
    path = saved(np.random.default_rng(0).integers(0, 256, (2800, 2800), dtype=np.uint8), tmp_path)
    with pytest.raises(ScanError, match=r"scan\.bmp: page 1 does not look like writing"):
        list(reader.read(path))

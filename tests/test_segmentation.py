import cv2
import numpy as np
import pytest

from inkgrade import _native

BASELINES = range(200, 800, 100)


def noise(rng):
    return rng.integers(0, 256, rng.integers(1, 150, 2), dtype=np.uint8)


def ruled_page():
    page = np.full((1400, 1000), 240, np.uint8)
    for y in range(105, 1400, 100):
        cv2.line(page, (0, y), (999, y), 130, 2)
    cv2.line(page, (90, 0), (90, 1399), 130, 2)
    return page


def written_page(degrees=0):
    page = ruled_page()
    for y in BASELINES:
        for x, word in zip((130, 400, 670), ("water", "makes", "steam"), strict=True):
            cv2.putText(page, word, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 1.6, 30, 2, cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((500, 500), degrees, 1)
    return cv2.warpAffine(page, turn, page.shape[::-1], borderValue=240)


@pytest.mark.parametrize("seed", range(20))
def test_ink_contrast_matches_opencv(seed):
    rng = np.random.default_rng(seed)
    grey, window, offset = noise(rng), 2 * int(rng.integers(0, 40)) + 1, int(rng.integers(0, 30))
    exact = grey.astype(np.float64)
    blurred = cv2.GaussianBlur(exact, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    mean = cv2.blur(exact, (window, window), borderType=cv2.BORDER_REPLICATE)
    depth = np.floor(mean + 0.5) - np.floor(blurred + 0.5)
    expected = np.where(depth > offset, depth, 0)
    np.testing.assert_array_equal(_native.ink_contrast(grey, window, offset), expected)


@pytest.mark.parametrize("seed", range(20))
def test_contour_boxes_match_opencv(seed):
    rng = np.random.default_rng(seed)
    ink = (noise(rng) < rng.integers(10, 200)).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(ink, connectivity=8)[2][1:]
    expected = [[x, y, x + width, y + height, area] for x, y, width, height, area in stats.tolist()]
    assert sorted(_native.contour_boxes(ink).tolist()) == sorted(expected)


@pytest.mark.parametrize("degrees", [-3, 0, 3])
def test_lines_and_words_come_in_reading_order(degrees):
    lines = _native.segment_page(written_page(degrees), 48)
    assert len(lines) == len(BASELINES)
    for (ink, columns, words, polygon), baseline in zip(lines, BASELINES, strict=True):
        assert ink.shape == (48, len(columns))
        assert len(words) == 3
        assert (np.diff(words[:, 0]) > 0).all()
        assert abs(polygon[:, 1].mean() - (baseline - 15)) < 25


def test_ruling_is_not_text():
    assert _native.segment_page(ruled_page(), 48) == []


def test_a_line_image_gives_one_strip_and_a_blank_one_none():
    assert len(_native.segment_line(written_page()[140:204, 110:], 48)) == 1
    assert _native.segment_line(np.full((60, 300), 240, np.uint8), 48) == []


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("segment", [_native.segment_page, _native.segment_line], ids=["page", "line"])
def test_noise_gives_well_formed_strips(segment, seed):
    for ink, columns, _, _ in segment(noise(np.random.default_rng(seed)), 32, tight=bool(seed % 2)):
        assert ink.shape == (32, len(columns))


@pytest.mark.parametrize("shape", [(5,), (0, 5), (5, 5, 3)])
def test_bad_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="image"):
        _native.segment_page(np.zeros(shape, np.uint8), 48)


def test_a_float_image_is_refused():
    with pytest.raises(TypeError):
        _native.segment_page(np.zeros((5, 5)), 48)

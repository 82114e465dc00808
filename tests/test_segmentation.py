import cv2
import numpy as np
import pytest

from inkgrade import _native
from inkgrade.reading.strips import find_strips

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


def write(page, text, x, y, size=1.3, ink=30):
    cv2.putText(page, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, ink, 2, cv2.LINE_AA)


def blank_page():
    return np.full((1754, 1240), 250, np.uint8)


def boxes_on(page):
    return [(*strip.polygon.min(axis=0), *strip.polygon.max(axis=0)) for strip in find_strips(page, 48)]


def contrast_by_opencv(grey, window, offset):
    height, width = grey.shape
    padded = np.pad(grey, ((0, -height % 8), (0, -width % 8)), mode="edge").astype(float)
    cells = np.floor(cv2.resize(padded, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA) + 0.5)
    side = 2 * int(np.clip(window // 16, 2, 15)) + 1
    mean = np.floor(cv2.blur(cells, (side, side), borderType=cv2.BORDER_REPLICATE) + 0.5)
    light = cv2.dilate(cells, np.ones((side, side), np.uint8))
    paper = np.minimum(mean, cv2.erode(light, np.ones((side + 2, side + 2), np.uint8)))
    paper = np.floor(cv2.resize(paper, padded.shape[::-1]) + 0.5)[:height, :width]
    gain = np.kron(64 * 245 // np.clip(light, 90, 245), np.ones((8, 8)))[:height, :width]
    blurred = np.floor(cv2.GaussianBlur(grey.astype(float), (3, 3), 0, borderType=cv2.BORDER_REPLICATE) + 0.5)
    depth = np.minimum((paper - blurred) * gain // 64, 255)
    return np.where(depth > offset, depth, 0)


@pytest.mark.parametrize("seed", range(20))
def test_ink_contrast_matches_opencv(seed):
    rng = np.random.default_rng(seed)
    grey, window, offset = noise(rng), int(rng.integers(1, 256)), int(rng.integers(0, 30))
    grey[: len(grey) // 2] //= 1 + seed % 3
    np.testing.assert_array_equal(
        _native.ink_contrast(grey, window, offset), contrast_by_opencv(grey, window, offset)
    )


@pytest.mark.parametrize("seed", range(20))
def test_contour_boxes_match_opencv(seed):
    rng = np.random.default_rng(seed)
    ink = (noise(rng) < rng.integers(10, 200)).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(ink, connectivity=8)[2][1:]
    expected = [[x, y, x + width, y + height, area] for x, y, width, height, area in stats.tolist()]
    assert sorted(_native.contour_boxes(ink).tolist()) == sorted(expected)


@pytest.mark.parametrize("degrees", [-3, 0, 3])
def test_lines_and_words_come_in_reading_order(degrees):
    lines, slope = _native.segment_page(written_page(degrees), 48)
    assert np.degrees(np.arctan(slope)) == pytest.approx(-degrees, abs=0.3)
    assert len(lines) == len(BASELINES)
    for (ink, columns, words, polygon, _), baseline in zip(lines, BASELINES, strict=True):
        assert ink.shape == (48, len(columns))
        assert len(words) == 3
        assert (np.diff(words[:, 0]) > 0).all()
        assert abs(polygon[:, 1].mean() - (baseline - 15)) < 25


def test_ruling_is_not_text():
    assert boxes_on(ruled_page()) == []


def test_show_through_staples_and_an_open_lid_are_not_text():
    page = blank_page()
    for row in range(20):
        write(page, "written on the other side", 200, 200 + 70 * row, ink=205 if row == 7 else 222)
    page = cv2.GaussianBlur(page[:, ::-1], (0, 0), 1)
    cv2.circle(page, (1150, 60), 4, 40, -1)
    cv2.circle(page, (1180, 90), 4, 40, -1)
    cv2.fillPoly(page, [np.array([(0, 0), (70, 0), (0, 1500)])], 10)
    page[-12:] = 10
    assert boxes_on(page) == []


@pytest.mark.parametrize("pitch", [38, 70])
def test_each_choice_stays_with_its_number_and_columns_are_read_in_turn(pitch):
    page = blank_page()
    cv2.line(page, (150, 0), (150, 1753), 60, 2)
    places = [(80, row) for row in range(12)] + [(600, row) for row in range(8)]
    for number, (x, row) in enumerate(places, 1):
        write(page, f"{number}.", x, 200 + pitch * row)
        write(page, "ABCD"[number % 4], x + 95, 204 + pitch * row, ink=30 if number % 5 else 170)
    boxes = boxes_on(page)
    assert len(boxes) == len(places)
    for (left, top, right, bottom), (x, row) in zip(boxes, places, strict=True):
        assert left < x + 15 and x + 110 < right < x + 140
        assert top < 190 + pitch * row < bottom < top + 45


def test_close_rows_of_circled_numbers_and_boxed_letters_stay_apart():
    page = blank_page()
    for row in range(10):
        y = 200 + 62 * row
        cv2.circle(page, (90, y), 27, 30, 2)
        write(page, str(row), 80, y + 10, 1)
        cv2.rectangle(page, (170, y - 25), (220, y + 25), 30, 2)
        write(page, "C", 184, y + 10, 1)
    assert [(top + bottom + 31 - 400) // 124 for _, top, _, bottom in boxes_on(page)] == list(range(10))


def test_marks_above_and_below_stay_with_their_line():
    page = blank_page()
    for y in range(200, 700, 80):
        write(page, "OOOO OOOO OOOO OOOO OOOO", 100, y)
        for x in (160, 330, 520):
            cv2.circle(page, (x, y + 15), 10, 30, 2)
            cv2.ellipse(page, (x + 60, y - 34), (9, 8), 0, 180, 360, 30, 2)
    boxes = boxes_on(page)
    assert len(boxes) == 7
    for (_, top, _, bottom), y in zip(boxes, range(200, 700, 80), strict=True):
        assert abs(top - (y - 44)) < 4 and abs(bottom - (y + 27)) < 4


def test_a_word_squeezed_in_above_a_line_is_read_after_it():
    page = blank_page()
    write(page, "1. THE END OF ONE ANSWER", 100, 200)
    write(page, "2. THE START OF THE NEXT ONE", 100, 400)
    write(page, "VERY", 500, 345, 1)
    assert [left > 400 for left, *_ in boxes_on(page)] == [False, False, True]


def test_a_page_full_of_marks_is_refused():
    specks = np.random.default_rng(0).random((1400, 1400)) < 0.2
    with pytest.raises(ValueError, match=r"marks|lines"):
        find_strips(np.kron(np.where(specks, 0, 255), np.ones((2, 2))).astype(np.uint8), 48)


def test_a_line_image_gives_one_strip_and_a_blank_one_none():
    assert len(_native.segment_line(written_page()[140:204, 110:], 48)) == 1
    assert _native.segment_line(np.full((60, 300), 240, np.uint8), 48) == []


@pytest.mark.parametrize("padding", [0, 128, 255])
def test_padding_round_a_line_changes_only_its_place(padding):
    line = np.random.default_rng(0).integers(215, 235, (80, 420), dtype=np.uint8)
    write(line, "water and steam", 20, 52)
    (bare,) = find_strips(line, 48, one_line=True)
    (padded,) = find_strips(np.pad(line, ((300, 9), (70, 500)), constant_values=padding), 48, one_line=True)
    np.testing.assert_array_equal(padded.ink, bare.ink)
    np.testing.assert_array_equal(padded.polygon, bare.polygon + np.array([70, 300]))


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("one_line", [False, True], ids=["page", "line"])
def test_noise_gives_well_formed_strips(one_line, seed):
    rng = np.random.default_rng(seed)
    grey = cv2.resize(noise(rng), None, fx=1 + seed % 4, fy=1 + seed % 5)
    height = int(rng.integers(8, 70))
    for strip in find_strips(grey, height, tight=bool(seed % 2), one_line=one_line):
        assert strip.ink.shape == (height, len(strip.columns))
        assert (strip.polygon >= 0).all() and (strip.polygon <= grey.shape[::-1]).all()


@pytest.mark.parametrize("shape", [(5,), (0, 5), (5, 5, 3)])
def test_bad_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="image"):
        _native.segment_page(np.zeros(shape, np.uint8), 48)


def test_a_float_image_is_refused():
    with pytest.raises(TypeError):
        _native.segment_page(np.zeros((5, 5)), 48)

"""Long slanting strokes over a paragraph, on synthetic pages."""

import json

import cv2
import numpy as np
import pytest

from inkgrade import Grader
from inkgrade.cli import main
from inkgrade.cli.demo import SAMPLES
from inkgrade.reading.strips import find_strips

BASELINES = range(200, 900, 70)


def written_page():
    page = np.full((1754, 1240), 250, np.uint8)
    for y in BASELINES:
        cv2.putText(
            page, "water makes steam when it is     hot", (150, y), cv2.FONT_HERSHEY_SIMPLEX, 1.5, 30, 2
        )
    return page


def crossed_rows(page):
    bottoms = [strip.words[-1, 3] for strip in find_strips(page, 48) if strip.crossed_out]
    return {round((y - BASELINES.start) / BASELINES.step) for y in bottoms}


@pytest.mark.parametrize("seed", range(12))
def test_a_slash_flags_the_lines_that_it_crosses(seed):
    rng, page = np.random.default_rng(seed), written_page()
    first, count = rng.integers(1, 5), rng.integers(3, 6)
    along = np.linspace(0, 1, 30)
    xs = 250 + rng.uniform(150, 550) * along[:: rng.choice([-1, 1])]
    ys = BASELINES[first] - 45 + along * (count * BASELINES.step - 5)
    bowed = np.column_stack([xs + rng.uniform(-40, 40) * along * (1 - along), ys])
    cv2.polylines(page, [bowed.astype(np.int32)], False, 40, 2, cv2.LINE_AA)
    assert crossed_rows(page) == set(range(first, first + count))


@pytest.mark.parametrize(
    "ends",
    [
        [(150, 354), (900, 358)],  # an underline
        [(500, 150), (520, 900)],  # a table's side
        [(200, 1600), (1000, 1000)],  # unused paper, cancelled
    ],
)
def test_other_long_strokes_flag_nothing(ends):
    assert crossed_rows(cv2.line(written_page(), *ends, 40, 2, cv2.LINE_AA)) == set()


def test_a_crossed_out_answer_goes_to_the_teacher(tmp_path, capsys):
    page = cv2.imread(str(SAMPLES / "david.png"), cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(
        str(scan := tmp_path / "david.png"), cv2.line(page, (200, 650), (520, 450), 40, 2, cv2.LINE_AA)
    )
    with Grader(SAMPLES / "key.csv") as grader:
        (script,) = grader.grade([scan])
    assert [mark.question for mark in script.marks if "cross out" in mark.reason] == ["5"]
    assert script.marks[4].status == "review"
    assert main(["read", "--json", str(scan)]) == 0
    lines = json.loads(capsys.readouterr().out)["lines"]
    assert ["crossed_out" in line for line in lines[:5]] == [False] * 4 + [True]

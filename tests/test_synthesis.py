"""Synthetic handwriting, and the calibration of confidence."""

import numpy as np
import pytest

pytest.importorskip("skimage")
pytest.importorskip("torch")

import cv2

from inkgrade.reading.script import CONSONANTS
from inkgrade.reading.strips import find_strips
from inkgrade_export.recognizer.alphabet import can_spell
from inkgrade_export.recognizer.calibrating import fit_curve
from inkgrade_export.synthesis import texts
from inkgrade_export.synthesis.glyphs import real_style
from inkgrade_export.synthesis.hand import Hand
from inkgrade_export.synthesis.paper import draw, scan
from inkgrade_export.synthesis.parts import DrawnStyle
from inkgrade_export.synthesis.strokes import BODY, trace

STYLE = dict(DrawnStyle(np.random.default_rng(0)))


@pytest.mark.parametrize("seed", range(10))
def test_tracing_follows_the_ink_and_covers_it(seed):
    rng = np.random.default_rng(seed)
    ink = np.zeros((80, 80), np.uint8)
    cv2.ellipse(ink, (40, 40), rng.integers(12, 30, 2).tolist(), 0, 0, 360, 255, 3)
    cv2.line(ink, (5, int(rng.integers(10, 70))), (75, int(rng.integers(10, 70))), 255, 3)
    points = trace(ink > 0)[:, :2]
    distances = np.linalg.norm(np.argwhere(ink)[:, None, ::-1] - points, axis=2)
    assert distances.min(axis=0).max() < 2
    assert distances.min(axis=1).max() < 6


def test_a_dot_survives_tracing_and_drawing():
    ink = np.zeros((9, 9), bool)
    ink[3:6, 3:6] = True
    assert draw(trace(ink), pen=2).max() > 0.5


def test_drawn_letters_stand_on_the_baseline():
    letters = [letter for letter in CONSONANTS if letter in STYLE]
    assert len(letters) > 30
    for letter in letters:
        for seed in range(8):
            [form] = DrawnStyle(np.random.default_rng(seed))[letter]
            assert -0.15 * BODY < form[:, 1].max() < 0.5 * BODY, letter
            assert form[:, 1].min() < -0.55 * BODY, letter


@pytest.mark.parametrize("seed", range(10))
def test_a_seed_gives_one_line_and_it_is_found(seed):
    def line():
        rng = np.random.default_rng(seed)
        return scan(draw(Hand([DrawnStyle(rng)], rng).write("కృష్ణ విద్యార్థులు"), pen=2), rng)

    np.testing.assert_array_equal(line(), line())
    [strip] = find_strips(line(), 48, one_line=True)
    assert strip.ink.shape[1] > 70


def test_real_ink_with_a_neighbour_attached_is_not_taken_as_a_letter():
    ink = (draw(STYLE["ర"][0], pen=2.5) * 255).astype(np.uint8)
    assert len(real_style([(ink, "ర"), (np.hstack([ink, ink]), "ర")], [STYLE])["ర"]) == 1


def test_every_made_up_text_can_be_spelt():
    rng = np.random.default_rng(0)
    for _ in range(500):
        assert can_spell(texts.label(rng))
        assert can_spell(texts.phrase(["నీరు", "water"] * 9, 30, rng))


def test_calibration_recovers_a_known_curve():
    odds = np.random.default_rng(0).normal(2, 1.5, 2000)
    rows = 1 / (1 + np.exp(-np.column_stack([odds, 0.6 * odds + 0.9])))
    assert fit_curve(rows) == pytest.approx((0.6, 0.9), abs=0.02)

import numpy as np

from inkgrade.reading import script
from inkgrade.reading.strips import split_to_fit


def test_a_cluster_is_in_writing_order():
    assert script.to_tokens("స్త్రీ") == ["స", "ీ", "్త", "్ర"]


def test_tokens_spell_the_same_text_again():
    rng = np.random.default_rng(0)
    for _ in range(300):
        text = "".join(
            script.VIRAMA.join(rng.choice(list(script.CONSONANTS), rng.integers(1, 4)))
            + rng.choice(["", *script.VOWEL_SIGNS])
            + rng.choice(["", "ం"])
            for _ in range(4)
        )
        assert script.to_text(script.to_tokens(text)) == text


def test_a_vowel_sign_needs_a_consonant():
    assert script.allowed_pairs(["క", "a", " ", "ా"])[:, 3].tolist() == [True, False, False, False]


def test_a_wide_line_is_split_in_a_gap_and_loses_no_column():
    ink = np.full((48, 700), 255, np.uint8)
    ink[:, 380:420] = 0
    (start, cut), (same_cut, end) = split_to_fit(ink, 512)
    assert (start, same_cut, end) == (0, cut, 700)
    assert 380 <= cut < 420

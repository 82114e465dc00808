import numpy as np
import pytest

from inkgrade.bundle import Bundle
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.tokenizer import Tokenizer
from inkgrade.marking.tokens import batches_by_length, padded, split_evenly
from inkgrade_export.encoder.vocabulary import build_tokenizer

ENGLISH = [
    "Plants make food from sunlight.",
    "A plant uses light to produce its food.",
    "The train was late.",
]
TELUGU = ["మొక్కలు ఆహారాన్ని తయారు చేసుకుంటాయి.", "మొక్క ఆహారం తయారు చేస్తుంది.", "రైలు ఆలస్యంగా వచ్చింది."]


@pytest.fixture(scope="module")
def encoder():
    with Encoder(Bundle.open(), "cpu") as opened:
        yield opened


@pytest.mark.parametrize("texts", [ENGLISH, TELUGU, [ENGLISH[0], *TELUGU[1:]]])
def test_a_paraphrase_is_nearer_than_an_unrelated_text(encoder, texts):
    first, paraphrase, unrelated = encoder.encode(texts)
    assert first @ paraphrase > first @ unrelated + 0.15


def test_vectors_have_unit_length_and_empty_texts_none(encoder):
    vectors = encoder.encode([TELUGU[0], "[SEP]", "🙂", "", " \n"])
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 0, 0], abs=1e-5)
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    texts = [*ENGLISH, *TELUGU, "water"]
    alone = np.concatenate([encoder.encode([text]) for text in texts])
    np.testing.assert_allclose(encoder.encode(texts), alone, atol=1e-4)


def test_the_end_of_a_long_text_counts(encoder):
    start = f"{ENGLISH[0]} " * 60
    short, long, ending = encoder.encode([start, start + f"{ENGLISH[2]} " * 60, ENGLISH[2]])
    assert long @ ending > short @ ending + 0.2


def test_one_text_is_not_taken_for_its_characters(encoder):
    with pytest.raises(TypeError):
        encoder.encode("water")


def test_a_new_tokenizer_keeps_vowel_signs_and_reads_telugu_digits():
    pytest.importorskip("transformers")  # It holds `tokenizers` to the release that training uses.
    tokenizer = build_tokenizer(["కల", "కాలు", "12", "water"])
    assert tokenizer.encode("కాలు\u200c ౧౨ Water", add_special_tokens=False).tokens == ["కాలు", "12", "water"]


def test_the_shipped_tokenizer_keeps_vowel_signs_and_reads_telugu_digits():
    tokenizer = Tokenizer(Bundle.open().model("encoder").read("tokenizer").decode())
    assert tokenizer.ids("కాలు\u200c ౧౨ Water") == tokenizer.ids("కాలు 12 water")
    assert len({tuple(tokenizer.ids(word)) for word in ("కాలు", "కల", "12", "water", "\u2603")}) == 5


def test_windows_are_even():
    assert split_evenly([1, 2, 3, 4, 5], 4) == [[1, 2], [3, 4, 5]]
    assert split_evenly([], 4) == []


def test_batches_keep_within_both_limits():
    rows = [[1] * length for length in (9, 1, 1, 1, 5)]
    assert list(batches_by_length(rows, max_rows=2, max_tokens=8)) == [[1, 2], [3], [4], [0]]


def test_padding_is_masked():
    feeds = padded([[5], [6, 7]], pad_id=1)
    assert feeds["input_ids"].tolist() == [[5, 1], [6, 7]]
    assert feeds["attention_mask"].tolist() == [[1, 0], [1, 1]]

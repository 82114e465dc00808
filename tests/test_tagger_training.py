"""Taggers are trained, exported and run, on a made-up language and a tiny random BERT."""

import random

import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from inkgrade.bundle import Bundle
from inkgrade.cli import main
from inkgrade.engine.design import reference_cases
from inkgrade.tagging import Tagger
from inkgrade.tagging.accuracy import measure
from inkgrade.tagging.formats import Tagged, format_conllu, read_corpus
from inkgrade_export.tagger.model import load_tagger
from inkgrade_export.tagger.network import Sizes, TaggerNetwork

SYLLABLES = ["ba", "ki", "lu", "so", "te", "ru"]


def sentence(rng):
    """Verbs begin with `me`, and the word after `si` is a name."""
    first, second, third = ("".join(rng.choices(SYLLABLES, k=2)) for _ in range(3))
    pairs = [("si", "DET"), (first, "PROPN"), (f"me{second}", "VERB"), (third, "NOUN")]
    return Tagged(*zip(*pairs[: rng.choice((3, 4))], (".", "PUNCT"), strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("tagger"), random.Random(0)
    for name, count in (("train", 120), ("test", 20)):
        (folder / name).write_text("".join(format_conllu(n, sentence(rng)) for n in range(count)))
    (folder / "prose").write_text(" ".join(" ".join(sentence(rng).words) for _ in range(40)))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ".", "si", "me", *SYLLABLES, *(f"##{s}" for s in SYLLABLES)]
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder / "bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=40, **sizes)
    transformers.BertModel(config).save_pretrained(folder / "bert")
    return folder


def train(folder, out, options):
    usual = f"train tagger {folder}/train --lang ms --units 16 --steps 60 --batch 64 --rate 0.03"
    return main([*usual.split(), "--encoder", str(folder / "bert"), "--out", str(out), *options.split()])


@pytest.mark.parametrize("layer", ["lstm", "gru", "bilstm", "bigru"])
def test_only_two_way_layers_see_later_words_and_none_sees_padding(layer):
    torch.manual_seed(0)
    network = TaggerNetwork(Sizes(layer, 8, tags=3, features=9)).eval()
    features = torch.tensor([[1, 2, 3, 4], [1, 2, 5, 6], [1, 2, 3, 9]])[..., None]
    output = network({"features": features, "mask": torch.tensor([[1, 1, 1, 0]] * 3)})
    assert torch.allclose(output[0, :3], output[2, :3], atol=1e-6)
    assert torch.allclose(output[0, :2], output[1, :2], atol=1e-6) != layer.startswith("bi")


@pytest.mark.parametrize(
    "options",
    [
        "--input one-hot --layer gru --optimiser rmsprop",
        "--input bert --layer lstm",
        "--input bert spelling --layer bigru --tune 1",
        "--input spelling pieces",
    ],
)
def test_a_new_language_is_trained_exported_and_tagged(folder, tmp_path, capsys, options):
    assert train(folder, tmp_path, options) == 0
    assert "unknown" in capsys.readouterr().out
    assert (
        main(["export", "--tagger", str(tmp_path / "tagger.safetensors"), "--out", str(tmp_path / "b")]) == 0
    )
    (model,) = Bundle.open(tmp_path / "b").models.values()
    assert reference_cases(model) and str(folder) not in str(model.card)
    test = read_corpus(folder / "test")
    with Tagger("ms", tmp_path / "b", "cpu") as tagger:
        assert measure(test, tagger.tag(each.words for each in test), []).overall > 0.85
        assert len(next(tagger.tag([["mebaki"] * 200])).tags) == 200


def test_a_teacher_labels_plain_prose_for_a_student(folder, tmp_path):
    assert train(folder, tmp_path / "teacher", "") == 0
    assert (
        train(folder, tmp_path, f"--teacher {tmp_path}/teacher/tagger.safetensors --text {folder}/prose") == 0
    )
    _, language, card = load_tagger(tmp_path / "tagger.safetensors")
    assert (language, card["model_labelled_text"]) == ("ms", ["prose"])
    assert card["dev_accuracy"]["overall"] > 0.85


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--lang ../x", "--lang"),
        ("--hold-out 1", "--hold-out"),
        ("--text a", "go together"),
        ("--tune 1", "--input bert"),
        ("--input bert --tune 3", "2 layers"),
        ("--val missing", "missing"),
    ],
)
def test_a_wrong_call_is_named(folder, tmp_path, capsys, options, cause):
    assert train(folder, tmp_path, options) == 2 and cause in capsys.readouterr().err


def test_export_refuses_what_is_no_checkpoint(folder, tmp_path, capsys):
    assert main(["export", "--tagger", str(folder / "train"), "--out", str(tmp_path)]) == 2
    assert "not a checkpoint from `inkgrade train tagger`" in capsys.readouterr().err

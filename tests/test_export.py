import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from inkgrade.bundle import MANIFEST, Bundle
from inkgrade.cli import main
from inkgrade.engine.cpu import CpuRunner
from inkgrade.errors import UsageError

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

from inkgrade.engine.design import reference_cases  # noqa: E402
from inkgrade_export.exporting import updating  # noqa: E402
from inkgrade_export.exporting.recognizer import export_recognizer  # noqa: E402
from inkgrade_export.exporting.writing import File  # noqa: E402

RULES = {"alphabet": ["", " ", "a", "క"], "height": 16, "max_width": 640}


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.columns = torch.nn.Conv2d(1, 24, (16, 4), stride=4)
        self.context = torch.nn.LSTM(24, 16, bidirectional=True, batch_first=True)
        self.classes = torch.nn.Linear(32, 4)

    def forward(self, image):
        return self.classes(self.context(self.columns(image)[:, :, 0].transpose(1, 2))[0])


class BranchesOnWidth(Network):
    def forward(self, image):
        return super().forward(image) * (1 if image.shape[3] > 100 else -5)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(updating, "DEFAULT_BUNDLE", tmp_path / "default")
    safetensors.save_model(Network(), "weights.safetensors")
    (tmp_path / "rules.json").write_text(json.dumps(RULES))


@pytest.fixture
def bert(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "earth", "plants", "water", "."]
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=32,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained("bert")
    (tmp_path / "bert" / "vocab.txt").write_text("\n".join(words))
    return "bert"


def export_own(factory=f"{__name__}:Network", weights="weights.safetensors"):
    own = ["--recognizer", factory, "--weights", weights, "--rules", "rules.json"]
    return main(["export", *own, "--out", "out"])


def test_own_recognizer_matches_pytorch_at_a_new_shape():
    assert export_own() == 0
    model = Bundle.open("out").model("recognizer")
    image = np.random.default_rng(0).random((5, 1, 16, 96), np.float32)
    with CpuRunner(model, precision="fp32") as runner:
        actual = runner.run({"image": image})["log_probs"]
    expected = Network()(torch.from_numpy(image)).log_softmax(-1).detach().numpy()
    np.testing.assert_allclose(actual, expected, atol=2e-3)
    assert reference_cases(model)
    weights = onnx.load_from_string(model.read("graph")).graph.initializer
    assert max(weights, key=lambda tensor: len(tensor.raw_data)).data_type == onnx.TensorProto.FLOAT16


def test_a_disagreement_leaves_the_bundle_as_it_was(tmp_path, capsys):
    assert export_own() == 0
    before = (tmp_path / "out" / MANIFEST).read_bytes()
    assert export_own(f"{__name__}:BranchesOnWidth") == 2
    assert "disagree" in capsys.readouterr().err
    assert (tmp_path / "out" / MANIFEST).read_bytes() == before


@pytest.mark.parametrize("folder", ["out", "default"])
def test_the_other_model_is_kept(bert, folder):
    assert main(["export", "--encoder", bert, "--out", folder]) == 0
    graph = Bundle.open(folder).model("encoder").read("graph")
    assert export_own() == 0
    assert Bundle.open("out").model("encoder").read("graph") == graph
    assert reference_cases(Bundle.open("out").model("encoder"))


def test_a_language_model_is_kept_only_with_its_alphabet(tmp_path):
    draft = export_recognizer(Network(), RULES, {})
    first = replace(draft, files={**draft.files, "language_model": File(".bin", b"counts")})
    other = replace(draft, settings={**RULES, "alphabet": ["", " ", "a", "b"]})
    for step, kept in [(first, True), (draft, True), (other, False)]:
        bundle = updating.update_bundle(tmp_path / "out", {"recognizer": step})
        assert ("language_model" in bundle.model("recognizer").files) == kept


def test_the_alphabet_must_match_the_classes():
    with pytest.raises(UsageError, match="2 classes"):
        export_recognizer(Network(), {**RULES, "alphabet": ["", "a"]}, {})


def test_mistakes_in_an_own_recognizer_are_named(tmp_path, capsys):
    assert export_own(f"{__name__}:Absent") == 2
    assert export_own(weights="rules.json") == 2
    (tmp_path / "rules.json").write_text(json.dumps({**RULES, "chanels": 3}))
    assert export_own() == 2
    messages = capsys.readouterr().err
    for cause in ("does not give a network", "safetensors weights", "unknown rules: chanels"):
        assert cause in messages


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("export --out out", "Nothing to export"),
        ("export --recognizer mine:build --out out", "--weights"),
        ("export --recognizer absent.safetensors --out out", "no such checkpoint"),
        ("train encoder --data absent --out out --steps 1", "not a folder"),
        ("train recognizer --data . --out out --steps 0", "at least 1"),
    ],
)
def test_wrong_calls(command, cause, capsys):
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def test_a_plain_install_is_told_of_the_extra(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "inkgrade_export.exporting.recognizer")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert export_own() == 2
    assert "inkgrade[train]" in capsys.readouterr().err


def test_a_checkpoint_replaces_the_recognizer_in_place(tmp_path):
    from inkgrade_export.recognizer.alphabet import ALPHABET
    from inkgrade_export.recognizer.checkpoint import save_recognizer
    from inkgrade_export.recognizer.network import LineNetwork

    assert export_own() == 0
    save_recognizer(tmp_path / "trained.safetensors", LineNetwork(len(ALPHABET)), {"steps": 0})
    assert main(["export", "--recognizer", "trained.safetensors", "--out", "out"]) == 0
    model = Bundle.open("out").model("recognizer")
    assert (model.settings["alphabet"], model.card["steps"]) == (list(ALPHABET), 0)
    assert len(list((tmp_path / "out").glob("*.onnx"))) == 1

"""The training loop, and both families of network through export and the runtime."""

import cv2
import numpy as np
import pytest

from inkgrade.bundle import Bundle
from inkgrade.cli import main
from inkgrade.cli.train import ARCHITECTURES
from inkgrade.errors import UsageError

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")

from inkgrade_export.exporting.recognizer import _distance_until_parting, export_checkpoint  # noqa: E402
from inkgrade_export.exporting.recovering import recover_network  # noqa: E402
from inkgrade_export.exporting.writing import write_bundle  # noqa: E402
from inkgrade_export.muon import Muon  # noqa: E402
from inkgrade_export.recognizer import loop as loops  # noqa: E402
from inkgrade_export.recognizer.architectures import build_network  # noqa: E402
from inkgrade_export.recognizer.batches import from_samples, to_batch  # noqa: E402
from inkgrade_export.recognizer.checkpoint import load_recognizer, save_recognizer  # noqa: E402
from inkgrade_export.recognizer.measuring import character_error  # noqa: E402


def drawn(text):
    ink = np.zeros((48, 24 * len(text) + 8), np.uint8)
    return cv2.putText(ink, text, (4, 34), cv2.FONT_HERSHEY_SIMPLEX, 1.0, (255,), 2), text


WORDS = [drawn(text) for text in ("AO", "OA", "XO", "AX")]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(loops, "_COLUMNS", {"cpu": 256, "cuda": 256})
    monkeypatch.setattr("inkgrade_export.trainer._WARM_UP", 5)


def new_loop(architecture, state, steps):
    if architecture != "ctc":
        pytest.importorskip("torchvision")
    torch.manual_seed(0)
    return loops.Loop(build_network(architecture), state, seed=0, steps=steps, rate=3e-3)


@pytest.mark.parametrize("architecture", ["ctc", "attention-narrow"])
def test_the_loop_learns_to_read(tmp_path, architecture):
    loop = new_loop(architecture, tmp_path / "state.pt", 80)
    assert character_error(loop.network, WORDS) > 0.7
    images = np.stack([np.pad(ink, ((0, 0), (0, 8)))[None] for ink, _ in WORDS])
    list(loop.run_on([to_batch(images, [text for _, text in WORDS])] * 80, 80))
    assert character_error(loop.network, WORDS) < 0.2


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_moves_the_weights_as_pytorchs_does(monkeypatch, dtype):
    monkeypatch.setattr("inkgrade_export.muon.fastest_type", lambda _: dtype)
    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in [(32, 80), (80, 32), (32, 80), (40, 40)]]
    ours, theirs = ([each.clone() for each in starts] for _ in range(2))
    optimisers = Muon(ours, 0.1), torch.optim.Muon(theirs, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for size, one, other in zip([1e-4, 1, 30], ours, theirs, strict=False):  # The last has no gradient.
            one.grad = other.grad = size * torch.randn_like(one)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.01
            optimiser.step()
    for start, one, other in zip(starts, ours, theirs, strict=True):
        assert (one - other).norm() <= 0.05 * (other - start).norm()


@pytest.mark.skipif(torch.cuda.is_available(), reason="CTC's gradient is not deterministic on a GPU")
def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    sources = [(from_samples(WORDS), 1.0)]
    whole = new_loop("ctc", tmp_path / "whole.pt", 13)
    list(whole.run(sources, 13))
    list(new_loop("ctc", tmp_path / "broken.pt", 13).run(sources, 10))
    resumed = new_loop("ctc", tmp_path / "broken.pt", 13)
    assert resumed.step == 10
    list(resumed.run(sources, 13))
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)


def test_batches_drawn_in_other_processes_are_the_same(tmp_path, monkeypatch):
    def seen_with(processes):
        def loss(network, images, classes, lengths):
            seen.append((images.sum().item(), classes.tolist()))
            return network.classify.bias.sum()

        seen = []
        monkeypatch.setattr("inkgrade_export.trainer.drawing_processes", lambda _: processes)
        monkeypatch.setattr(loops, "_loss", loss)
        list(new_loop("ctc", tmp_path / f"{processes}.pt", 4).run([(from_samples(WORDS), 1.0)], 4))
        return seen

    assert len(alone := seen_with(0)) == 4 and seen_with(2) == alone


def test_a_run_that_starts_from_its_own_checkpoint_counts_each_step_once(tmp_path, monkeypatch):
    pytest.importorskip("skimage")
    pytest.importorskip("wordfreq")
    from inkgrade_export.recognizer import training
    from inkgrade_export.recognizer.language_model import model_of_texts
    from inkgrade_export.recognizer.materials import Materials

    materials = Materials({}, {}, {}, {"telugu": [], "exam": [], "exam_dev": WORDS})
    monkeypatch.setattr(training, "gathered_materials", lambda *_: materials)
    monkeypatch.setattr(training, "mixture", lambda *_: [(from_samples(WORDS), 1.0)])
    (tmp_path / "language_model.bin").write_bytes(model_of_texts([["AO"]]))
    save_recognizer(start := tmp_path / "recognizer.safetensors", build_network("ctc"), {"steps": 100})
    for steps in (2, 5):
        checkpoint = training.train_recognizer(tmp_path, tmp_path, seed=0, steps=steps, fonts=[], start=start)
        assert load_recognizer(checkpoint)[2]["steps"] == 100 + steps


def test_gathered_materials_are_not_drawn_where_telugu_cannot_be_shaped(monkeypatch):
    pytest.importorskip("skimage")
    pytest.importorskip("wordfreq")
    from inkgrade_export.recognizer.materials import Materials
    from inkgrade_export.recognizer.mixture import mixture

    monkeypatch.setattr("PIL.features.check", lambda _: False)
    with pytest.raises(UsageError, match="FriBiDi"):
        mixture(Materials({}, {}, {}, {}), {})


def test_a_damaged_state_is_named(tmp_path):
    (tmp_path / "state.pt").write_bytes(b"half a file")
    with pytest.raises(UsageError, match=r"state\.pt is damaged"):
        new_loop("ctc", tmp_path / "state.pt", 1)


def test_the_weights_come_back_from_a_bundle(tmp_path):
    network = build_network("ctc")
    for name, tensor in network.state_dict().items():
        if name.startswith("features") and tensor.ndim == 1:
            tensor.uniform_(0.5, 1.5)
    save_recognizer(tmp_path / "net.safetensors", network, {})
    bundle = write_bundle(tmp_path, {"recognizer": export_checkpoint(tmp_path / "net.safetensors")})
    expected = load_recognizer(tmp_path / "net.safetensors")[0].state_dict()
    torch.testing.assert_close(
        recover_network(bundle.model("recognizer")).state_dict(), expected, rtol=2e-3, atol=1e-6
    )


def test_the_full_size_has_the_published_layers():
    torchvision = pytest.importorskip("torchvision")

    def kernels(network):
        convolutions = (part for part in network.modules() if isinstance(part, torch.nn.Conv2d))
        return [tuple(part.weight.shape) for part in convolutions][1:]  # the first takes grey, not colour

    with torch.device("meta"):
        assert [build_network(name).architecture for name in ARCHITECTURES] == list(ARCHITECTURES)
        network = build_network("attention")
        assert kernels(network.resnet) == kernels(torchvision.models.resnet101())
        inception = torchvision.models.inception_v3(aux_logits=False, init_weights=False)
    assert kernels(network.inception) == kernels(inception)
    for scan in (network.context.across, network.context.down):
        assert (scan.input_size, scan.hidden_size, scan.bidirectional) == (4096, 256, True)
    assert network.decoder.classify[0].out_features == 128


def test_the_quad_lstm_sees_along_its_row_and_column_only():
    pytest.importorskip("torchvision")
    from inkgrade_export.recognizer.attention import QuadLSTM

    grid = torch.rand(1, 3, 5, 4, requires_grad=True)
    QuadLSTM(4, 2)(grid)[0, 1, 2].sum().backward()
    seen = [[row == 1 or column == 2 for column in range(5)] for row in range(3)]
    assert (grid.grad[0].abs().sum(-1) > 0).tolist() == seen


def test_attention_graphs_are_compared_up_to_their_first_other_choice():
    expected = np.log([[[0.9, 0.1], [0.51, 0.49], [0.9, 0.1]]])
    near_tie = np.log([[[0.9, 0.1], [0.49, 0.51], [0.1, 0.9]]])
    assert _distance_until_parting(near_tie, expected) == pytest.approx(0.02)
    assert _distance_until_parting(expected[..., ::-1], expected) == pytest.approx(0.8)


def test_the_full_size_trains_exports_reads_and_builds(tmp_path, capsys):
    pytest.importorskip("torchvision")
    network = build_network("attention")
    loop = loops.Loop(network, tmp_path / "state.pt", seed=0, steps=1, rate=1e-4)
    list(loop.run([(from_samples(WORDS), 1.0)], 1))
    (tmp_path / "state.pt").unlink()  # a gigabyte
    for part in network.children():
        assert 0 < next(part.parameters()).grad.abs().sum() < np.inf
    save_recognizer(tmp_path / "net.safetensors", loop.network, {})
    del loop, network, part
    models, image = str(tmp_path / "bundle"), str(tmp_path / "word.png")
    assert main(["export", "--recognizer", str(tmp_path / "net.safetensors"), "--out", models]) == 0
    model = Bundle.open(models).model("recognizer")
    assert (model.settings["decoding"], model.card["architecture"]) == ("attention", "attention")
    cv2.imwrite(image, 255 - WORDS[0][0])
    capsys.readouterr()
    assert main(["read", "--json", "--line", "--backend", "cpu", "--models", models, image]) == 0
    assert '"lines"' in capsys.readouterr().out

    pytest.importorskip("tensorrt_rtx")
    from inkgrade.engine.builder import build_plan
    from inkgrade.engine.design import design_engine
    from inkgrade.engine.library import installed_flavour, load_library

    if installed_flavour() == "tensorrt_rtx":
        assert len(build_plan(model, design_engine(model, "fp16"), load_library())) > 100 << 20

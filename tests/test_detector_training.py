"""Training the text detector: its layers, targets and data, and the path from the command to a bundle."""

import json
from random import Random

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("timm")

import torch

from inkgrade.cli import main, options
from inkgrade.cli import train as train_command
from inkgrade.errors import UsageError
from inkgrade.scene.detector import Detector
from inkgrade.scene.finding import Rules, find_text
from inkgrade.scene.quadrilaterals import as_quads, overlap, rectangle, upright
from inkgrade_export.camera_text.typefaces import Typefaces
from inkgrade_export.detector.augmenting import cropped, with_pasted_text
from inkgrade_export.detector.depthwise import QuickDepthwise
from inkgrade_export.detector.measuring import Tally, tally
from inkgrade_export.detector.network import CoordinateAttention, DbNet, WeightedBiFpn, load_detector
from inkgrade_export.detector.objective import db_loss, draw_targets
from inkgrade_export.detector.photos import Photo, Scene, read_photos, with_other_text
from inkgrade_export.detector.synthesis import Synthesiser
from inkgrade_export.detector.training import warm_up_cosine

BAR = as_quads(rectangle(20, 40, 80, 56))


def bar_photo():
    grey = np.zeros((96, 96), np.uint8)
    grey[40:56, 20:80] = 255
    return grey


def write_labels(folder, *rows):
    cv2.imwrite(str(folder / "a.png"), bar_photo())
    (folder / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8-sig")
    return folder / "labels.jsonl"


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2)])
def test_quick_depthwise_gradients_are_pytorchs(size, stride):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(4, 4, size, stride, size // 2, groups=4, bias=False)
    grid = torch.randn(3, 4, 7, 10, requires_grad=True)
    expected, actual = (
        torch.autograd.grad(layer(grid).square().sum(), (grid, plain.weight))
        for layer in (plain, QuickDepthwise(plain))
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("attention", "bifpn"), [(True, False), (False, True)])
def test_each_switch_changes_its_own_layers(attention, bifpn):
    network = DbNet(attention, bifpn).eval()
    kinds = {type(part) for part in network.modules()}
    assert (CoordinateAttention in kinds, WeightedBiFpn in kinds) == (attention, bifpn)
    assert network(torch.zeros(1, 1, 32, 64)).shape == (1, 4, 16, 32)


def test_the_rate_warms_up_and_falls_along_a_cosine():
    shares = [warm_up_cosine(step, 100) for step in range(100)]
    assert shares[:5] == [0.25, 0.5, 0.75, 1, 1] and shares[52] == pytest.approx(0.5) and shares[-1] < 0.001


def test_targets_decode_to_their_boxes():
    lines = as_quads([rectangle(30, 20, 200, 34), [[40, 80], [240, 120], [235, 145], [35, 105]]])
    core = draw_targets(lines, 640, 960)[0]

    def network(picture):
        return cv2.resize(core, (picture.shape[3] // 2, picture.shape[2] // 2))[None, None]

    boxes = find_text(np.zeros((640, 960), np.uint8), network, Rules())
    assert all(overlap(box.corners, line) > 0.8 for box, line in zip(boxes, lines, strict=True))


def test_the_loss_prefers_the_truth_and_ignores_a_kind_without_labels():
    targets = torch.from_numpy(draw_targets(BAR, 96, 96)).expand(1, 2, 2, 48, 48)
    right = torch.cat([targets[:, :, 0] * 16 - 8, torch.zeros(1, 2, 48, 48)], 1)
    wrong = right * torch.tensor([1, -1, 1, 1])[:, None, None]

    def loss(logits, *known):
        return db_loss(lambda _: logits, torch.zeros(1), targets, torch.tensor([known]))

    assert loss(right, True, True) + 10 < loss(wrong, True, True)
    assert loss(right, True, False) == loss(wrong, True, False)


@pytest.mark.parametrize("seed", range(8))
def test_boxes_follow_their_pixels_through_cropping_and_pasting(seed):
    rng, photo = Random(seed), Scene(bar_photo(), BAR, BAR)
    scene = with_pasted_text(cropped(photo, 256, 256, rng), photo, rng)
    assert len(scene.text) > 1
    assert scene.grey[::2, ::2][draw_targets(scene.text, 256, 256)[0] == 1].min() > 250
    assert np.allclose(scene.text, scene.labelled)


def test_synthetic_scenes_depend_on_the_seed_alone():
    synthesiser = Synthesiser(Typefaces.built_in())
    first, second = ([synthesiser.draw(96, 160, Random(seed)) for seed in range(12)] for _ in range(2))
    assert all(np.array_equal(a.grey, b.grey) for a, b in zip(first, second, strict=True))
    assert sum(len(scene.text) for scene in first) > 8


def test_a_level_label_takes_the_slope_of_its_line_and_other_text_stays_unlabelled():
    line, other = as_quads([[20, 30], [120, 50], [120, 62], [20, 42]]), as_quads(rectangle(20, 80, 90, 92))
    scene = with_other_text(Photo(np.zeros((128, 128), np.uint8), upright(line)), np.vstack([line, other]))
    assert len(scene.text) == 2 and np.allclose(scene.labelled, line)


def test_a_label_is_matched_once():
    assert tally([np.vstack([BAR, BAR + 1, BAR + 30])], [BAR]) == Tally(matched=1, found=3, true=1)


def test_corners_may_come_in_any_order(tmp_path):
    labels = write_labels(tmp_path, {"image": "a.png", "boxes": [{"points": BAR[0, [2, 0, 1, 3]].tolist()}]})
    assert np.array_equal(read_photos(labels, {"train"})[0].boxes, BAR)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"image": "a.png"}, "has no 'boxes'"),
        ({"image": "b.png", "boxes": []}, "b.png"),
        ({"image": "a.png", "boxes": [{"points": [[1, 2]]}]}, "four"),
        ({"image": "a.png", "boxes": [{"points": [[1, 2]] * 4}]}, "no area"),
        ([], "object"),
    ],
)
def test_a_bad_label_is_named_by_its_line(tmp_path, row, cause):
    with pytest.raises(UsageError, match=f"line 2: .*{cause}"):
        read_photos(write_labels(tmp_path, {"image": "a.png", "boxes": []}, row), {"train"})


def train_briefly(out, *more):
    usual = "train detector --no-imagenet --no-bifpn --steps 1 --batch 2 --crop 64 64"
    return main([*usual.split(), "--out", str(out), *more])


def test_the_same_labels_resume_and_others_are_trained_on(tmp_path):
    weights = []
    for box in (BAR[0], BAR[0], BAR[0] - 15):
        labels = write_labels(tmp_path, {"image": "a.png", "boxes": [{"points": box.tolist()}]})
        assert train_briefly(tmp_path, "--photos", str(labels), "--synthetic", "0") == 0
        weights.append(load_detector(tmp_path / "detector.safetensors")[0].classify.weight)
    assert torch.equal(weights[0], weights[1]) and not torch.equal(weights[0], weights[2])
    assert len(list(tmp_path.glob("state-*"))) == 2


def test_only_synthetic_scenes_need_the_systems_fonts(tmp_path, monkeypatch, capsys):
    missing = tmp_path / "fonts"
    for module in (options, train_command):
        monkeypatch.setattr(module, "SYSTEM_FONTS", missing)
    labels = write_labels(tmp_path, {"image": "a.png", "boxes": [{"points": BAR[0].tolist()}]})
    assert train_briefly(tmp_path, "--photos", str(labels), "--synthetic", "0") == 0
    assert train_briefly(tmp_path) == 2 and "no font" in capsys.readouterr().err
    assert train_briefly(tmp_path, "--fonts", str(missing)) == 2 and "not a folder" in capsys.readouterr().err


def test_from_own_photos_to_a_bundle(tmp_path, capsys):
    row = {"image": "a.png", "boxes": [{"points": BAR[0].tolist()}]}
    labels, run, bundle = (
        write_labels(tmp_path, row, {**row, "split": "dev"}),
        tmp_path / "run",
        tmp_path / "b",
    )
    train = ["train", "detector", "--photos", str(labels), "--no-imagenet", "--no-bifpn", "--synthetic", "0"]
    train += ["--steps", "2", "--batch", "2", "--crop", "64", "64"]
    assert main([*train, "--finds", "labelled", "--out", str(run)]) == 0
    assert "On the 1 dev photos" in capsys.readouterr().err
    checkpoint = run / "detector.safetensors"
    network, settings, card = load_detector(checkpoint)
    assert network.classify.weight.any() and (settings["finds"], card["steps"]) == ("labelled", 2)
    assert main([*train, "--bifpn", "--start", str(checkpoint), "--out", str(tmp_path / "other")]) == 2
    assert "has other layers" in capsys.readouterr().err
    assert main(["export", "--detector", str(checkpoint), "--out", str(bundle)]) == 0
    with Detector(bundle, "cpu") as detector:
        assert detector.detect(bar_photo()) == []  # two steps leave the map below its threshold

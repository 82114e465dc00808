"""Check-in by iris, on synthetic eyes."""

import csv
import io
import stat
import sys

import cv2
import numpy as np
import pytest
from iris_samples import NAMES, eye_png, stand_in_gallery

from inkgrade.bundle import SAMPLES, Bundle
from inkgrade.cli import main
from inkgrade.engine.cache import Engine, engine_path, save_engine
from inkgrade.errors import ScanError, UsageError
from inkgrade.iris.code import SAME_EYE, codes_of, distances
from inkgrade.iris.enrolment import Enrolment
from inkgrade.iris.eye import find_eye
from inkgrade.iris.gallery import Gallery, key_of
from inkgrade.iris.identifier import Identifier
from inkgrade.iris.pictures import decode_strip
from inkgrade.iris.rectangle import entropy_threshold, iris_rectangle
from inkgrade.iris.synthetic import synthetic_eye

STRANGER = 500


@pytest.fixture
def gallery(tmp_path):
    return stand_in_gallery(tmp_path / "gallery")


@pytest.fixture
def iris(tmp_path, capsys):
    def run(*words):
        status = main(["iris", *map(str, words), "--gallery", str(tmp_path / "gallery")])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def picture(tmp_path):
    def write(person, shot, folder="pictures"):
        (path := tmp_path / folder / f"{person}-{shot}.png").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(eye_png(person, shot))
        return path

    return write


@pytest.fixture
def no_torch(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("inkgrade_export.iris.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)


def strip(person, shot=0):
    return find_eye(synthetic_eye(person, shot)).strip


def people_in(table):
    return [row["person"] for row in csv.DictReader(io.StringIO(table))]


def contents(gallery):
    return {path.relative_to(gallery.folder): path.read_bytes() for path in gallery.folder.glob("*/*")}


def test_the_threshold_has_the_most_entropy():
    def entropy(levels):
        shares = np.unique(levels, return_counts=True)[1] / levels.size
        return -(shares * np.log(shares)).sum()

    for seed in range(3):
        grey = (255 * np.random.default_rng(seed).beta(0.5 + seed, 2, (30, 30))).astype(np.uint8)
        sums = {at: entropy(grey[grey <= at]) + entropy(grey[grey > at]) for at in np.unique(grey)[:-1]}
        assert sums[entropy_threshold(grey)] == pytest.approx(max(sums.values()))


def test_the_rectangle_and_the_crop_fit_a_drawn_iris():
    grey = np.full((240, 320), 200, np.uint8)
    cv2.circle(grey, (180, 110), 80, 90, -1)
    cv2.circle(grey, (180, 110), 30, 5, -1)
    cv2.line(grey, (0, 20), (90, 5), 5, 2)
    lit = cv2.add(grey, np.tile(np.linspace(0, 25, 320).astype(np.uint8), (240, 1)))
    assert iris_rectangle(lit) == pytest.approx((100, 30, 260, 190), abs=8)
    assert find_eye(cv2.resize(lit, None, fx=2, fy=2)).box == pytest.approx((200, 60, 520, 380), abs=12)


def test_codes_are_near_for_one_eye_and_far_for_two():
    apart = distances(*(codes_of(strip(person, shot) for person in range(8)) for shot in (0, 1)))
    assert apart.diagonal().max() < SAME_EYE - 0.05 and apart[~np.eye(8, dtype=bool)].min() > SAME_EYE + 0.02


def test_what_is_no_clear_eye_is_refused():
    plain = cv2.circle(
        cv2.circle(np.full((240, 320), 200, np.uint8), (160, 120), 90, 90, -1), (160, 120), 35, 5, -1
    )
    for grey, cause in [
        (np.zeros((240, 320), np.uint8), "no iris"),
        (np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8), "no iris"),
        (cv2.imread(str(SAMPLES / "ravi.png"), 0), "no iris"),
        (np.zeros((1, 900), np.uint8), "too small"),
        (plain, "too little pattern"),
        (cv2.GaussianBlur(synthetic_eye(0), (0, 0), 4), "out of focus"),
    ]:
        with pytest.raises(ScanError, match=f"eye.png: .*{cause}"):
            decode_strip(io.BytesIO(cv2.imencode(".png", grey)[1]), "eye.png")


def test_odd_shapes_give_an_eye_or_a_refusal():
    random, refused = np.random.default_rng(0), 0
    for _ in range(40):
        grey = np.full(random.integers(120, 360, 2), random.integers(256), np.uint8)
        for _ in range(3):
            cv2.circle(
                grey,
                random.integers(0, 300, 2).tolist(),
                int(random.integers(5, 120)),
                int(random.integers(120)),
                -1,
            )
        try:
            assert find_eye(grey).strip.any()
        except ScanError:
            refused += 1
    assert 0 < refused < 40


@pytest.mark.parametrize("count", [1, 2, 40])
def test_strangers_are_rejected_however_many_are_enrolled(tmp_path, count):
    names = [str(person) for person in range(count)]
    with Identifier(stand_in_gallery(tmp_path, names), "cpu") as identifier:
        assert [identifier.identify(strip(person, 9)).person for person in range(count)[:6]] == names[:6]
        assert not any(identifier.identify(strip(STRANGER + person)).person for person in range(12))


def test_identify_and_verify_need_no_torch(gallery, iris, picture, no_torch, tmp_path):
    status, table, _ = iris("identify", picture(1, 9), picture(STRANGER, 0))
    assert (status, people_in(table)) == (0, [NAMES[1], ""])
    status, table, said = iris("identify", tmp_path / "missing.png", picture(0, 9))
    assert (status, people_in(table)) == (1, [NAMES[0]]) and "missing.png" in said
    claims = [(NAMES[0], 0), (NAMES[0], 1), (NAMES[0], STRANGER), ("nobody", 0), (" ", 0)]
    assert [iris("verify", name, picture(eye, 9))[0] for name, eye in claims] == [0, 1, 1, 2, 2]
    assert "inkgrade[iris]" in iris("enrol", "new", picture(7, 0))[2]
    assert sorted(people_in(iris("list")[1])) == sorted(NAMES)


def test_an_eye_has_one_name_and_a_name_one_person(gallery):
    with gallery.changing():
        enrolment = Enrolment(gallery)
        with pytest.raises(ScanError, match=f"b.png: this eye is enrolled already, as {NAMES[1]}"):
            enrolment.add("twin", {"a.png": strip(7), "b.png": strip(1, 9)})
        with pytest.raises(ScanError, match="--add"):
            enrolment.add(NAMES[0], {"a.png": strip(7)})
        assert len(enrolment.add(NAMES[0], {"same.png": strip(0)}).strips) == 1
        assert len(enrolment.add(NAMES[0], {"a.png": strip(7)}, more=True).strips) == 2
    assert len(gallery.enrolled()) == len(NAMES)


def test_another_folder_is_left_alone_and_damage_is_named(gallery, iris, tmp_path):
    with pytest.raises(UsageError, match="not an iris gallery"):
        Gallery(tmp_path)
    (gallery.folder / "people" / f"{key_of(NAMES[0])}.npz").write_bytes(b"PK\3\4 cut short")
    assert "is damaged" in iris("list")[2]
    assert iris("forget", "--all")[0] == 0 and not contents(gallery)


def test_forget_takes_weights_engines_and_leftovers_even_without_torch(gallery, iris, picture, no_torch):
    class Any:
        def __getattr__(self, name):
            return name

    save_engine(engine := engine_path(gallery.model(), Any(), Any()), Engine("fp16", b"weights"))
    assert gallery.network in engine.parents and stat.S_IMODE(engine.stat().st_mode) == 0o600
    assert iris("forget", "a slip of the pen")[0] == 1 and gallery.is_trained()
    gallery.training.mkdir()
    for leftover in ("training/run.pt", "training/.run.pt.1.tmp", f"people/.{key_of(NAMES[0])}.npz.1.tmp"):
        (gallery.folder / leftover).write_bytes(b"from a run that was killed")
    status, _, said = iris("forget", NAMES[0])
    assert status == 1 and "inkgrade iris train" in said
    assert {path.stem for path in contents(gallery)} == set(map(key_of, NAMES[1:]))
    assert "inkgrade iris train" in iris("identify", picture(1, 9))[2]


def test_forgetting_leaves_what_never_enrolling_would(iris, picture, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("inkgrade_export.iris.training._LEAST_STEPS", 25)
    monkeypatch.setattr("inkgrade_export.trainer._WARM_UP", 5)
    for person in range(4):
        for shot in range(2):
            picture(person, shot, f"class/{person}")
    assert iris("enrol", "--folder", tmp_path / "class")[0] == 0
    gallery = Gallery(tmp_path / "gallery")
    before = contents(gallery)
    (bad := tmp_path / "bad.png").write_text("no picture")
    assert iris("enrol", "Ravi", picture(4, 0), bad)[0] == 1
    assert all(not path.stat().st_mode & 0o077 for path in [gallery.folder, *gallery.folder.rglob("*")])
    with Identifier(gallery, "cpu") as identifier:
        firsts = [identifier.likeliest(strip(person, 9))[0] for person in range(5)]
    assert firsts == list(map(key_of, [*"0123", "Ravi"]))
    assert iris("forget", " ravi")[0] == 0
    assert people_in(iris("identify", picture(4, 0), picture(2, 9))[1]) == ["", "2"]
    if not sys.modules["torch"].cuda.is_available():  # A GPU does not train the same way twice.
        assert contents(gallery) == before


def test_train_and_export_give_a_bundle_that_tensorrt_builds(tmp_path):
    pytest.importorskip("torch")
    assert main(["train", "iris", "--people", "1", "--steps", "2", "--out", str(tmp_path)]) == 0
    assert main(["export", "--iris", str(tmp_path / "iris.safetensors"), "--out", str(tmp_path / "out")]) == 0
    assert Bundle.open(tmp_path / "out").model("iris").settings == {"classes": 1}
    pytest.importorskip("tensorrt_rtx")
    from inkgrade.engine.builder import build_plan
    from inkgrade.engine.design import design_engine
    from inkgrade.engine.library import load_library

    model = Bundle.open(tmp_path / "out").model("iris")
    assert build_plan(model, design_engine(model, "fp16"), load_library())

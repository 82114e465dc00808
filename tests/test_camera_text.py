"""`inkgrade read --scene` with the shipped models, on synthetic frames and videos."""

import json
import os
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from inkgrade.cli import main
from inkgrade.errors import ScanError
from inkgrade.scene import SceneReader, video
from inkgrade.scene.lines import LineReader

START = datetime(2026, 3, 14, 9, 30)
STAMP = "2026-03-14 09:30:00"
CHINESE_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-zenhei.ttc")


def frame(texts, size=(480, 272), font=None):
    """Outlined text over shaded walls. Pillow's own font is not among those that were trained on."""
    shade = np.random.default_rng(0).integers(60, 170, (3, 5), np.uint8)
    image = Image.fromarray(cv2.resize(shade, size))
    for place, text in texts.items():
        face = font or ImageFont.load_default(22)
        ImageDraw.Draw(image).text(place, text, 255, face, stroke_width=1, stroke_fill=0)
    return np.asarray(image)


def hall(second=0):
    return frame({(16, 12): str(START + timedelta(seconds=second)), (330, 230): "Room 25"})


def write_video(path, frames, rate=4, coding="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*coding), rate, frames[0].shape[::-1])
    for grey in frames:
        writer.write(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def save(path, grey):
    Image.fromarray(grey).save(path)
    return path


def read(capsys, *words, status=0):
    assert main(["read", "--scene", "--backend", "cpu", *map(str, words)]) == status
    return capsys.readouterr()


def pages(capsys, *words, status=0):
    return [json.loads(line) for line in read(capsys, "--json", *words, status=status).out.splitlines()]


def texts(page):
    return [line["text"] for line in page["lines"]]


@pytest.fixture(scope="module")
def lines():
    return LineReader(backend="cpu")


@pytest.fixture
def noise():
    return list(np.random.default_rng(0).integers(0, 255, (100, 48, 64), np.uint8))


def test_a_frame_gives_its_lines_in_the_input_pixels(tmp_path, capsys):
    photo, blank = save(tmp_path / "a.jpg", hall()), save(tmp_path / "b.png", frame({}))
    large = save(tmp_path / "c.jpg", cv2.resize(hall(), None, fx=8, fy=8))
    first, second, third = pages(capsys, photo, blank, large)
    assert second == {"source": str(blank), "page": 1, "lines": []}
    for page, scale in ((first, 1), (third, 8)):
        assert "".join(texts(page)).replace(" ", "") == f"{STAMP}Room25".replace(" ", "")
        assert np.allclose(np.array(page["lines"][0]["polygon"][0]) / scale, (16, 16), atol=10)


@pytest.mark.parametrize("size", [(250, 36), (500, 300)])
def test_a_line_may_have_any_margin(tmp_path, capsys, size):
    image = save(tmp_path / "a.png", frame({(size[0] // 2 - 110, size[1] // 2 - 14): STAMP}, size))
    assert read(capsys, "--line", image).out == f"{STAMP}\n"


@pytest.mark.parametrize(
    "text", ["31/12/2019 Tue 11:58:47 PM", "Camera 03", "2026-13-45 27:61:00", "LIBRARY"]
)
def test_lines_read_as_printed_in_either_polarity(lines, text):
    crop = frame({(6, 2): text}, (round(ImageFont.load_default(22).getlength(text)) + 12, 32))
    assert [read.text for read in lines.read([crop, 255 - crop])] == [text, text]


@pytest.mark.skipif(not CHINESE_FONT.exists(), reason="install fonts-wqy-zenhei")
@pytest.mark.parametrize("text", ["2026年03月14日 星期六", "教学楼第二考场"])
def test_chinese(lines, text):
    font = ImageFont.truetype(CHINESE_FONT, 24)
    assert lines.read([frame({(6, 2): text}, (round(font.getlength(text)) + 12, 34), font)])[0].text == text


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (40, 4000)])
def test_an_image_of_any_shape_with_no_text_gives_none(tmp_path, capsys, shape):
    assert texts(*pages(capsys, "--line", save(tmp_path / "a.png", np.full(shape, 90, np.uint8)))) == []


def test_a_video_is_sampled_and_its_faults_are_reported(tmp_path, capsys):
    seconds = [0, 1, 2, 2, 2, 2, 2, 95, 96]
    film = write_video(tmp_path / "a.mp4", [hall(second) for second in seconds for _ in range(4)])
    result = pages(capsys, film, "--expect-time", STAMP, "--expect-place", "room 25")
    assert [(page["page"], page["seconds"]) for page in result] == [(at + 1, at) for at in range(9)]
    found = [(page["page"], item["kind"]) for page in result for item in page["findings"]]
    assert found == [(3, "frozen_clock"), (8, "wrong_time"), (8, "jumping_clock")]
    shown = read(capsys, film, "--every", 8, "--expect-place", "Room 26")
    assert "! wrong place: the place is 'Room" in shown.out and "[0:00:08.000]" in shown.out
    assert f"Checked {film}: " in shown.err and "wrong place" in shown.err


@pytest.mark.parametrize(
    ("name", "coding"), [("a.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v"), ("a.ts", "mpg2")]
)
def test_video_is_known_by_its_content_and_sampled_by_time(tmp_path, noise, name, coding):
    film = write_video(tmp_path / name, noise, 25, coding).rename(tmp_path / "గది 100%d.bin")
    assert video.is_video(film)
    assert [at for _, at in video.sample_frames(film, 1)] == pytest.approx([0, 1, 2, 3], abs=0.05)
    assert len(list(video.sample_frames(film, 0))) == len(noise)


def test_a_name_that_is_not_utf8(tmp_path, noise):
    film = write_video(tmp_path / "a.mp4", noise).rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    assert len(list(video.sample_frames(film, 10))) == 3


def test_bad_videos_are_named_and_the_rest_is_read(tmp_path, capsys, noise):
    for name, coding in (("a.avi", "MJPG"), ("b.mp4", "mp4v")):
        content = write_video(tmp_path / name, noise, coding=coding).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) // 2])
    (tmp_path / "c.mp4").touch()
    write_video(good := tmp_path / "e.mp4", noise)
    (tmp_path / "d.mp4").write_text(f"ffconcat version 1.0\nfile {good.name}\n")
    shown = read(capsys, "--json", "--every", 100, tmp_path, status=1)
    assert [Path(json.loads(line)["source"]).name for line in shown.out.splitlines()] == ["a.avi", "e.mp4"]
    causes = [
        "a.avi: the video is cut off",
        "b.mp4: the video is cut off",
        "c.mp4: the file is empty",
        "d.mp4: it is damaged, or is no kind of video",
    ]
    skipped = [line for line in shown.err.splitlines() if line.startswith("Skipped")]
    for message, cause in zip(skipped, causes, strict=True):
        assert cause in message


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("MAX_PIXELS", 100, "too large"), ("MAX_HOURS", 0, "longer than"), ("MAX_FRAMES", 10, "--every")],
)
def test_a_video_past_a_limit_is_refused_before_any_frame(tmp_path, monkeypatch, noise, limit, value, cause):
    monkeypatch.setattr(video, limit, value)
    with SceneReader(backend="cpu", line=True) as reader, pytest.raises(ScanError, match=cause):
        next(reader.read(write_video(tmp_path / "a.mp4", noise, rate=1)))


def test_wrong_calls(tmp_path, capsys):
    image = save(tmp_path / "a.png", hall())
    assert main(["read", "--check", str(image)]) == 2
    assert "need --scene" in capsys.readouterr().err
    assert "0 seconds or more" in read(capsys, "--every", "nan", image, status=2).err
    with pytest.raises(SystemExit):
        read(capsys, "--expect-time", "soon", image)


def test_training_resumes_and_its_export_reads(tmp_path, capsys, monkeypatch):
    pytest.importorskip("torch")
    from inkgrade_export.camera_text import training

    monkeypatch.setattr(training, "batch_columns", lambda: 640)
    (fonts := tmp_path / "fonts").mkdir()
    train = ["train", "camera-text", "--fonts", str(fonts), "--out", str(tmp_path), "--steps"]
    assert main([*train, "1"]) == 2
    assert "no font" in capsys.readouterr().err
    (fonts / "plain.ttf").write_bytes(ImageFont.load_default(22).font_bytes)
    assert main([*train, "2"]) == main([*train, "3"]) == 0
    checkpoint, bundle = tmp_path / "camera-text.safetensors", tmp_path / "bundle"
    assert main(["export", "--camera-text", str(checkpoint), "--out", str(bundle)]) == 0
    assert json.loads((bundle / "manifest.json").read_bytes())["models"]["camera-text"]["card"]["steps"] == 3
    assert len(LineReader(bundle, "cpu").read([hall()[:40]])) == 1


def test_training_with_other_options_is_a_new_run(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from inkgrade_export.camera_text import training
    from inkgrade_export.camera_text.typefaces import Typefaces

    monkeypatch.setattr(training, "batch_columns", lambda: 640)
    fonts = Typefaces.built_in()

    def train(steps=1, seed=0, typefaces=fonts, start=None):
        path = training.train_camera_text(tmp_path, seed=seed, steps=steps, typefaces=typefaces, start=start)
        card = training.load_camera_text(path)[2]
        return card["steps"], card["seed"]

    assert train(steps=2) == (2, 0)
    assert train(start=tmp_path / "camera-text.safetensors") == (1, 0)
    assert train(typefaces=Typefaces([], fonts.plain, [], [], [])) == (1, 0)
    assert train(seed=1) == (1, 1)
    assert train() == (2, 0)  # the first run again, with nothing left to do

import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps
from scan_samples import assert_shows, sample_page

from inkgrade.errors import ScanError
from inkgrade.pages import count_pages, find_scans, limits, read_pages


def transparent(image):
    layer = Image.new("RGBA", image.size)
    layer.putalpha(ImageOps.invert(image))
    return layer


def deep(scale, dtype):
    return lambda image: Image.fromarray(np.asarray(image).astype(dtype) * dtype(scale))


@pytest.mark.parametrize(
    ("name", "convert", "options"),
    [
        ("grey.jpg", lambda image: image, {}),
        ("progressive.JPG", lambda image: image.convert("RGB"), {"progressive": True}),
        ("cmyk.jpg", lambda image: image.convert("CMYK"), {}),
        ("పేజీ 1.png", lambda image: image.convert("RGB").quantize(), {}),
        ("transparent.png", transparent, {}),
        ("16-bit.png", deep(257, np.uint16), {}),
        ("12-bit.tif", deep(16, np.uint16), {}),
        ("float.tif", deep(1 / 255, np.float32), {}),
        ("fax.tif", lambda image: image.convert("1"), {"compression": "group4"}),
        ("false-dpi.tif", lambda image: image.convert("CMYK"), {"dpi": (1, 9000)}),
        ("page.webp", lambda image: image, {}),
        ("page.bmp", lambda image: image, {}),
        ("really-a-png.pdf", lambda image: image, {"format": "PNG"}),
    ],
)
def test_every_format_gives_the_same_page(tmp_path, name, convert, options):
    convert(sample_page()).save(tmp_path / name, **options)
    [page] = read_pages(tmp_path / name)
    assert (page.source, page.number) == (str(tmp_path / name), 1)
    assert_shows(page, sample_page())


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize(
    ("size", "working"),
    [
        ((2480, 3507), (1240, 1754)),
        ((4961, 7016), (1241, 1754)),
        ((1240, 1754), (1240, 1754)),
        ((4032, 3024), (2016, 1512)),
        ((6000, 120), (6000, 120)),
        ((1, 1), (1, 1)),
    ],
)
def test_working_size(tmp_path, suffix, size, working):
    Image.new("L", size, 255).save(tmp_path / f"page.{suffix}")
    [page] = read_pages(tmp_path / f"page.{suffix}")
    assert page.grey.shape[::-1] == working
    np.testing.assert_allclose(page.to_input([(0, 0), working]), [(0, 0), size])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_as_a_viewer_shows_it(tmp_path, suffix, orientation):
    stored = sample_page((2100, 2900) if suffix == "jpg" else (210, 290))
    stored.getexif()[0x0112] = orientation
    stored.save(tmp_path / f"photo.{suffix}", exif=stored.getexif())
    [page] = read_pages(tmp_path / f"photo.{suffix}")
    assert_shows(page, ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_phones_heic_is_turned_once_and_refused_if_cut_off(tmp_path, orientation):
    path, stored = tmp_path / "IMG_0001.HEIC", sample_page((320, 240)).convert("RGB")
    stored.getexif()[0x0112] = orientation
    pillow_heif.from_bytes("RGB", stored.size, stored.tobytes()).save(path, exif=stored.getexif().tobytes())
    [page] = read_pages(path)
    assert_shows(page, ImageOps.exif_transpose(stored))

    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ScanError, match=r"IMG_0001\.HEIC.*damaged"):
        list(read_pages(path))


def test_tiff_keeps_a_blank_frame(tmp_path):
    frames = [sample_page(), Image.new("1", (300, 200), 1), sample_page((320, 480), seed=2)]
    frames[0].save(tmp_path / "script.tif", save_all=True, append_images=frames[1:])
    assert count_pages(tmp_path / "script.tif") == 3
    for page, frame in zip(read_pages(tmp_path / "script.tif"), frames, strict=True):
        assert_shows(page, frame)


def test_tiff_thumbnail_is_not_a_page(tmp_path):
    from PIL.TiffImagePlugin import AppendingTiffWriter

    with AppendingTiffWriter(tmp_path / "script.tif", new=True) as writer:
        for size, kind in (((60, 80), 1), ((600, 800), 0), ((60, 80), 1)):
            sample_page(size).save(writer, format="TIFF", tiffinfo={254: kind})
            writer.newFrame()
    [page] = read_pages(tmp_path / "script.tif")
    assert_shows(page, sample_page())


def test_phone_preview_is_not_a_page(tmp_path):
    sample_page().save(tmp_path / "a.jpg", format="MPO", save_all=True, append_images=[sample_page((60, 80))])
    [page] = read_pages(tmp_path / "a.jpg")
    assert_shows(page, sample_page())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jpg", {}),
        ("a.png", {}),
        ("a.webp", {}),
        ("a.bmp", {}),
        ("a.tif", {"save_all": True}),
        ("a.tif", {"save_all": True, "compression": "tiff_lzw"}),
        ("a.pdf", {"save_all": True}),
    ],
)
def test_a_cut_off_file_is_refused_or_whole(tmp_path, name, options):
    path = tmp_path / name
    more = {"append_images": [sample_page((90, 120), seed=seed) for seed in (1, 2)]} if options else {}
    sample_page((90, 120)).save(path, **options, **more)
    data, whole = path.read_bytes(), [page.grey for page in read_pages(path)]
    for length in range(0, len(data), max(1, len(data) // 300)):
        path.write_bytes(data[:length])
        try:
            pages = [page.grey for page in read_pages(path)]
        except ScanError as error:
            assert str(error).startswith(str(path))
        else:
            np.testing.assert_array_equal(pages, whole, err_msg=f"cut at {length} of {len(data)}")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tif", "pdf"])
def test_damage_gives_a_page_or_a_scan_error(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    sample_page((30, 40)).save(path)
    data, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(100):
        damaged = data.copy()
        damaged[random.integers(len(data), size=3)] = random.integers(256, size=3)
        damaged.tofile(path)
        try:
            assert all(page.grey.ndim == 2 for page in read_pages(path))
        except ScanError as error:
            assert str(error).startswith(str(path))


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_jpeg_that_lost_its_middle_is_refused_but_a_grey_desk_is_not(tmp_path, mode):
    path, on_desk = tmp_path / "a.jpg", ImageOps.expand(sample_page(), 80, 128).convert(mode)
    on_desk.save(path)
    [page] = read_pages(path)
    assert_shows(page, on_desk)
    data = path.read_bytes()
    path.write_bytes(data[:3000] + data[-3000:])
    with pytest.raises(ScanError, match="cut off"):
        list(read_pages(path))


@pytest.mark.parametrize("size", [(30_000, 30_000), (12_000, 12_000), (40_000, 10)])
def test_oversize_is_refused_from_the_header(tmp_path, size):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", *size, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(ScanError, match=r"huge\.png.*too large.*120 million"):
        count_pages(tmp_path / "huge.png")


@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_too_many_pages(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    dot = Image.new("L", (8, 8))
    dot.save(tmp_path / f"a.{suffix}", save_all=True, append_images=[dot, dot])
    with pytest.raises(ScanError, match="more than 2 pages"):
        count_pages(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"<html></html>", "not a PDF, JPEG")]
)
def test_errors_name_the_file_and_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(ScanError, match=rf"a\.jpg.*{cause}"):
        list(read_pages(tmp_path / "a.jpg"))


def test_folders_are_walked_in_natural_order_without_clutter(tmp_path):
    scans = ["a/1.png", "page.jpg", "Page2.JPG", "page2.png", "page10.jpg", "phone.heic", "unnamed"]
    clutter = ["Thumbs.db", ".DS_Store", "._page10.jpg", "key.csv", "__MACOSX/x.jpg", ".git/x.png"]
    for name in scans + clutter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_scans([tmp_path]) == [tmp_path / name for name in scans]


def test_given_paths_keep_their_order_and_none_is_dropped(tmp_path):
    (tmp_path / "empty").mkdir()
    given = [tmp_path / "z.png", tmp_path / "empty", tmp_path / ".a.png"]
    assert find_scans(map(str, given)) == given
    with pytest.raises(ScanError, match="no scans"):
        count_pages(tmp_path / "empty")

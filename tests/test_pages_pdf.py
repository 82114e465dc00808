import io
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdf
import pypdfium2
import pytest
from PIL import Image, ImageOps
from scan_samples import assert_shows, sample_page

from inkgrade.errors import ScanError
from inkgrade.pages import count_pages, find_scans, pdf, read_pages

FULL_PAGE = "q 300 0 0 400 0 0 cm /I0 Do Q"


def stream(entries, data):
    return f"<< {entries} /Length {len(data)} >>\nstream\n".encode() + data + b"\nendstream"


def image_object(image, entries, data):
    return stream(f"/Subtype /Image /Width {image.width} /Height {image.height} {entries}", data)


def jpeg(image, entries="", keep=1.0):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG")
    data = buffer.getvalue()[: int(keep * buffer.tell())]
    return image_object(
        image, f"/ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /DCTDecode {entries}", data
    )


def flate(image, keep=1.0):
    entries = "/ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /FlateDecode"
    data = zlib.compress(image.tobytes())
    return image_object(image, entries, data[: int(keep * len(data))])


def write_pdf(folder, objects, content=FULL_PAGE, page="", trailer=""):
    """One page of 300 by 400 units. `objects` are numbered from 5 and named /I0, /I1 and so on."""
    names = " ".join(f"/I{index} {index + 5} 0 R" for index in range(len(objects)))
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    bodies = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 400] /Contents 4 0 R {page} "
        f"/Resources << /XObject << {names} >> {font} >> >>".encode(),
        stream("", content.encode()),
        *objects,
    ]
    data, table = b"%PDF-1.4\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    table += f"trailer << /Size {len(bodies) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(data)}\n%%EOF\n"
    (folder / "scan.pdf").write_bytes(data + table.encode())
    return folder / "scan.pdf"


def as_viewed(path, scale=2):
    with pypdfium2.PdfDocument(path) as document:
        return document[0].render(scale=scale).to_pil().copy()


@pytest.fixture
def no_rendering(monkeypatch):
    monkeypatch.setattr(pdf, "_render", lambda *_: pytest.fail("a lone JPEG was rendered"))


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "matrix",
    ["300 0 0 400 0 0", "-300 0 0 400 300 0", "300 0 0 -400 0 400", "0 400 -300 0 300 0", "0 400 300 0 0 0"],
)
def test_a_lone_jpeg_is_decoded_as_a_viewer_shows_it(tmp_path, no_rendering, rotate, matrix):
    image = sample_page((800, 600) if matrix.startswith("0") else (600, 800))
    path = write_pdf(tmp_path, [jpeg(image)], f"{matrix} cm /I0 Do", page=f"/Rotate {rotate}")
    [page] = read_pages(path)
    assert_shows(page, as_viewed(path))


@pytest.mark.parametrize(
    "content",
    [
        f"{FULL_PAGE} BT /F 40 Tf 3 Tr 20 200 Td (a scanner's text layer) Tj ET",
        f"0 0 300 400 re W n {FULL_PAGE}",
        "150 0 0 200 50 50 cm /I0 Do",
    ],
)
def test_text_layers_and_margins_do_not_force_rendering(tmp_path, no_rendering, content):
    [page] = read_pages(write_pdf(tmp_path, [jpeg(sample_page(), "/Decode [0 1]")], content))
    assert_shows(page, sample_page())


@pytest.mark.parametrize(
    ("objects", "content", "entries"),
    [
        pytest.param([flate(sample_page())], FULL_PAGE, "/Rotate 90", id="lossless"),
        pytest.param([jpeg(sample_page(), "/Decode [1 0]")], FULL_PAGE, "", id="inverted"),
        pytest.param([jpeg(sample_page())], FULL_PAGE, "/CropBox [50 50 250 300]", id="cropped"),
        pytest.param([jpeg(sample_page())], f"0 0 150 400 re W n {FULL_PAGE}", "", id="clipped"),
        pytest.param([jpeg(sample_page((600, 400)))], FULL_PAGE, "", id="stretched"),
        pytest.param(
            [jpeg(sample_page(), "/SMask 6 0 R"), flate(sample_page(seed=1))], FULL_PAGE, "", id="soft mask"
        ),
        pytest.param(
            [jpeg(sample_page((600, 400), seed)) for seed in (1, 2)],
            "300 0 0 200 0 0 cm /I0 Do 1 0 0 1 0 1 cm /I1 Do",
            "",
            id="strips",
        ),
        pytest.param(
            [
                jpeg(Image.new("L", (150, 200), 230)),
                image_object(sample_page(), "/ImageMask true", sample_page().convert("1").tobytes()),
            ],
            f"{FULL_PAGE} 300 0 0 400 0 0 cm /I1 Do",
            "",
            id="ink mask over coarse paper",
        ),
        pytest.param(
            [stream("/Subtype /Form /BBox [0 0 30 40]", b"30 0 0 40 0 0 cm /I1 Do"), jpeg(sample_page())],
            "10 0 0 10 0 0 cm /I0 Do",
            "",
            id="in a form",
        ),
        pytest.param(
            [jpeg(sample_page()), stream("/Subtype /Form /BBox [0 0 1 1]", b"0 0 1 1 re f")],
            FULL_PAGE,
            "/Annots [<< /Subtype /Stamp /Rect [0 0 200 200] /AP << /N 6 0 R >> >>]",
            id="annotated",
        ),
    ],
)
def test_other_scans_are_rendered_at_their_own_resolution(tmp_path, objects, content, entries):
    path = write_pdf(tmp_path, objects, content, entries)
    [page] = read_pages(path)
    assert_shows(page, as_viewed(path))


@pytest.mark.parametrize("encode", [jpeg, flate])
def test_a_300_dpi_scan_comes_at_half_size(tmp_path, encode):
    image = sample_page((2550, 3400))
    [page] = read_pages(write_pdf(tmp_path, [encode(image)]))
    assert page.grey.shape == (1700, 1275)
    assert_shows(page, image)


@pytest.mark.parametrize(("mode", "size"), [("CMYK", (600, 800)), ("1", (2550, 3400)), ("P", (600, 800))])
def test_colour_modes(tmp_path, mode, size):
    sample_page(size).convert(mode).save(tmp_path / "a.pdf")
    [page] = read_pages(tmp_path / "a.pdf")
    # A PDF's black ink is shown as a printer's: dark grey.
    assert_shows(page, sample_page(size).point(lambda value: max(value, 32 if mode == "CMYK" else 0)))


def test_a_drawn_page_ignores_the_resolution_of_its_logo(tmp_path):
    [page] = read_pages(write_pdf(tmp_path, [jpeg(sample_page())], "0 0 150 400 re f 3 0 0 4 0 0 cm /I0 Do"))
    assert page.grey.shape == (page.height, page.width) == (1754, 1316)
    assert (page.grey[800, 300], page.grey[800, 1000]) == (0, 255)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        pytest.param(jpeg(sample_page(), keep=0.5), "cut off", id="half a JPEG"),
        pytest.param(jpeg(sample_page(), keep=0.001), "damaged", id="no JPEG"),
        pytest.param(jpeg(sample_page()).replace(b"/Height 800", b"/Height 90000"), "too large", id="huge"),
    ],
)
def test_a_bad_image_is_never_a_blank_page(tmp_path, image, cause):
    with pytest.raises(ScanError, match=rf"scan\.pdf.*{cause}"):
        list(read_pages(write_pdf(tmp_path, [image])))


STAMP = " BT /F 9 Tf 200 10 Td (Scanned with an app and/or Do) Tj ET"
TWO = "300 0 0 200 0 0 cm /I0 Do 1 0 0 1 0 1 cm /I1 Do"


def compress_table(path):
    """Rewrites the cross-reference table as a stream, as most programs now write it."""
    body, _, table = path.read_bytes().partition(b"xref\n")
    offsets = [*map(int, re.findall(rb"(\d{10}) 00000 n", table)), len(body)]
    rows = bytes(7) + b"".join(struct.pack(">BIH", 1, offset, 0) for offset in offsets)
    entries = f"/Type /XRef /W [1 4 2] /Size {len(offsets) + 1} /Root 1 0 R /Filter /FlateDecode"
    ending = b"%d 0 obj\n%b\nendobj\nstartxref\n%d\n%%%%EOF\n"
    path.write_bytes(body + ending % (len(offsets), stream(entries, zlib.compress(rows)), len(body)))
    return path


@pytest.mark.parametrize("table", [lambda path: path, compress_table], ids=["plain", "compressed"])
@pytest.mark.parametrize("stamp", ["", STAMP], ids=["alone", "stamped"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"5 0 obj", bytes(7)),
        (b"4 0 obj", bytes(7)),
        (b"/I0 5 0 R", b"/I0 9 0 R"),
        (b"/I0 5 0 R", b"/Ix 5 0 R"),
        (b"/Contents", b"/Con_ents"),
        (b"/Resources", b"/Res_urces"),
        (b"/I0 Do", b"/I0 D_"),
        (FULL_PAGE.encode(), bytes(len(FULL_PAGE))),
        (b"/Image", b"/Im_ge"),
        (b"/Width", b"/W_dth"),
        (b"/DeviceGray", b"/Devi_eGray"),
        (b"/FlateDecode", b"/Fla_eDecode"),
    ],
)
def test_a_lost_image_is_never_a_blank_page(tmp_path, table, stamp, old, new):
    path = table(write_pdf(tmp_path, [flate(sample_page())], FULL_PAGE + stamp))
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(ScanError, match="damaged"):
        list(read_pages(path))


@pytest.mark.parametrize(
    ("objects", "content"),
    [
        pytest.param([jpeg(sample_page((600, 400)))] * 2, TWO, id="a strip"),
        pytest.param([jpeg(Image.new("L", (600, 800), 230))] * 2, f"{FULL_PAGE} /I1 Do", id="the ink"),
        pytest.param([stream("/Subtype /Form /BBox [0 0 1 1]", b"/I1 Do"), jpeg(sample_page())], FULL_PAGE),
    ],
)
def test_a_page_that_has_lost_one_of_its_parts_is_refused(tmp_path, objects, content):
    path = compress_table(write_pdf(tmp_path, objects, content))
    assert len(list(read_pages(path))) == 1
    path.write_bytes(path.read_bytes().replace(b"6 0 obj", bytes(7)))
    with pytest.raises(ScanError, match="a part of it is lost"):
        list(read_pages(path))


def test_a_drawing_whose_instructions_are_cut_off_is_refused(tmp_path):
    strokes = "".join(f"{x} 0 m {x * x % 300} 400 l S " for x in range(300)).encode()
    path = write_pdf(tmp_path, [stream("/Filter /FlateDecode", zlib.compress(strokes)[:200])], "")
    path.write_bytes(path.read_bytes().replace(b"/Contents 4", b"/Contents 5"))
    with pytest.raises(ScanError, match="a part of it is lost"):
        list(read_pages(path))


def fax(image, compression="group4", options=0):
    file, bits = io.BytesIO(), ImageOps.invert(image).convert("1")
    bits.save(file, "TIFF", compression=compression, strip_size=1 << 30, tiffinfo={292: options})
    tags = Image.open(file).tag_v2
    return file.getvalue()[tags[273][0] :][: tags[279][0]]


def saved_as(kind):
    def encode(image):
        image.save(file := io.BytesIO(), kind)
        return file.getvalue()

    return encode


GREY = "/ColorSpace /DeviceGray /BitsPerComponent"


@pytest.mark.parametrize(
    ("entries", "encode"),
    [
        (f"{GREY} 8", Image.Image.tobytes),
        (f"{GREY} 8 /Filter /FlateDecode", lambda image: zlib.compress(image.tobytes())),
        (
            f"{GREY} 8 /Filter [/ASCIIHexDecode /FlateDecode]",
            lambda image: zlib.compress(image.tobytes()).hex().encode(),
        ),
        (f"{GREY} 8 /Filter /DCTDecode", saved_as("JPEG")),
        (f"{GREY} 1 /Filter /CCITTFaxDecode /DecodeParms << /K -1 /Columns 600 >>", fax),
        (f"{GREY} 8 /Filter /JPXDecode", saved_as("JPEG2000")),
    ],
)
def test_half_an_image_under_an_apps_stamp_is_refused(tmp_path, entries, encode):
    image = sample_page().rotate(5, fillcolor=255)
    data = encode(image)
    [page] = read_pages(write_pdf(tmp_path, [image_object(image, entries, data)]))
    assert_shows(page, image)
    half = image_object(image, entries, data[: len(data) // 2])
    with pytest.raises(ScanError, match="damaged"):
        list(read_pages(write_pdf(tmp_path, [half], FULL_PAGE + STAMP)))


@pytest.mark.parametrize("width", [600, 1656, 1728])
@pytest.mark.parametrize(
    ("options", "coding"), [(0, "/K 0"), (4, "/K 0"), (1, "/K 1")], ids=["plain", "padded", "two-dimensional"]
)
def test_a_group_3_fax_is_whole_if_it_has_all_its_rows(tmp_path, width, options, coding):
    image = ImageOps.expand(sample_page((width - 40, width * 4 // 3 - 40)).rotate(5), 20, 255)
    entries = f"{GREY} 1 /Filter /CCITTFaxDecode /DecodeParms << {coding} /EndOfLine true /Columns {width} >>"
    data = fax(image, "group3", options)
    [page] = read_pages(write_pdf(tmp_path, [image_object(image, entries, data)]))
    assert_shows(page, image)
    with pytest.raises(ScanError, match="cut off"):
        list(read_pages(write_pdf(tmp_path, [image_object(image, entries, data[: len(data) // 2])])))


def test_a_stamp_and_an_image_that_all_pages_list_are_no_damage(tmp_path):
    path = write_pdf(tmp_path, [jpeg(sample_page())], STAMP)
    path.write_bytes(path.read_bytes().replace(b"[3 0 R] /Count 1", b"[3 0 R 3 0 R] /Count 2"))
    assert [page.grey[:1500].min() for page in read_pages(path)] == [255, 255]


def test_a_file_that_only_forbids_editing_is_read_and_checked(tmp_path):
    writer = pypdf.PdfWriter(clone_from=write_pdf(tmp_path, [flate(sample_page())]))
    writer.add_blank_page()
    writer.encrypt("", "owner")
    writer.write(path := tmp_path / "locked.pdf")
    first, second = read_pages(path)
    assert_shows(first, sample_page())
    assert second.grey.min() == 255
    path.write_bytes(path.read_bytes().replace(b"/Image", b"/Im_ge"))
    with pytest.raises(ScanError, match="damaged"):
        list(read_pages(path))


def test_a_scanners_page_needs_no_second_parser(tmp_path, monkeypatch):
    monkeypatch.delattr(pdf.PdfScan, "_contents")
    [page] = read_pages(write_pdf(tmp_path, [jpeg(sample_page((1650, 2200)))]))
    assert_shows(page, sample_page((1650, 2200)))


def test_an_empty_page_is_blank(tmp_path):
    [page] = read_pages(write_pdf(tmp_path, [], ""))
    assert page.grey.min() == 255


def test_password(tmp_path):
    lock = (
        f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<00> <00>]"
    )
    with pytest.raises(ScanError, match=r"scan\.pdf.*password"):
        count_pages(write_pdf(tmp_path, [jpeg(sample_page())], trailer=lock))


def test_long_files_read_alike_from_many_threads(tmp_path):
    images = [sample_page((150, 200), seed) for seed in range(40)]
    images[::3] = [ImageOps.invert(image).convert("1") for image in images[::3]]
    images[0].save(tmp_path / "a.pdf", save_all=True, append_images=images[1:])
    with ThreadPoolExecutor(6) as pool:
        for pages in pool.map(lambda path: list(read_pages(path)), [tmp_path / "a.pdf"] * 6):
            assert [page.number for page in pages] == list(range(1, 41))
            for page, image in zip(pages, images, strict=True):
                assert_shows(page, image)


def test_real_scripts_are_decoded_without_rendering(data_dir, no_rendering):
    path = find_scans([data_dir / "exam_scripts" / "scripts"])[0]
    pages = list(read_pages(path))
    assert len(pages) == count_pages(path)
    assert {(page.width, page.height, page.grey.shape) for page in pages} == {(2480, 3507, (1754, 1240))}
    assert all(np.median(page.grey) > 200 for page in pages)

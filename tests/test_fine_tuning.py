"""`inkgrade train fine-tune`, from the shipped bundle."""

import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest

from inkgrade.bundle import DEFAULT_BUNDLE, Bundle
from inkgrade.cli import main
from inkgrade.errors import UsageError

pytest.importorskip("torch")
pytest.importorskip("onnx")

from inkgrade_export.fine_tuning.examples import Example, load_examples
from inkgrade_export.fine_tuning.labels import read_labels
from inkgrade_export.fine_tuning.packing import PackedBatches
from inkgrade_export.recognizer import loop
from inkgrade_export.recognizer.alphabet import ALPHABET


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "_COLUMNS", {"cpu": 1024, "cuda": 1024})
    monkeypatch.setattr("inkgrade_export.trainer._WARM_UP", 2)


def draw(path, text):
    image = np.full((70, 30 * len(text) + 40), 255, np.uint8)
    cv2.putText(image, text, (15, 48), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0,), 2, cv2.LINE_AA)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)


def write(path, lines, encoding="utf-8"):
    Path(path).write_bytes("\r\n".join(lines).encode(encoding))


def listed(count, label=str):
    """Lines in the IIIT layout, for drawn words."""
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("AXO"), 3)) for _ in range(count)]
    for number, text in enumerate(texts):
        draw(f"data/words/{number}.png", text)
    return [f"words/{number}.png {label(text)}" for number, text in enumerate(texts)]


def tune(*options):
    return main(["train", "fine-tune", "data", "--out", "out", *options])


def graph_of(folder):
    return Bundle.open(folder).model("recognizer").sha256("graph")


@pytest.mark.parametrize("layout", ["list", "utf-16", "backslash", "tsv", "csv", "xlsx", "beside"])
def test_every_layout_gives_the_same_labels(layout):
    pairs = [("my words/1.png", '"no", he said'), ("my words/2.png", "తెలుగు")]
    for image, _ in pairs:
        draw(f"data/{image}", "A")
    write("data/lexicon.txt", ["తెలుగు", "no, yes"])
    if layout in ("list", "utf-16"):
        write("data/gt.txt", [*map(" ".join, pairs), ""], "utf-8-sig" if layout == "list" else layout)
    elif layout == "backslash":
        write("data/gt.txt", ["\t".join(pair).replace("/", "\\") for pair in pairs])
    elif layout == "tsv":
        write("data/labels.tsv", ["image\ttext", *map("\t".join, pairs)])
    elif layout == "csv":
        write("data/labels.csv", ["File,Label", 'my words/1.png,"""no"", he said"', ",".join(pairs[1])])
    elif layout == "xlsx":
        book = openpyxl.Workbook()
        for row in [("image", "text"), *pairs]:
            book.active.append(row)
        book.save("data/labels.xlsx")
    else:
        for (image, text), suffix in zip(pairs, (".txt", ".gt.txt"), strict=True):
            write(Path("data", image).with_suffix(suffix), [text, ""])
    found = [(label.image, label.text, label.problem) for label in read_labels(Path("data"))]
    assert found == [(Path("data", image), text, "") for image, text in pairs]


def test_each_bad_label_is_named_with_its_line():
    lines = listed(14)
    lines[1], lines[2], lines[3], lines[4] = "words/1.png café", "words/no.png A", "words/3.png", "stray"
    lines[5] = "words/5.png " + "long" * 30
    Path("data/words/6.png").write_bytes(b"not an image")
    write("data/gt.txt", [*lines, "words/0.png other"])
    messages = []
    examples = load_examples(Path("data"), None, messages.append)
    causes = {2: "U+00E9", 3: "missing", 4: "empty", 5: "path", 6: "too long", 7: "6.png", 15: "another text"}
    for line, cause in causes.items():
        assert any(f"gt.txt, line {line}: " in message and cause in message for message in messages)
    assert (examples.refused, len(examples.training) + len(examples.held_out)) == (7, 8)


def test_mostly_bad_labels_stop_the_run():
    write("gt.txt", [f"{number}.png word" for number in range(50)])
    with pytest.raises(UsageError, match=r"(?s)50 of 50.*line 1: the image 0.png is missing"):
        load_examples(Path("gt.txt"), None, print)


def test_whole_writers_are_held_out():
    listed(12)
    write("data/labels.csv", ["image,text,writer", *(f"words/{n}.png,{n % 4},w{n % 4}" for n in range(12))])
    examples = load_examples(Path("data"), None, print)
    (writer,) = {example.text for example in examples.held_out}
    assert {example.text for example in examples.training} == set("0123") - {writer}


def test_the_users_own_split_stands_and_test_images_are_left_alone():
    lines = listed(9)
    for name, part in {"train": lines[:5], "val_gt": lines[4:7], "test": lines[7:]}.items():
        write(f"data/{name}.txt", part)
    for data, val in (("data", None), ("data/train.txt", Path("data/val_gt.txt"))):
        examples = load_examples(Path(data), val, print)
        assert (len(examples.training), len(examples.held_out)) == (4, 3)


def test_wide_lines_are_drawn_as_often_as_short_words():
    widths = {"a": 40, "b": 300, "c": 1500, "d": 5000}
    examples = [Example.of(np.full((48, width), 255, np.uint8), text) for text, width in widths.items()]
    batches, counts = PackedBatches([(examples, 1.0)], 0, 6144), Counter()
    for step in range(100):
        images, classes, lengths = batches[step]
        for image, row in zip(images, classes.split(lengths.tolist()), strict=True):
            texts = "".join(ALPHABET[index] for index in row).split()
            edges = np.flatnonzero(np.diff(np.pad(image[0, 0].numpy() > 0, 1)))
            np.testing.assert_allclose(edges[1::2] - edges[::2], [widths[text] for text in texts], rtol=0.17)
            counts.update(texts)
    assert min(counts[text] for text in widths) > 0.6 * max(counts.values())


def test_a_run_learns_resumes_and_gives_a_whole_bundle(capsys):
    # The shipped weights cannot know that these writers' X stands for a K.
    write("data/gt.txt", [*listed(30, lambda text: text.replace("X", "K")), "words/absent.png A"])
    assert tune("--steps", "50", "--rate", "0.001") == 1
    printed = capsys.readouterr()
    assert "gt.txt, line 31" in printed.err and "Held-out images" in printed.out
    tuned, shipped = Bundle.open("out"), Bundle.open()
    errors = tuned.model("recognizer").card["errors"]["Held-out images"]
    assert errors["after"]["character"] < errors["before"]["character"] / 2
    assert tuned.model("encoder").files == shipped.model("encoder").files
    new, old = tuned.model("recognizer"), shipped.model("recognizer")
    assert (new.sha256("language_model"), new.settings) == (old.sha256("language_model"), old.settings)
    draw("new.png", "OXA")
    assert main(["read", "--line", "--models", "out", "--backend", "cpu", "new.png"]) == 0
    assert capsys.readouterr().out.strip() == "OKA"
    samples = DEFAULT_BUNDLE.parent / "samples"
    marking = [str(samples / "ravi.png"), "--key", str(samples / "key.csv"), "--out", "marks"]
    assert main(["grade", *marking, "--models", "out", "--backend", "cpu"]) == 0

    assert tune("--steps", "52", "--rate", "0.001") == 1
    assert "Resuming at step 50 of 52" in capsys.readouterr().err
    draw("data/words/0.png", "OOOO")
    assert tune("--steps", "54") == 2
    assert "images or labels changed" in capsys.readouterr().err


def test_worse_weights_are_not_put_in_the_bundle(capsys):
    lines = listed(12)
    write("data/train.txt", [line.split()[0] + " zz" for line in lines[:6]])
    write("data/val.txt", lines[6:])
    assert tune("--steps", "12", "--rate", "0.02") == 0
    assert "keeps the earlier weights" in capsys.readouterr().err
    assert graph_of("out") == graph_of(None)


def test_another_bundle_is_not_overwritten(capsys):
    write("data/gt.txt", listed(4))
    shutil.copytree(DEFAULT_BUNDLE, "out")
    assert tune() == 2
    assert "already holds a bundle" in capsys.readouterr().err

"""`inkgrade tag` with the shipped taggers, and the files that it and training read."""

import random
import unicodedata

import pytest

from inkgrade.cli import main
from inkgrade.errors import UsageError
from inkgrade.tagging import Tagger, formats
from inkgrade.tagging.accuracy import measure
from inkgrade.tagging.formats import Tagged, format_conllu, read_corpus

TELUGU = "నేను కొత్త పుస్తకం చదివాను .\nఆమె రెండు పైసలు ఇచ్చింది .\n"


@pytest.fixture
def tag(tmp_path, capsys):
    def run(content, language="te"):
        (path := tmp_path / "in.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["tag", "--lang", language, "--backend", "cpu", str(path)])
        return status, *capsys.readouterr()

    return run


def column(conllu, index):
    return [line.split("\t")[index] for line in conllu.splitlines() if "\t" in line]


def test_telugu_is_printed_as_conllu(tag):
    status, out, _ = tag(TELUGU)
    assert status == 0 and out.startswith("# sent_id = 1\n# text = నేను కొత్త పుస్తకం చదివాను .\n1\tనేను\t_\tPRON\t")
    assert out.endswith("5\t.\t_\tPUNCT\t_\t_\t_\t_\t_\t_\n\n") and out.count("\n\n") == 2
    assert " ".join(column(out, 3)) == "PRON ADJ NOUN VERB PUNCT PRON NUM NOUN VERB PUNCT"


def test_indonesian_is_tagged(tag):
    _, out, _ = tag("Saya membaca dua buku di Jakarta .", "ID")
    assert " ".join(column(out, 3)) == "PRON VERB NUM NOUN ADP PROPN PUNCT"


@pytest.mark.parametrize(
    "saved",
    [
        TELUGU.encode("utf-8-sig"),
        TELUGU.encode("utf-16"),
        TELUGU.replace("\n", "\r\n"),
        TELUGU.replace("\n", "\r"),
        TELUGU + "\x1a",
        "\n \n" + TELUGU.replace(" ", " \t\u00a0").replace("\n", "\n\n").strip(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same(tag, saved):
    assert tag(saved)[:2] == tag(TELUGU)[:2]


def test_joiners_and_decomposed_vowels_are_kept_and_change_no_tag(tag):
    typed = unicodedata.normalize("NFD", TELUGU).replace("పుస్", "పుస్\u200c")
    out = tag(typed)[1]
    assert column(out, 1) == typed.split() and column(out, 3) == column(tag(TELUGU)[1], 3)


@pytest.mark.parametrize(
    ("content", "language", "cause"),
    [(b"ok\ncaf\xe9", "id", "line 2: not UTF-8"), (b"a\0b", "te", "not plain text"), ("a", "ms", "id, te")],
)
def test_bad_input_is_named_and_nothing_is_printed(tag, content, language, cause):
    status, out, err = tag(content, language)
    assert (status, out) == (2, "") and cause in err


def test_empty_missing_and_oversized_files(tag, tmp_path, monkeypatch, capsys):
    assert tag("")[:2] == (0, "")
    assert main(["tag", "--lang", "te", str(tmp_path / "none.txt")]) == 2
    assert "none.txt" in capsys.readouterr().err
    monkeypatch.setattr(formats, "MAX_BYTES", 8)
    assert "at most" in tag(TELUGU)[2]


def test_any_tokens_get_one_tag_each_whatever_shares_their_batch(tmp_path):
    rng = random.Random(0)
    pool = [*TELUGU.split(), "#", "_", "1-2", "\u200d", "😀", "漢字", "x" * 5000, "[CLS]", "౧౨"]
    sentences = [rng.choices(pool, k=length) for length in (1, 2, 7, 30, 128, 129, 700)]
    with Tagger("te", backend="cpu") as tagger:
        together = list(tagger.tag(sentences))
        assert together == [next(tagger.tag([words])) for words in sentences]
        assert list(tagger.tag([[]])) == [Tagged((), ())]
    assert [len(each.tags) for each in together] == [len(words) for words in sentences]
    (path := tmp_path / "out.conllu").write_text("".join(format_conllu(1, e) for e in together), "utf-8")
    assert read_corpus(path) == together


def test_a_corpus_is_conllu_or_two_columns(tmp_path):
    rest = "\t_" * 6
    (tmp_path / "a").write_text(
        f"# newdoc\n# text = a\tb\n1-2\tbukunya\t_\t_{rest}\n1\tbuku\t_\tNOUN{rest}\n2\tnya\t_\tPRON{rest}\n"
        f"2.1\tada\t_\tVERB{rest}\n\n\n1\t#\t_\tSYM{rest}\n2\t10 000\t_\tNUM{rest}"
    )
    (tmp_path / "b").write_text("buku NOUN\nnya\tPRON\t\n \n#\tSYM\n10 000\tNUM\n")
    expected = [Tagged(("buku", "nya"), ("NOUN", "PRON")), Tagged(("#", "10 000"), ("SYM", "NUM"))]
    assert read_corpus(tmp_path / "a") == read_corpus(tmp_path / "b") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a\tX\nplain prose here", "line 2: expected"), ("1\ta" + "\t_" * 8, "UPOS"), ("# only", "no tagged")],
)
def test_a_bad_corpus_is_named(tmp_path, text, cause):
    (tmp_path / "corpus").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_corpus(tmp_path / "corpus")


def test_accuracy_parts_known_words_from_unknown_ones():
    words = ("a", "b", "c", "d")
    got = measure(
        [Tagged(words, tuple("XXXX"))], [Tagged(words, tuple("XXXY"))], [Tagged(words[:2], ("X", "X"))]
    )
    assert (got.overall, got.known, got.unknown, got.unknown_words) == (0.75, 1, 0.5, 2)


@pytest.mark.parametrize(
    ("language", "treebank", "least"), [("te", "ud_telugu_mtg", 0.92), ("id", "ud_indonesian_gsd", 0.92)]
)
def test_the_shipped_taggers_on_the_dev_splits(data_dir, language, treebank, least):
    dev = read_corpus(data_dir / "pos" / treebank / "dev.tsv")
    with Tagger(language, backend="cpu") as tagger:
        assert measure(dev, tagger.tag(each.words for each in dev), []).overall >= least

"""Plain sentences, CoNLL-U, and corpora with a word and its tag on each line."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from inkgrade.errors import UsageError

MAX_BYTES = 256 << 20
_CONLLU_COLUMNS = 10
# A range names the spelling of several words, and a decimal a word that is left unsaid.
_NO_WORD = re.compile(r"\d+[-.]\d+")


@dataclass(frozen=True)
class Tagged:
    words: tuple[str, ...]
    tags: tuple[str, ...]


def read_lines(path: Path) -> Iterator[str]:
    """The whole file is checked before its first line is given."""
    with path.open("rb") as file:
        too_large = path.stat().st_size > MAX_BYTES
        data = b"" if too_large else file.read(MAX_BYTES + 1)
    if too_large or len(data) > MAX_BYTES:
        raise UsageError(f"{path}: a text may be {MAX_BYTES >> 20} MB at most; split it")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: not UTF-8; save the file as plain UTF-8 text") from error
    if "\0" in text:
        raise UsageError(f"{path} is not plain text; save it as UTF-8 text")
    # Files that were joined have a byte order mark in the middle too, and Windows' `copy` adds a Ctrl-Z.
    return (line.lstrip("\ufeff").rstrip("\n\x1a") for line in io.StringIO(text, newline=None))


def read_sentences(path: Path) -> Iterator[list[str]]:
    """One sentence a line, with spaces between its tokens. An empty line is no sentence."""
    return filter(None, map(str.split, read_lines(path)))


def read_corpus(path: Path) -> list[Tagged]:
    """CoNLL-U, or two columns. An empty line ends a sentence."""
    sentences: list[list[tuple[str, str]]] = [[]]
    for number, line in enumerate(read_lines(path), 1):
        cells = [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None)]
        if not line.strip():
            sentences.append([])
        elif not _is_comment(line, cells) and (pair := _word_and_tag(cells, f"{path}, line {number}")):
            sentences[-1].append(pair)
    if not any(sentences):
        raise UsageError(f"{path} has no tagged words")
    return [Tagged(*zip(*pairs, strict=True)) for pairs in sentences if pairs]


def format_conllu(number: int, sentence: Tagged) -> str:
    rows = (
        f"{place}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n"
        for place, (word, tag) in enumerate(zip(sentence.words, sentence.tags, strict=True), 1)
    )
    return f"# sent_id = {number}\n# text = {' '.join(sentence.words)}\n{''.join(rows)}\n"


def _is_comment(line: str, cells: Sequence[str]) -> bool:
    """In two columns a word may begin with # too."""
    return line.startswith("#") and not ("\t" in line and len(cells) == 2 and " " not in cells[0])


def _word_and_tag(cells: Sequence[str], where: str) -> tuple[str, str] | None:
    if len(cells) == _CONLLU_COLUMNS:
        if _NO_WORD.fullmatch(cells[0]):
            return None
        cells = cells[1], cells[3]
    if len(cells) != 2:
        raise UsageError(f"{where}: expected CoNLL-U's ten columns, or a word and its tag, between tabs")
    word, tag = cells
    if not word or tag in ("", "_"):
        raise UsageError(f"{where}: the word or its tag (in CoNLL-U, the UPOS column) is missing")
    return word, tag

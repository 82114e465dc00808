"""Finds and reads the labels of a user's images, in the layouts that people have them in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.pages import natural_key
from inkgrade.tables import Row, decode_text, read_table

TRAIN, VAL, TEST = "train", "val", "test"
_SPLITS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
}
_IMAGES = ("jpg", "jpeg", "png", "tif", "tiff", "bmp", "webp", "gif", "pgm", "pdf")
_TABLES = (".tsv", ".csv", ".xlsx")
_IMAGE_COLUMNS = ("image", "file", "filename", "file_name", "path", "image_path")
_TEXT_COLUMNS = ("text", "label", "transcription", "word")
_LISTED = re.compile(rf"(.+?\.(?:{'|'.join(_IMAGES)}))(?:,|\s|$)(.*)", re.IGNORECASE)
_LAYOUTS = (
    "Give lines of `relative/path.jpg text` in a .txt file, a TSV, CSV or XLSX table with the columns "
    "image and text, or a .txt file of the same name beside each image."
)


@dataclass(frozen=True, slots=True)
class Label:
    place: str  # the file and line to put right
    image: Path
    text: str
    writer: str = ""
    split: str = ""
    problem: str = ""


class _NotLabelsError(UsageError):
    """A folder may hold other text files and tables, such as a lexicon."""


def read_labels(data: Path) -> list[Label]:
    """The labels in one file, or under a folder. A line that cannot be read has its `problem` set."""
    if not data.exists():
        raise UsageError(f"{data}: no such file or folder")
    labels = _in_folder(data) if data.is_dir() else _in_file(data, data.parent)
    if not labels:
        raise UsageError(f"{data} has no labels. {_LAYOUTS}")
    return labels


def _in_folder(root: Path) -> list[Label]:
    files = sorted(_files_under(root, frozenset()), key=lambda path: natural_key(str(path)))
    images = [path for path in files if path.suffix[1:].casefold() in _IMAGES]
    stems = {path.with_suffix(""): path for path in images} | {path: path for path in images}
    labels, beside, passed_over = [], [], []
    for path in files:
        suffix = path.suffix.casefold()
        if suffix == ".txt" and (image := stems.get(path.with_name(path.stem.removesuffix(".gt") or "."))):
            beside.append(_beside(path, image, root))
        elif suffix in (".txt", *_TABLES):
            try:
                labels += _in_file(path, root)
            except _NotLabelsError as error:
                passed_over.append(error)
    if beside and not labels:
        labelled = {label.image for label in beside}
        lacking = [image for image in images if image not in labelled]
        beside += [Label(str(image), image, "", problem="no .txt file beside it") for image in lacking]
    if not labels and not beside and passed_over:
        raise passed_over[0]
    return labels + beside


def _files_under(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    try:
        children = [] if real in ancestors else list(folder.iterdir())
    except OSError as error:
        raise UsageError(f"{folder}: {error.strerror}") from error
    for child in children:
        if not child.name.startswith((".", "~$", "__MACOSX")):
            yield from _files_under(child, ancestors | {real}) if child.is_dir() else [child]


def _beside(path: Path, image: Path, root: Path) -> Label:
    label = Label(f"{path}, line 1", image, "", split=_split_named_by(path.parent.relative_to(root).parts))
    try:
        text = decode_text(path, _content(path)).strip()
    except UsageError:
        return replace(label, problem="cannot be read as text; save it as UTF-8")
    if len(text.splitlines()) > 1:
        return replace(label, problem="has several lines, and each image must be one word or line")
    return replace(label, text=text)


def _in_file(path: Path, root: Path) -> list[Label]:
    labels = list(_in_list(path) if _is_list(path) else _in_table(path))
    split = _split_named_by((*path.parent.relative_to(root).parts, *re.split(r"[\W_]+", path.stem)))
    folders = (path.parent, root, path.parent / "images", path.parent.parent)
    return [replace(label, image=_find(label.image, folders), split=label.split or split) for label in labels]


def _is_list(path: Path) -> bool:
    """Whether it names images at the starts of its first lines, with no header above them."""
    if path.suffix.casefold() in (".xlsx", ".csv"):
        return False
    head = _content(path)[:4096]
    lines = head.decode("utf-16" if b"\0" in head else "utf-8-sig", "replace").strip().casefold().splitlines()
    has_header = bool(lines) and not set(_IMAGE_COLUMNS).isdisjoint(re.split(r"[\t,;]", lines[0]))
    return not has_header and 2 * sum(bool(_LISTED.match(line)) for line in lines) >= max(1, len(lines))


def _in_list(path: Path) -> Iterator[Label]:
    for number, line in enumerate(re.split(r"\r\n?|\n", decode_text(path, _content(path))), 1):
        place = f"{path}, line {number}"
        if match := _LISTED.match(line.strip()):
            yield Label(place, _path(match[1]), match[2].strip())
        elif line.strip():
            yield Label(place, Path(), "", problem="not an image's path followed by its text")


def _in_table(path: Path) -> Iterator[Label]:
    try:
        rows = read_table(path, (), quoted=path.suffix.casefold() == ".csv")
    except UsageError as error:
        if path.suffix.casefold() in _TABLES:
            raise
        raise _NotLabelsError(f"{path} does not hold labels. {_LAYOUTS}") from error
    header = {column for row in rows for column in row.cells}
    image, text = (next(filter(header.__contains__, names), "") for names in (_IMAGE_COLUMNS, _TEXT_COLUMNS))
    if not image or not text:
        raise _NotLabelsError(f"{path} does not hold labels. {_LAYOUTS}")
    return (_from_row(row, image, text) for row in rows if any(row.cells.values()))


def _from_row(row: Row, image: str, text: str) -> Label:
    split = _SPLITS.get(row["split"].casefold(), "")
    label = Label(f"{row.path}, line {row.number}", _path(row[image]), row[text], row["writer"], split)
    if row["split"] and not split:
        return replace(label, problem=f"the split {row['split']!r} is not train, val or test")
    return label if row[image] else replace(label, problem="no image is named")


def _split_named_by(names: tuple[str, ...]) -> str:
    return next((_SPLITS[name.casefold()] for name in reversed(names) if name.casefold() in _SPLITS), "")


def _path(written: str) -> Path:
    return Path(written.replace("\\", "/"))


def _find(image: Path, folders: tuple[Path, ...]) -> Path:
    found = (folder / image for folder in folders if os.path.isfile(folder / image))  # noqa: PTH113 (never raises)
    return next(found, folders[0] / image)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error

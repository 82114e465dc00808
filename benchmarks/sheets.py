"""Marks ruled sheets pasted up from real handwritten Telugu words, against keys of several kinds."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from keeping import KeepingReader
from options import data_parser
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from reading import telugu_words

from inkgrade import Grader
from inkgrade.tables import format_table, write_atomically

# What the key holds for the half of the lines that are wrong, and the most words on a line.
KINDS = {
    "other words": 1,
    "nearest dictionary word": 1,
    "negated or another ending": 1,
    "phrases, other words": 3,
    "phrases, one word a near miss": 3,
}
_LINES = 14
_NUMBER_STYLES = ("{}.", "{})", "({})", "{}.", "Q{}.", "{} .")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)
# Model-written pairs of endings that change the meaning. Either may be the written one.
_ENDINGS = ("ించి ించక", "ించని ించిన", "ించగా ించక", "దు ుతుంది", "వచ్చు కూడదు", "ాలి కూడదు", "ైన కాని", "ుంది లేదు")
_CASES = ("లో", "కు", "తో", "ను", "పై")


@dataclass(frozen=True)
class Sheet:
    """`right` says which lines the key is to match."""

    path: Path
    lines: tuple[tuple[str, ...], ...]
    right: tuple[bool, ...]


@dataclass(frozen=True)
class Outcome:
    """Shares of all rows, but for `awarded` (of the right answers) and `gained` (of the wrong ones)."""

    rows: int
    right: float
    wrong: float
    awarded: float
    gained: float


def paste_up(data: Path, folder: Path, half: str, most_words: int, rounds: int = 2) -> list[Sheet]:
    """Sheets of the `fit` or the `report` half of the dev words. Each round uses every word again."""
    words = [(path, text) for (path, _), text in telugu_words(data).items()][half == "report" :: 2]
    inks = {text: _ink(path) for path, text in words}
    rng = np.random.default_rng([half == "report", most_words])
    texts, digits, sheets = list(inks), _digits(data), []
    for round_ in range(rounds):
        for first in range(0, len(texts), _LINES):
            order = rng.permutation(range(first, min(first + _LINES, len(texts)))).tolist()
            more = [rng.choice(texts, rng.integers(most_words > 1, most_words)).tolist() for _ in order]
            lines = tuple((texts[index], *others) for index, others in zip(order, more, strict=True))
            path = folder / f"{half}-{most_words}-{len(sheets)}.jpg"
            cv2.imwrite(str(path), _page([[inks[word] for word in line] for line in lines], digits, rng))
            sheets.append(Sheet(path, lines, tuple((index + round_) % 2 == 0 for index in order)))
    return sheets


def key_answers(sheets: Sequence[Sheet], kind: str, data: Path) -> Iterator[list[str]]:
    """Each sheet's key. The other words are those of other lines, so both halves look alike."""
    rng = np.random.default_rng(0)
    written = sorted({word for sheet in sheets for line in sheet.lines for word in line})
    dictionary = (data / "telugu_text" / "tesseract_wordlist.txt").read_text("utf-8").split()
    dictionary = [word for word in dictionary if all("ఁ" <= letter <= "్" for letter in word)]

    def wrong(line: tuple[str, ...]) -> Sequence[str]:
        if kind.endswith("other words"):
            return rng.choice([word for word in written if word not in line], len(line), False).tolist()
        at = rng.integers(len(line))
        if kind.startswith("negated"):
            miss = _another_ending(line[at], rng)
        else:
            near = process.extract(line[at], dictionary, scorer=Levenshtein.distance, limit=3)
            miss = next(word for word, distance, _ in near if distance)
        return [*line[:at], miss, *line[at + 1 :]]

    for sheet in sheets:
        pairs = zip(sheet.lines, sheet.right, strict=True)
        yield [" ".join(line if right else wrong(line)) for line, right in pairs]


def mark_sheets(sheets: Sequence[Sheet], kind: str, data: Path, models: Path | None = None) -> Outcome:
    counts: Counter[tuple[bool, float | None]] = Counter()
    for sheet, answers in zip(sheets, key_answers(sheets, kind, data), strict=True):
        key = sheet.path.with_suffix(".csv")
        rows = [[str(number), answer, "1"] for number, answer in enumerate(answers, 1)]
        write_atomically(key, format_table(("question", "answer", "marks"), rows))
        with Grader(key, models, reader=KeepingReader(sheet.path.parent / "readings", models)) as grader:
            (script,) = grader.grade(sheet.path)
        counts.update(zip(sheet.right, (mark.mark for mark in script.marks), strict=True))
    total, matching = counts.total(), sum(sum(sheet.right) for sheet in sheets)
    right = counts[True, 1.0] + counts[False, 0.0]
    wrong = total - right - counts[True, None] - counts[False, None]
    gained = counts[False, 1.0] + counts[False, 0.5]
    return Outcome(
        total, right / total, wrong / total, counts[True, 1.0] / matching, gained / (total - matching)
    )


def measure_sheets(
    data: Path, models: Path | None = None, kinds: Sequence[str] = tuple(KINDS), half: str = "report"
) -> dict[str, Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        sheets = {size: paste_up(data, Path(folder), half, size) for size in {KINDS[kind] for kind in kinds}}
        return {kind: mark_sheets(sheets[KINDS[kind]], kind, data, models) for kind in kinds}


def _another_ending(word: str, rng: np.random.Generator) -> str:
    for pair in map(str.split, _ENDINGS):
        for ending, other in (pair, pair[::-1]):
            if word.endswith(ending):
                return word.removesuffix(ending) + other
    case = next((case for case in _CASES if word.endswith(case)), "")
    return word.removesuffix(case) + str(rng.choice([end for end in (*_CASES, "లేదు", "కాదు") if end != case]))


def _ink(path: Path) -> np.ndarray:
    """The share of the light that the word lets through, without the edges of its box."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[6:-6, 12:-12]
    light = np.minimum(grey / np.float32(np.median(grey) * 0.96), 1)
    columns = np.flatnonzero((light < 0.7).sum(axis=0) > 2)
    return light[:, max(0, columns[0] - 8) : columns[-1] + 8]


def _digits(data: Path) -> dict[str, np.ndarray]:
    with np.load(data / "digits.npz") as file:
        images, texts = file["images"][-2000:], file["text"][-2000:]
    return {digit: images[texts == digit] for digit in "0123456789"}


def _label(text: str, font: int, digits: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A question's number at the words' scale: MNIST digits where there are any, and the rest in a font."""
    parts = []
    for character in text:
        if character in digits:
            grown = cv2.resize(rng.choice(digits[character]), (150, 150), interpolation=cv2.INTER_CUBIC)
            drawn = np.pad(
                cv2.dilate(grown, np.ones((5, 5), np.uint8)), ((25, 25), (0, 0)), constant_values=255
            )
        else:
            drawn = np.full((200, 200), 255, np.uint8)
            cv2.putText(drawn, character, (20, 150), font, 3.8, 0, 6, cv2.LINE_AA)
        columns = np.flatnonzero(drawn.min(axis=0) < 200)
        inked = drawn[:, columns[0] : columns[-1] + 1] if len(columns) else drawn[:, :20]
        parts.append(np.pad(inked, ((0, 0), (0, 16)), constant_values=255))
    return 0.3 + 0.7 * np.hstack(parts) / 255


def _page(
    lines: Sequence[Sequence[np.ndarray]], digits: dict[str, np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    scale = rng.uniform(0.25, 0.5)
    pitch, margin = round(scale * rng.uniform(260, 380)), round(scale * 520)
    longest = max(sum(ink.shape[1] + 160 for ink in line) for line in lines)
    page = np.ones(((len(lines) + 3) * pitch, 2 * margin + round(scale * max(longest, 3000))), np.float32)
    shade, thickness = rng.uniform(0.55, 0.88), int(rng.integers(1, 3))
    for y in range(pitch, len(page), pitch):
        page[y : y + thickness] = shade
    if rng.random() < 0.7:
        page[:, margin : margin + thickness] = shade
    style, font = str(rng.choice(_NUMBER_STYLES)), int(rng.choice(_FONTS))
    (in_margin, by_hand), lift = rng.random(2) < 0.5, rng.uniform(0, 60) * scale
    for number, line in enumerate(lines, 1):
        base = round((number + 1) * pitch - lift)
        label = _label(style.format(number), font, digits if by_hand else {}, rng)
        label = cv2.resize(label, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        x = round(scale * 110) + (0 if in_margin else margin)
        _stamp(page, label, x, base - len(label) * 3 // 4)
        x = max(x + label.shape[1], margin)
        for ink in line:
            x += round(scale * rng.uniform(80, 150))
            small = cv2.resize(ink, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            _stamp(page, small, x, base - round(len(small) * rng.uniform(0.68, 0.76)))
            x += small.shape[1]
    turn = cv2.getRotationMatrix2D((page.shape[1] / 2, len(page) / 2), rng.uniform(-1, 1), 1)
    page = cv2.warpAffine(page, turn, page.shape[::-1], borderValue=1) * rng.uniform(225, 250)
    return (page + 2 * rng.standard_normal(page.shape, np.float32)).clip(0, 255).astype(np.uint8)


def _stamp(page: np.ndarray, light: np.ndarray, x: int, y: int) -> None:
    place = page[y : y + len(light), x : x + light.shape[1]]
    place *= light[:, : place.shape[1]]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--half", choices=("report", "fit"), default="report", help="of the dev words")
    args = parser.parse_args()
    print("| Wrong half of the key | Rows | Right | Wrong | Right answers awarded | Wrong answers awarded |")
    print("|---|---|---|---|---|---|")
    for kind, each in measure_sheets(args.data, args.models, half=args.half).items():
        shares = " | ".join(f"{share:.1%}" for share in (each.right, each.wrong, each.awarded, each.gained))
        print(f"| {kind} | {each.rows} | {shares} |")


if __name__ == "__main__":
    main()

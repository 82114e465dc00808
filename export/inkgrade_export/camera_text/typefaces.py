"""Sets a line of text as a mask, fast: each font draws a character once, and lines are pasted together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrade.errors import UsageError

CAPITAL = 20  # the height of a capital in a mask
_ABOVE, _BELOW = 1.5, 0.5  # the room around the baseline, in capitals
_ROWS = round(CAPITAL * (_ABOVE + _BELOW))
_SUFFIXES = (".ttf", ".otf", ".ttc", ".pcf", ".pcf.gz", ".otb")
_BITMAP_FILE = re.compile(r"\.(pcf|otb)")
# Symbols at the letters' places; other encodings of the same shapes; Noto's hundreds of copies of one Latin.
_USELESS = re.compile(
    r"D05|Symbol|Math|DSEG(?!14Classic-)|18x18|_jp|^dkg[BI]|OCRB[EFX]|ISO8859|KOI8|JISX|^Noto(?!S\w+(CJK|Mono|Display)-|Sans-|Serif-)"
)
_DISPLAY = re.compile(r"Px_|unifont|Mono|OCR", re.IGNORECASE)
_PLAIN = re.compile(r"(Liberation|DejaVu|Nimbus|Free|Open|Noto)Sans|Roboto|URW|Spartan|Liberation|Oxygen")


class Typeface:
    """`grain` is "smooth", "pixels" (no anti-aliasing, as an on-screen display has) or "dots" (dot peen)."""

    def __init__(self, font: ImageFont.FreeTypeFont, grain: str = "smooth") -> None:
        self._font, self._grain = font, grain
        self.name = f"{font.getname()} {font.size} {grain}"
        capital = font.getmask("H", "1")
        self._capital = max(1, int(np.asarray(capital).reshape(capital.size[::-1]).any(axis=1).sum()))
        self._glyphs: dict[str, tuple[np.ndarray, float]] = {}

    def draw(
        self, text: str, tracking: float = 0.0, space: float = 1.0, fixed: bool = False
    ) -> tuple[np.ndarray, list[int]]:
        """A uint8 mask, and the column where each character starts. `tracking` is in capitals.

        `space` scales the spaces, and `fixed` gives narrow characters a digit's width.
        """
        cell = self._glyph("0")[1] if fixed else 0.0
        mask = np.zeros((_ROWS, CAPITAL * (2 + len(text) * 5)), np.uint8)
        starts, x = [], float(CAPITAL)
        for character in text:
            glyph, advance = self._glyph(character)
            starts.append(round(x))
            left = round(x + max(0.0, cell - advance) / 2) - CAPITAL // 2
            place = mask[:, left : left + glyph.shape[1]]
            np.maximum(place, glyph[:, : place.shape[1]], out=place)
            x += max(cell, advance) * (space if character == " " else 1) + tracking * CAPITAL
        return mask[:, : round(x) + CAPITAL], starts

    def _glyph(self, character: str) -> tuple[np.ndarray, float]:
        if character not in self._glyphs:
            capital, advance = self._capital, self._font.getlength(character)
            image = Image.new("L", (round(advance) + capital, round(capital * (_ABOVE + _BELOW))))
            draw = ImageDraw.Draw(image)
            draw.fontmode = "L" if self._grain == "smooth" else "1"
            draw.text((capital // 2, round(capital * _ABOVE)), character, 255, self._font, anchor="ls")
            glyph = np.asarray(image)
            if self._grain != "smooth":
                pixel = np.ones((6, 6), np.uint8)
                glyph = np.kron(glyph, np.pad(pixel[2:, 2:], 1) if self._grain == "dots" else pixel)
            size = round(image.width * CAPITAL / capital), _ROWS
            self._glyphs[character] = (
                cv2.resize(glyph, size, interpolation=cv2.INTER_AREA),
                advance * CAPITAL / capital,
            )
        return self._glyphs[character]


@dataclass(frozen=True)
class Typefaces:
    """By use: on-screen displays, everyday print, anything else, dot peen, and those with Chinese."""

    display: list[Typeface]
    plain: list[Typeface]
    fancy: list[Typeface]
    dotted: list[Typeface]
    chinese: list[Typeface]

    @classmethod
    def find(cls, folders: Sequence[Path]) -> Typefaces:
        found = cls([], [], [], [], [])
        for path in sorted({path for folder in folders for path in folder.rglob("*")}):
            if path.name.lower().endswith(_SUFFIXES) and not _USELESS.search(path.name):
                for font in _open(path):
                    found._add(font, path.name)
        if not found.display + found.plain + found.fancy:
            raise UsageError(f"There is no font with Latin letters in {', '.join(map(str, folders))}")
        return found

    @classmethod
    def built_in(cls) -> Typefaces:
        """The font that Pillow carries, so that exporting needs none."""
        font = cast(ImageFont.FreeTypeFont, ImageFont.load_default(32))
        return cls([Typeface(font, "pixels")], [Typeface(font)], [], [], [])

    def names(self) -> list[str]:
        return [face.name for face in self.display + self.plain + self.fancy + self.dotted + self.chinese]

    def pick(self, text: str, overlay: bool, rng: Random) -> Typeface:
        if max(text, default=" ") > "ÿ":
            return rng.choice(self.chinese)
        kinds = (self.display, self.plain, self.fancy, self.dotted, self.chinese)
        shares = (55, 35, 3, 0.5, 7) if overlay else (8, 60, 26, 3, 3)
        return rng.choice(
            rng.choices(kinds, [share * bool(kind) for share, kind in zip(shares, kinds, strict=True)])[0]
        )

    def _add(self, font: ImageFont.FreeTypeFont, name: str) -> None:
        bitmap, upright = (
            bool(_BITMAP_FILE.search(name)),
            not re.search(r"Ital|Obli|BdIta|O\.pcf|clI", name, re.I),
        )
        if _has(font, "门厅岗"):
            self.chinese.append(Typeface(font, "pixels" if bitmap else "smooth"))
            if not bitmap:
                self.chinese.extend(
                    (
                        Typeface(font),
                        Typeface(font.font_variant(size=16 if "unifont" in name else 24), "pixels"),
                    )
                )
        elif bitmap:
            face = Typeface(font, "pixels")
            (self.display if upright else self.fancy).append(face)
            if font.size <= 10:
                self.dotted.append(Typeface(font, "dots"))
        elif _DISPLAY.search(name) and upright:
            self.display.append(Typeface(font))
        elif _PLAIN.search(name):
            self.plain.extend([Typeface(font)] * (3 if upright else 1))
            if upright and re.search(r"(Liberation|DejaVu)", name):
                self.display.append(Typeface(font.font_variant(size=11 + len(self.display) % 6), "pixels"))
        else:
            self.fancy.append(Typeface(font))


def _open(path: Path) -> Iterator[ImageFont.FreeTypeFont]:
    """A bitmap font opens only at the sizes that it holds."""
    for size in range(8, 33) if _BITMAP_FILE.search(path.name) else (32,):
        try:
            # The third face of Noto's collections has the mainland's forms.
            font = ImageFont.truetype(
                path, size, 2 * ("CJK" in path.name), layout_engine=ImageFont.Layout.BASIC
            )
            if _has(font, "Hag07:/"):
                yield font
        except OSError:
            continue


def _has(font: ImageFont.FreeTypeFont, characters: str) -> bool:
    """What a font lacks, it draws all alike."""
    shapes = {bytes(font.getmask(character)) for character in characters + "\U0010fffd"}
    return len(shapes) > len(characters) and all(any(bytes(font.getmask(c))) for c in characters)

"""All that training draws on, gathered once into one file: letter forms, type, words and real ink."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inkgrade.atomic import replace_file
from inkgrade_export.recognizer import sources
from inkgrade_export.recognizer.sources import Sample
from inkgrade_export.synthesis.glyphs import Style, find_fonts, latin_style, real_style, telugu_style

# A font for East Asian scripts has few Latin letters to give for its size.
_LARGEST_TYPEFACE = 1 << 20


@dataclass(frozen=True)
class Materials:
    styles: dict[str, list[Style]]
    typefaces: dict[str, list[tuple[bytes, float]]]  # each font's file, and the size to set it in
    words: dict[str, list[str]]  # running text, by source
    real: dict[str, list[Sample]]  # sets whose names end in "dev" are never trained on

    @classmethod
    def gather(cls, data: Path, fonts: Sequence[Path]) -> Materials:
        telugu, latin = find_fonts([data / "telugu_fonts", *fonts])
        styles = {"telugu": list(map(telugu_style, telugu)), "latin": list(map(latin_style, latin))}
        styles["kannada"] = [real_style(sources.kannada_syllables(data), styles["telugu"])]
        styles["digits"] = [real_style(sources.digits(data), styles["latin"])]
        typefaces = {}
        for name, found in (("telugu", telugu), ("latin", latin)):
            files = [(Path(str(font.path)).read_bytes(), font.size) for font in found]
            typefaces[name] = [face for face in files if len(face[0]) < _LARGEST_TYPEFACE] or files
        return cls(styles, typefaces, sources.running_text(data), sources.real_lines(data))

    def save(self, path: Path) -> None:
        """One flat array for each kind of thing, and a JSON index of the lengths of its parts."""
        parts: dict[str, list[np.ndarray]] = {"strokes": [], "files": [], "ink": []}

        def put(kind: str, array: np.ndarray) -> int:
            parts[kind].append(array)
            return len(array)

        index = {
            "styles": {
                name: [
                    {
                        text: [put("strokes", form.astype(np.float16)) for form in style[text]]
                        for text in style
                    }
                    for style in styles
                ]
                for name, styles in self.styles.items()
            },
            "typefaces": {
                name: [(put("files", np.frombuffer(file, np.uint8)), size) for file, size in faces]
                for name, faces in self.typefaces.items()
            },
            "words": self.words,
            "real": {
                name: [(put("ink", ink.T), text) for ink, text in rows] for name, rows in self.real.items()
            },
        }
        parts["index"] = [np.frombuffer(json.dumps(index, ensure_ascii=False).encode(), np.uint8)]
        content = io.BytesIO()
        joined: dict[str, Any] = {kind: np.concatenate(arrays) for kind, arrays in parts.items()}
        np.savez_compressed(content, **joined)
        replace_file(path, content.getvalue())

    @classmethod
    def load(cls, path: Path) -> Materials:
        with np.load(path) as file:
            rest = dict(file)
        index = json.loads(rest["index"].tobytes())
        rest["strokes"] = rest["strokes"].astype(float)

        def take(kind: str, length: int) -> np.ndarray:
            part, rest[kind] = rest[kind][:length], rest[kind][length:]
            return part

        return cls(
            {
                name: [
                    {text: [take("strokes", n) for n in style[text]] for text in style} for style in styles
                ]
                for name, styles in index["styles"].items()
            },
            {
                name: [(take("files", length).tobytes(), size) for length, size in faces]
                for name, faces in index["typefaces"].items()
            },
            index["words"],
            {
                name: [(take("ink", n).T.copy(), text) for n, text in rows]
                for name, rows in index["real"].items()
            },
        )

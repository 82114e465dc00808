"""Synthetic phrases in both scripts that ship with the package, so that fine-tuning need not forget either.

`python -m inkgrade_export.fine_tuning.rehearsal RUN/materials.npz` draws them again.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from inkgrade.reading.script import CONSONANTS, VOWELS
from inkgrade_export.fine_tuning.examples import Example

_FILE = Path(__file__).with_name("rehearsal.npz")
_EACH, _MEASURED = 700, 100  # phrases for each script, and how many of them are never trained on
_ROOM = 190
_LEVEL = 51  # six levels of grey compress several times better than 256


def load_rehearsal() -> tuple[list[Example], dict[str, list[Example]]]:
    """Those to train on, and those to measure on by script."""
    training, measured = [], {}
    with np.load(_FILE) as file:
        for name in ("Telugu", "English"):
            strips = np.split(file[f"{name}_ink"], file[f"{name}_widths"].cumsum()[:-1], axis=1)
            examples = list(map(Example.of, strips, file[f"{name}_texts"].tolist()))
            measured[name] = examples[:_MEASURED]
            training += examples[_MEASURED:]
    return training, measured


def draw_rehearsal(materials_file: Path) -> None:
    """From fonts and shuffled words alone, since no data set's ink or sentences may ship."""
    from inkgrade_export.recognizer.materials import Materials
    from inkgrade_export.recognizer.mixture import mixture

    materials, rng = Materials.load(materials_file), np.random.default_rng(0)
    words = {name: [text[i] for i in rng.permutation(len(text))] for name, text in materials.words.items()}
    styles = defaultdict(list, {name: materials.styles[name] for name in ("telugu", "latin")})
    sources = mixture(replace(materials, words=words, styles=styles, real=defaultdict(list)), {})
    shares = np.array([share for _, share in sources])
    drawn: dict[str, list[tuple[np.ndarray, str]]] = {"Telugu": [], "English": []}
    while min(map(len, drawn.values())) < _EACH:
        if sample := sources[rng.choice(len(sources), p=shares / shares.sum())][0](_ROOM, rng):
            drawn["English" if set(sample[1]).isdisjoint(CONSONANTS + VOWELS) else "Telugu"].append(sample)
    arrays: dict[str, Any] = {}
    for name, samples in drawn.items():
        strips, texts = zip(*samples[:_EACH], strict=True)
        arrays[f"{name}_ink"] = (np.rint(np.hstack(strips) / _LEVEL) * _LEVEL).astype(np.uint8)
        arrays[f"{name}_widths"] = np.array([strip.shape[1] for strip in strips])
        arrays[f"{name}_texts"] = np.array(texts)
    np.savez_compressed(_FILE, **arrays)


if __name__ == "__main__":
    draw_rehearsal(Path(sys.argv[1]))

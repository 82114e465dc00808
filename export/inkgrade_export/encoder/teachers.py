"""The vectors that the student learns to give: LaBSE's, joined for English by MiniLM's."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from inkgrade.cli.options import progress
from inkgrade_export.encoder.batches import embed, save
from inkgrade_export.encoder.vocabulary import TELUGU_PIECE
from inkgrade_export.exporting.sentence_model import find_folder, load_sentence_model
from inkgrade_export.hardware import fastest_type

LABSE = "sentence-transformers/LaBSE"
MINILM = "sentence-transformers/all-MiniLM-L12-v2"
LONGEST = 96
TEXTS_PER_FILE = 4096


def targets(texts: Sequence[str], cache: Path, width: int) -> Tensor:
    """One unit vector of `width` dimensions for each text."""
    english = torch.tensor([not TELUGU_PIECE.search(text) for text in texts])
    single = torch.tensor([" " not in text for text in texts])
    vectors = teacher_vectors(LABSE, texts, cache)
    second = teacher_vectors(MINILM, [texts[index] for index in english.nonzero()[:, 0]], cache)
    # LaBSE keeps much of its length for a text's language and size, which say nothing of its meaning.
    for group in (english & single, english & ~single, ~english & single, ~english & ~single):
        vectors[group] = normalize(vectors[group] - vectors[group].mean(0))
    # LaBSE was trained to find translations, and MiniLM is the better judge of English paraphrases.
    # Turning its space onto LaBSE's keeps the two languages together.
    second = normalize(second - second.mean(0))
    left, _, right = torch.linalg.svd(second.T @ vectors[english], full_matrices=False)
    vectors[english] = normalize(vectors[english] + 1.5 * second @ left @ right)
    return normalize(vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -width:])


@torch.no_grad()
def teacher_vectors(name: str, texts: Sequence[str], cache: Path) -> Tensor:
    """Kept in files named after their texts, so an interrupted run loses one file's work at most."""
    teacher, parts = None, []
    for start in progress(range(0, len(texts), TEXTS_PER_FILE), unit="batch"):
        some = texts[start : start + TEXTS_PER_FILE]
        path = cache / (hashlib.sha256("\n".join([name, *some]).encode()).hexdigest()[:16] + ".pt")
        if not path.exists():
            teacher = teacher or load_sentence_model(find_folder(name), attention="sdpa")
            model, tokenizer = teacher
            rows = [tokenizer.encode(text).ids[:LONGEST] for text in some]
            save(embed(model.to(fastest_type(torch.device("cpu"))), rows).half(), path)
        parts.append(torch.load(path, weights_only=True).float())
    return torch.cat(parts)

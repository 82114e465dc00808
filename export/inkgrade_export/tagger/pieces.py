"""A small table of word pieces, cut from a pretrained encoder's input embeddings."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import torch
import wordfreq
from tokenizers import Tokenizer, models
from torch import Tensor
from torch.nn.functional import normalize

from inkgrade.errors import UsageError
from inkgrade.tagging.coding import Coder
from inkgrade.tagging.spelling import plain
from inkgrade_export.tagger.network import PIECE_WIDTH
from inkgrade_export.tagger.pretrained import FrozenEncoder

_MOST_PIECES = 18_000
_LISTED_WORDS = 30_000
_RIDGE = 3.0


def prune(encoder: FrozenEncoder, words: Iterable[str], language: str) -> tuple[Tokenizer, Tensor]:
    """The pieces that the language is likeliest to need, and their embeddings."""
    whole = encoder.tokenizer
    if not isinstance(whole.model, models.WordPiece):
        raise UsageError(f"--input pieces needs a WordPiece encoder such as LaBSE, not {encoder.source}")
    counts = Counter(map(plain, words))
    # A stray foreign word should not bring in all the pieces of its script.
    letters = Counter(letter for word in counts for letter in word)
    usual = {letter for letter, count in letters.items() if count >= len(counts) / 2000}
    uses: dict[str, float] = defaultdict(float)
    for word, count in [*counts.items(), *_listed(language, counts.total())]:
        for piece in whole.encode(word, add_special_tokens=False).tokens:
            uses[piece] += count
    rows, unknown = whole.get_vocab(), whole.model.unk_token
    bare = {piece: piece.removeprefix("##") for piece in rows}
    spelling = [piece for piece in rows if len(bare[piece]) == 1 and bare[piece] in letters]
    longer = [piece for piece in rows if piece in uses or usual.issuperset(bare[piece])]
    longer.sort(key=lambda piece: (-uses[piece], rows[piece]))  # Vocabularies list commoner pieces first.
    kept = list(dict.fromkeys([unknown, *sorted(spelling), *longer]))[:_MOST_PIECES]
    layout = json.loads(whole.to_str()) | {"added_tokens": [], "post_processor": None}
    layout["model"]["vocab"] = {piece: number for number, piece in enumerate(kept)}
    table = encoder.embeddings.word_embeddings.weight.detach()[[rows[piece] for piece in kept]]
    return Tokenizer.from_str(json.dumps(layout)), table


def narrow(table: Tensor, coder: Coder, chances: Mapping[str, Tensor]) -> Tensor:
    """Keeps the directions that foretell a word's `chances` of each tag, and then the principal ones."""
    table = normalize(table - table.mean(0))
    targets = torch.stack(list(chances.values()))
    ends = torch.tensor([coder.end_pieces(word) for word in chances])
    words = table[ends].mean(1)
    ridge = words.T @ words + _RIDGE * torch.eye(table.shape[1])
    foretold = table @ torch.linalg.solve(ridge, words.T @ (targets - targets.mean(0)))
    principal = table @ torch.linalg.eigh(table.T @ table).eigenvectors.flip(1)
    parts = [foretold[:, : PIECE_WIDTH // 2], principal[:, :PIECE_WIDTH]]
    joined = torch.cat([0.5 * part / part.std().clamp(min=1e-6) for part in parts], 1)
    return torch.nn.functional.pad(joined, (0, PIECE_WIDTH - joined.shape[1]))


def _listed(language: str, corpus_size: int) -> list[tuple[str, float]]:
    """The language's common words where wordfreq has them, as often as a corpus of that size would."""
    if language not in wordfreq.available_languages():
        return []
    shares = wordfreq.get_frequency_dict(language)
    return [
        (spelt, shares[word] * corpus_size * weight)
        for word in wordfreq.top_n_list(language, _LISTED_WORDS)
        for spelt, weight in ((word, 1.0), (word.title(), 0.1))
    ]

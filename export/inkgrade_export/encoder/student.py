"""A one-layer BERT that starts as a weighted average of LaBSE's input embeddings."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor
from transformers import BertConfig, BertModel

from inkgrade_export.encoder.vocabulary import SPECIAL, TELUGU_PIECE, build_tokenizer, prune, teacher_rows
from inkgrade_export.exporting.sentence_model import SentenceModel, find_folder

LABSE = "sentence-transformers/LaBSE"
VOCABULARY = 24_000
WIDTH = 320
POSITIONS = 128
# LayerNorm gives every token the same length, which would undo its weight. These last dimensions take
# up the length that a light token leaves over, and the final LayerNorm drops them.
BALLAST = 16
HALF_WEIGHT_FREQUENCY = 2e-3
LIGHTEST = 0.15


def new_student(texts: Sequence[str]) -> tuple[SentenceModel, Tokenizer]:
    teacher = find_folder(LABSE)
    rows = teacher_rows(Tokenizer.from_file(str(teacher / "tokenizer.json")).get_vocab())
    pieces = prune(list(rows), texts, VOCABULARY)
    tokenizer = build_tokenizer(pieces)
    with safe_open(teacher / "model.safetensors", "pt") as file:
        table = file.get_tensor("embeddings.word_embeddings.weight")[[rows[piece] for piece in pieces]]

    ids = [index for text in texts for index in tokenizer.encode(text, add_special_tokens=False).ids]
    counts = torch.bincount(torch.tensor(ids), minlength=len(pieces)).float()
    weights = torch.empty(len(pieces))
    telugu = torch.tensor([bool(TELUGU_PIECE.fullmatch(piece)) for piece in pieces])
    # Each script is centred alone, or a text's language would outweigh its meaning.
    for script in (telugu, ~telugu):
        table[script] -= table[script].mean(0)
        frequency = counts[script] / counts[script].sum()
        weights[script] = (HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + frequency)).clamp(min=LIGHTEST)
    weights[: len(SPECIAL)] = 0
    weights[pieces.index(SPECIAL["unk_token"])] = LIGHTEST
    return SentenceModel(_body(_embeddings(table, weights)), ["mean_tokens"], []), tokenizer


def _embeddings(table: Tensor, weights: Tensor) -> Tensor:
    """Rows with a mean of 0 and a variance of 1, which LayerNorm leaves as they are."""
    size = WIDTH - BALLAST
    components = torch.linalg.eigh(table.T @ table).eigenvectors[:, -(size - 1) :]
    # A random basis also spreads the variance evenly over the dimensions, which suits int8.
    basis = torch.randn(size, size - 1)
    basis = torch.linalg.qr(basis - basis.mean(0)).Q
    meaning = torch.nn.functional.normalize(table @ components @ basis.T, dim=1) * weights[:, None]
    signs = torch.tensor([1.0, -1.0]).repeat(BALLAST // 2)
    ballast = ((1 - weights**2) / BALLAST).sqrt()[:, None] * signs
    return torch.cat([meaning, ballast], dim=1) * WIDTH**0.5


def _body(embeddings: Tensor) -> BertModel:
    sizes = {
        "vocab_size": len(embeddings),
        "hidden_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": WIDTH // 64,
        "intermediate_size": 2 * WIDTH,
        "max_position_embeddings": POSITIONS,
    }
    body = BertModel(BertConfig.from_dict(sizes))
    layer = body.encoder.layer[0]
    with torch.no_grad():
        body.embeddings.word_embeddings.weight.copy_(embeddings)
        body.embeddings.token_type_embeddings.weight.zero_()
        # With nothing added to the residual stream, the layer starts as the identity.
        layer.attention.output.dense.weight.zero_()
        layer.output.dense.weight.zero_()
        layer.output.LayerNorm.weight[-BALLAST:] = 0
    # The training pairs cover few tokens, and moving only those would part them from the rest.
    body.embeddings.word_embeddings.requires_grad_(False)
    return body

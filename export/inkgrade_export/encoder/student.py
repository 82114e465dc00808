"""A one-layer BERT that starts as a weighted average of LaBSE's input embeddings."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize
from transformers import BertConfig, BertModel

from inkgrade_export.encoder.teachers import LABSE
from inkgrade_export.encoder.vocabulary import SPECIAL, TELUGU_PIECE, build_tokenizer, prune, teacher_rows
from inkgrade_export.exporting.sentence_model import SentenceModel, find_folder

VOCABULARY = 27_000
WIDTH = 320
POSITIONS = 128
# LayerNorm gives every token the same length, which would undo its weight. These last dimensions take
# up the length that a light token leaves over, and the final LayerNorm drops them.
BALLAST = 16
MEANING = WIDTH - BALLAST - 1
RIDGE = 5.0
HALF_WEIGHT_FREQUENCY = 2e-3
LIGHTEST = 0.15


def new_student(texts: Sequence[str], targets: Tensor) -> tuple[SentenceModel, Tokenizer]:
    """The embeddings start at the linear map of LaBSE's that comes nearest to the texts' `targets`."""
    teacher = find_folder(LABSE)
    rows = teacher_rows(Tokenizer.from_file(str(teacher / "tokenizer.json")).get_vocab())
    pieces = prune(list(rows), texts, VOCABULARY)
    tokenizer = build_tokenizer(pieces)
    with safe_open(teacher / "model.safetensors", "pt") as file:
        table = file.get_tensor("embeddings.word_embeddings.weight")[[rows[piece] for piece in pieces]]

    encoded = [torch.tensor(tokenizer.encode(text).ids) for text in texts]
    sentences = [ids for ids, text in zip(encoded, texts, strict=True) if " " in text]
    counts = torch.bincount(torch.cat(sentences), minlength=len(pieces)).float()
    counts[: len(SPECIAL)] = 0
    weights = torch.empty(len(pieces))
    telugu = torch.tensor([bool(TELUGU_PIECE.fullmatch(piece)) for piece in pieces])
    # Each script is centred alone, or a text's language would outweigh its meaning.
    for script in (telugu, ~telugu):
        table[script] -= table[script].mean(0)
        frequency = counts[script] / counts[script].sum()
        weights[script] = (HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + frequency)).clamp(min=LIGHTEST)
    weights[: len(SPECIAL)] = 0
    weights[pieces.index(SPECIAL["unk_token"])] = LIGHTEST

    table = normalize(table)
    starts = torch.tensor([0, *map(len, encoded[:-1])]).cumsum(0)
    means = normalize(embedding_bag(torch.cat(encoded), table * weights[:, None], starts))
    ridge = means.T @ means + RIDGE * torch.eye(means.shape[1])
    meaning = table @ torch.linalg.solve(ridge, means.T @ targets)
    return SentenceModel(_body(_embeddings(meaning, weights)), ["mean_tokens"], []), tokenizer


def in_student_space(vectors: Tensor) -> Tensor:
    """Turns vectors of `MEANING` dimensions so that each has a mean of 0, as LayerNorm's outputs do."""
    # A random basis also spreads the variance evenly over the dimensions, which suits int8.
    basis = torch.randn(MEANING + 1, MEANING)
    return vectors @ torch.linalg.qr(basis - basis.mean(0)).Q.T


def _embeddings(meaning: Tensor, weights: Tensor) -> Tensor:
    """Rows with a mean of 0 and a variance of 1, which LayerNorm leaves as they are."""
    meaning = normalize(meaning) * weights[:, None]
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
    body.embeddings.word_embeddings.sparse = True
    return body

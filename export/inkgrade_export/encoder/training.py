"""Builds the student and tunes its layer on sentence pairs that people scored."""

from __future__ import annotations

import json
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from inkgrade.cli.options import progress
from inkgrade.errors import UsageError
from inkgrade_export.encoder.batches import embed
from inkgrade_export.encoder.corpus import RELATEDNESS, Corpus, Pair, read_corpus, read_pairs
from inkgrade_export.encoder.noise import misread
from inkgrade_export.encoder.student import LABSE, POSITIONS, new_student
from inkgrade_export.encoder.vocabulary import SPECIAL
from inkgrade_export.exporting.encoder import CARD
from inkgrade_export.exporting.sentence_model import SentenceModel

STEPS = 200
PAIRS_PER_LANGUAGE = 16
LEARNING_RATE = 2e-4
MISREAD_RATES = (0.0, 0.0, 0.05)
SAVE_EVERY = 50


def train_encoder(data: Path, out: Path, seed: int = 0, steps: int = STEPS) -> Path:
    """Write a Hugging Face folder under `out` and return it. The same call again resumes."""
    corpus = read_corpus(data)
    torch.manual_seed(seed)
    model, tokenizer = new_student(corpus.texts)
    model.eval()  # No dropout, so a step depends on nothing but the seed and its number.
    before = _measure(model, tokenizer, data)
    out.mkdir(parents=True, exist_ok=True)
    _tune(model, tokenizer, corpus, out / "encoder-checkpoint.pt", seed, steps)

    folder = out / "encoder"
    model.body.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    card = {
        "source": f"{LABSE} (Apache-2.0)",
        "method": "LaBSE's input embeddings, pruned, centred, reduced by PCA, weighted by rarity and frozen, "
        "under one BERT layer tuned on SemRel's training pairs. Not distilled from LaBSE's outputs.",
        "data": "SemRel2024 Telugu and English training splits (no licence stated). Token counts also from "
        "Wikipedia, NTREX, UD Telugu-MTG, Pratham Books, Beetle, SciEntsBank and SAF.",
        "limits": "Close to a bag of words: it barely sees word order or negation.",
        "seed": seed,
        "steps": steps,
        "dev_spearman_before_tuning": before,
        "dev_spearman": _measure(model, tokenizer, data),
    }
    (folder / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")
    return folder


def _tune(
    model: SentenceModel, tokenizer: Tokenizer, corpus: Corpus, checkpoint: Path, seed: int, steps: int
) -> None:
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], LEARNING_RATE)
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        done = state["done"]
        if state["seed"] != seed or done > steps or state["tokens"] != tokenizer.get_vocab():
            raise UsageError(f"{checkpoint} is from another seed, other data or a longer run. Remove it.")
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
    for step in progress(range(done + 1, steps + 1), unit="step"):
        rng = random.Random(f"{seed} {step}")
        optimizer.zero_grad()
        for group in corpus.pairs.values():
            pairs = [
                Pair(pair.first, misread(pair.second, rng.choice(MISREAD_RATES), rng), pair.score)
                for pair in rng.choices(group, k=PAIRS_PER_LANGUAGE)
            ]
            # Correlation asks for the right order and leaves unrelated texts near a cosine of 0.
            cosines, scores = _cosines(model, tokenizer, pairs), torch.tensor([p.score for p in pairs])
            (-torch.cosine_similarity(cosines - cosines.mean(), scores - scores.mean(), dim=0)).backward()
        optimizer.step()
        if step % SAVE_EVERY == 0 or step == steps:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            partial = checkpoint.with_suffix(".partial")
            torch.save(state | {"seed": seed, "done": step, "tokens": tokenizer.get_vocab()}, partial)
            partial.replace(checkpoint)


def _cosines(model: SentenceModel, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> Tensor:
    rows = [tokenizer.encode(text).ids[:POSITIONS] for pair in pairs for text in (pair.first, pair.second)]
    vectors = embed(model, rows, tokens=384)
    return (vectors[0::2] * vectors[1::2]).sum(1)


@torch.no_grad()
def _measure(model: SentenceModel, tokenizer: Tokenizer, data: Path) -> dict[str, dict[str, float]]:
    results = {}
    for name in RELATEDNESS:
        pairs = read_pairs(data, name, "dev")
        ranks = _ranks(_cosines(model, tokenizer, pairs).tolist()), _ranks([pair.score for pair in pairs])
        results[name] = {"pairs": len(pairs), "spearman": round(float(np.corrcoef(*ranks)[0, 1]), 3)}
    return results


def _ranks(values: Sequence[float]) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]

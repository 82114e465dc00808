"""Distils the teachers into the student, with recognition errors as noise."""

from __future__ import annotations

import json
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from transformers import PreTrainedTokenizerFast

from inkgrade.cli.options import progress
from inkgrade.errors import UsageError
from inkgrade.marking.text import trigram_overlap
from inkgrade.marking.tokens import batches_by_length
from inkgrade_export.encoder.batches import embed, save, tensors
from inkgrade_export.encoder.corpus import RELATEDNESS, Corpus, Pair, read_corpus, read_pairs, sides
from inkgrade_export.encoder.noise import garble, misread
from inkgrade_export.encoder.ranking import spearman
from inkgrade_export.encoder.student import BALLAST, MEANING, POSITIONS, in_student_space, new_student
from inkgrade_export.encoder.teachers import LABSE, MINILM, targets
from inkgrade_export.encoder.vocabulary import SPECIAL
from inkgrade_export.exporting.encoder import CARD
from inkgrade_export.exporting.sentence_model import SentenceModel
from inkgrade_export.hardware import bf16_where_fast

STEPS = 1000
TOKENS_PER_BATCH, BATCHES_PER_STEP = 640, 3
LAYER_RATE, TABLE_RATE, WARM_UP = 6e-4, 2e-2, 100
MISREAD_RATES = (0.0, 0.0, 0.0, 0.03, 0.06, 0.12)
GARBLED_SHARE, VALIDATING_WEIGHT = 0.08, 0.1
# The validating head multiplies the vector, so that a small part of its length is enough to carry the answer.
VALIDATING_GAIN = 30
PAIRS_PER_LANGUAGE, PAIRS_EVERY, PAIRS_WEIGHT = 16, 6, 0.3
SAVE_EVERY = 250


def train_encoder(data: Path, out: Path, seed: int = 0, steps: int = STEPS) -> Path:
    """Write a Hugging Face folder under `out` and return it. The same call again resumes."""
    corpus = read_corpus(data)
    wanted = targets(corpus.texts, out / "teachers", MEANING)
    torch.manual_seed(seed)
    wanted = in_student_space(wanted)
    model, tokenizer = new_student(corpus.texts, wanted)
    model.eval()  # No dropout, so a step depends on nothing but the seed and its number.
    before = _measure(model, tokenizer, data)
    Distillation(model, tokenizer, corpus, pad(wanted, (0, BALLAST))).run(
        out / "encoder-checkpoint.pt", seed, steps
    )

    folder = out / "encoder"
    model.body.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    card = {
        "source": f"{LABSE} and {MINILM} (both Apache-2.0)",
        "method": "A one-layer BERT on LaBSE's pruned vocabulary, distilled from LaBSE's outputs (joined by "
        "MiniLM's for English) with simulated misreadings, and tuned on SemRel's training pairs.",
        "data": "Telugu Wikipedia, NTREX, UD Telugu-MTG (CC BY-SA), Pratham Books (CC BY), Tesseract's word "
        "list (Apache-2.0), WordNet 3.0 (Princeton University's licence), and the training splits of "
        "SemRel2024 (no licence stated), Beetle, SciEntsBank (CC BY-SA 3.0) and SAF (MIT).",
        "limits": "It measures relatedness, not truth: it barely sees word order or negation.",
        "seed": seed,
        "steps": steps,
        "dev_spearman_before_training": before,
        "dev_spearman": _measure(model, tokenizer, data),
    }
    (folder / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")
    return folder


class Distillation:
    """`wanted` holds the teachers' vector for each text of the corpus."""

    def __init__(self, model: SentenceModel, tokenizer: Tokenizer, corpus: Corpus, wanted: Tensor) -> None:
        self._model, self._tokenizer, self._corpus, self._wanted = model, tokenizer, corpus, wanted
        self._head = nn.Linear(wanted.shape[1], 2)
        nn.init.zeros_(self._head.weight)
        nn.init.zeros_(self._head.bias)
        table = model.body.get_input_embeddings().weight
        rest = [each for each in (*model.parameters(), *self._head.parameters()) if each is not table]
        self._optimizers = (torch.optim.Adam(rest, fused=True), torch.optim.SparseAdam([table]))
        self._rows = _rows(tokenizer, corpus.texts)

    def run(self, checkpoint: Path, seed: int, steps: int) -> None:
        parts: tuple[nn.Module | torch.optim.Optimizer, ...] = (self._model, self._head, *self._optimizers)
        plan = {"seed": seed, "steps": steps, "tokens": self._tokenizer.get_vocab()}
        done = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, weights_only=True)
            if saved.get("plan") != plan:
                raise UsageError(
                    f"{checkpoint} is from another seed, other data or other --steps. Remove it."
                )
            done = saved["done"]
            for part, state in zip(parts, saved["parts"], strict=True):
                part.load_state_dict(state)
        order = random.Random(seed).sample(range(len(self._rows)), len(self._rows))
        alike = batches_by_length([self._rows[index] for index in order], TOKENS_PER_BATCH, TOKENS_PER_BATCH)
        batches = [[order[place] for place in batch] for batch in alike]
        for step in progress(range(done + 1, steps + 1), unit="step"):
            rng = random.Random(f"{seed} {step}")
            for batch in rng.choices(batches, k=BATCHES_PER_STEP):
                (self._copying_loss(batch, rng) / BATCHES_PER_STEP).backward()
            if step % PAIRS_EVERY == 0:
                for pairs in self._corpus.pairs.values():
                    (PAIRS_WEIGHT * self._pairs_loss(rng.choices(pairs, k=PAIRS_PER_LANGUAGE))).backward()
            for optimizer, rate in zip(self._optimizers, (LAYER_RATE, TABLE_RATE), strict=True):
                optimizer.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1 - (step - 1) / steps)
                optimizer.step()
                optimizer.zero_grad()
            if step % SAVE_EVERY == 0 or step == steps:
                save({"plan": plan, "done": step, "parts": [part.state_dict() for part in parts]}, checkpoint)

    def _copying_loss(self, batch: list[int], rng: random.Random) -> Tensor:
        """A misread text must give the clean text's vector, and a garbled one must say that it is garbled."""
        garbled = torch.tensor([rng.random() < GARBLED_SHARE for _ in batch])
        texts = [
            garble(text, rng) if spoilt else misread(text, rng.choice(MISREAD_RATES), rng)
            for text, spoilt in zip((self._corpus.texts[index] for index in batch), garbled, strict=True)
        ]
        # Noise lengthens a few rows, which would pad all the others.
        longest = len(self._rows[batch[-1]]) * 5 // 4 + 2
        with bf16_where_fast(torch.device("cpu")):
            vectors = self._model(**tensors([row[:longest] for row in _rows(self._tokenizer, texts)]))
        ours, theirs = vectors[~garbled], self._wanted[batch][~garbled]
        distance = (1 - (ours * theirs).sum(1)).sum() / len(batch)
        return distance + VALIDATING_WEIGHT * cross_entropy(
            self._head(VALIDATING_GAIN * vectors), garbled.long()
        )

    def _pairs_loss(self, pairs: Sequence[Pair]) -> Tensor:
        """Relatedness adds character overlap to the cosine, so the cosine learns what the overlap misses."""
        overlaps = torch.tensor([trigram_overlap(pair.first, pair.second) for pair in pairs])
        with bf16_where_fast(torch.device("cpu")):
            related = _cosines(self._model, self._tokenizer, pairs) + overlaps
        scores = torch.tensor([pair.score for pair in pairs])
        return -torch.cosine_similarity(related - related.mean(), scores - scores.mean(), dim=0)


def _rows(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    return [tokenizer.encode(text).ids[:POSITIONS] for text in texts]


def _cosines(model: SentenceModel, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> Tensor:
    vectors = embed(model, _rows(tokenizer, sides(pairs)), 512)
    return (vectors[0::2] * vectors[1::2]).sum(1)


@torch.no_grad()
def _measure(model: SentenceModel, tokenizer: Tokenizer, data: Path) -> dict[str, dict[str, float]]:
    results = {}
    for name in RELATEDNESS:
        pairs = read_pairs(data, name, "dev")
        value = spearman(_cosines(model, tokenizer, pairs).tolist(), [pair.score for pair in pairs])
        results[name] = {"pairs": len(pairs), "spearman": round(value, 3)}
    return results

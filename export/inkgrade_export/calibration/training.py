"""Calibrates an encoder: adds the lexicon, trigram weights, the marks' network and the validating head."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from inkgrade.bundle import Bundle
from inkgrade.cli.options import progress
from inkgrade.marking.encoder import Encoder
from inkgrade.marking.language.lexicon import Lexicon
from inkgrade.marking.relatedness import Rarity
from inkgrade.marking.written.calibration import Calibration, as_rows, share_terms
from inkgrade.marking.written.comparison import Comparison
from inkgrade.marking.written.examiner import Examiner
from inkgrade_export.calibration.examples import (
    FOLDS,
    Example,
    public_examples,
    school_examples,
    without_prompt,
)
from inkgrade_export.calibration.fitting import fit_network, fit_share, fit_validating_head, labels
from inkgrade_export.calibration.lexicon import build_lexicon
from inkgrade_export.encoder.corpus import read_corpus, sides
from inkgrade_export.encoder.noise import garble, misread
from inkgrade_export.exporting.updating import update_bundle
from inkgrade_export.exporting.writing import Draft, File

SOUND_TEXTS, GARBLED_TEXTS = 4000, 800
SOUND_RATES = (0.0, 0.0, 0.03, 0.06)
_AT_ONCE = 512


@dataclass(frozen=True)
class Examined:
    example: Example
    comparison: Comparison


def train_scorer(data: Path, out: Path, models: Path | None = None, seed: int = 0) -> Bundle:
    """Writes the bundle `models` to `out`, calibrated."""
    bundle = Bundle.open(models)
    rng = random.Random(seed)
    torch.manual_seed(seed)
    lexicon, corpus = build_lexicon(data), read_corpus(data)
    rarity = Rarity.counted(map(sides, corpus.pairs.values()))
    with Encoder(bundle, "cpu") as encoder:
        head, validation = validating_head(encoder, corpus.texts, rng)
        examined = examine_all(encoder, lexicon, rarity, data, rng)
    calibration = fit(examined, head)
    card = {
        "data": "Mohler et al. 2011 (no licence stated), SciEntsBank and Beetle (CC BY-SA 3.0), SAF (MIT), "
        "and model-written, model-labelled school questions. The lexicon holds a model-written glossary, "
        "Tesseract's Telugu word list (Apache-2.0) and parts of WordNet 3.0 (Copyright 2006 by Princeton "
        "University, under the WordNet licence). Trigrams are counted in SemRel2024's training pairs.",
        "seed": seed,
        "validating_head_on_synthetic_garbling": validation,
        "pearson_on_held_out_questions": correlations(examined, held_out_outputs(examined, head)),
    }
    drafts = {name: Draft.copy_of(model) for name, model in bundle.models.items()}
    files = {
        "lexicon": File(".xz", lexicon.to_bytes()),
        "rarity": File(".xz", rarity.to_bytes()),
        "calibration": File(".npz", calibration.to_bytes()),
    }
    draft = drafts["encoder"]
    drafts["encoder"] = replace(
        draft, files={**draft.files, **files}, card={**draft.card, "calibration": card}
    )
    return update_bundle(out, drafts)


def examine_all(
    encoder: Encoder, lexicon: Lexicon, rarity: Rarity, data: Path, rng: random.Random
) -> list[Examined]:
    """Keys come with and without prompts, and on subjects that the glossary does and does not cover."""
    school, public = school_examples(rng), list(public_examples(data, rng))
    school += map(without_prompt, list(school))
    public += map(without_prompt, public[::3])
    with_glossary = _examine(encoder, lexicon, rarity, school + public)
    return with_glossary + _examine(encoder, build_lexicon(data, glossary=False), rarity, school)


def fit(examined: Sequence[Examined], head: Sequence[np.ndarray]) -> Calibration:
    evidence = [each.comparison.evidence for each in examined]
    truth = np.array([labels(each.example, each.comparison.share) for each in examined])
    names = list(evidence[0])
    rows, sources = as_rows(evidence, names), [each.example.source for each in examined]
    share = fit_share(share_terms(rows, names), np.array([each.example.share for each in examined]), sources)
    return Calibration(np.array(names), *fit_network(rows, truth, sources), *share, *head)


def held_out_outputs(examined: Sequence[Examined], head: Sequence[np.ndarray]) -> np.ndarray:
    """Each answer's outputs from a network that was fitted without its question."""
    folds = np.array([each.example.fold for each in examined])
    evidence = [each.comparison.evidence for each in examined]
    outputs = [
        fit([each for each in examined if each.example.fold != fold], head).predict(evidence)
        for fold in progress(range(FOLDS), unit="fold")
    ]
    return np.array(outputs)[folds, np.arange(len(folds))]


def correlations(examined: Sequence[Examined], outputs: np.ndarray) -> dict[str, float]:
    """Of the suggested and the true share for each set, where the key has a prompt."""
    shares: dict[str, list[tuple[float, float]]] = {}
    for each, output in zip(examined, outputs, strict=True):
        if each.example.question.prompt:
            shares.setdefault(each.example.source, []).append((output[0], each.example.given))
    return {source: round(float(np.corrcoef(np.array(pairs).T)[0, 1]), 3) for source, pairs in shares.items()}


def validating_head(
    encoder: Encoder, texts: Sequence[str], rng: random.Random
) -> tuple[list[np.ndarray], dict[str, float]]:
    """Also returns how it does on a fifth of the texts, which it is not fitted on."""
    chosen = rng.sample(texts, SOUND_TEXTS + GARBLED_TEXTS)
    sound = encoder.encode([misread(text, rng.choice(SOUND_RATES), rng) for text in chosen[:SOUND_TEXTS]])
    garbled = encoder.encode([garble(text, rng) for text in chosen[SOUND_TEXTS:]])
    weights, bias = fit_validating_head(sound[len(sound) // 5 :], garbled[len(garbled) // 5 :])
    passed = [((each[: len(each) // 5] @ weights + bias).argmax(1) == 0).mean() for each in (sound, garbled)]
    return [weights, bias], {
        "sound_passed": round(float(passed[0]), 3),
        "garbled_passed": round(float(passed[1]), 3),
    }


def _examine(
    encoder: Encoder, lexicon: Lexicon, rarity: Rarity, examples: Sequence[Example]
) -> list[Examined]:
    examiner, examined = Examiner(encoder, lexicon, rarity), []
    for start in progress(range(0, len(examples), _AT_ONCE), unit="batch"):
        some = examples[start : start + _AT_ONCE]
        vectors = encoder.encode([each.text for each in some])
        results = examiner.examine([(each.question, each.text) for each in some], vectors)
        examined += [Examined(each, result[0]) for each, result in zip(some, results, strict=True)]
    return examined

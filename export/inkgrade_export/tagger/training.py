"""Trains a tagger. The same recipe and folder again resume it."""

from __future__ import annotations

import functools
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from inkgrade.errors import UsageError
from inkgrade.tagging.accuracy import Accuracy, measure
from inkgrade.tagging.coding import Coder, Vocabulary
from inkgrade.tagging.formats import Tagged, read_corpus
from inkgrade.tagging.spelling import features_of, plain
from inkgrade_export.tagger.batches import Batches
from inkgrade_export.tagger.examples import Example, from_corpus, from_teacher, read_prose
from inkgrade_export.tagger.model import TaggerModel, save_tagger
from inkgrade_export.tagger.network import Sizes, TaggerNetwork
from inkgrade_export.tagger.pieces import narrow, prune
from inkgrade_export.tagger.pretrained import FrozenEncoder
from inkgrade_export.tagger.recipe import Recipe
from inkgrade_export.trainer import Trainer, state_file

CHECKPOINT = "tagger.safetensors"
_PASSES, _LEAST_STEPS = 12, 300
_MOST_TAGS, _MOST_TRAITS = 1000, 10_000
_CORPUS_SHARE = 0.4  # of the words trained on, where a teacher labels the rest
_ENCODER_RATE = 0.1  # of the other layers' rate
_SMOOTHING = 0.03


def train_tagger(recipe: Recipe, out: Path) -> tuple[Path, Accuracy | None]:
    """The checkpoint, and its accuracy on the sentences kept apart, if there are any."""
    training, apart = split_corpus(recipe)
    model = fit_tagger(recipe, training, out)
    accuracy = measure(apart, model.tag([each.words for each in apart]), training) if apart else None
    save_tagger(out / CHECKPOINT, model, recipe.language, _card(recipe, training, accuracy))
    return out / CHECKPOINT, accuracy


def split_corpus(recipe: Recipe) -> tuple[list[Tagged], list[Tagged]]:
    corpus = [sentence for path in recipe.corpus for sentence in read_corpus(path)]
    if recipe.val:
        return corpus, read_corpus(recipe.val)
    # By text, so that a repeated sentence is not on both sides.
    texts = list(dict.fromkeys(each.words for each in corpus))
    apart = set(random.Random(0).sample(texts, int(recipe.hold_out * len(texts))))
    return [each for each in corpus if each.words not in apart], [e for e in corpus if e.words in apart]


def fit_tagger(recipe: Recipe, training: Sequence[Tagged], out: Path) -> TaggerModel:
    tags = sorted({tag for sentence in training for tag in sentence.tags})
    if len(tags) > _MOST_TAGS:
        raise UsageError(
            f"The corpus has {len(tags):,} tags, of {_MOST_TAGS:,} at most. Are its columns swapped?"
        )
    out.mkdir(parents=True, exist_ok=True)
    examples = from_corpus(training, tags)
    if recipe.teacher:
        taught = list(from_teacher(recipe.teacher, read_prose(recipe.text), tags, out))
        repeats = _count_words(taught) / _count_words(examples) * _CORPUS_SHARE / (1 - _CORPUS_SHARE)
        examples = examples * max(1, round(repeats)) + taught
    torch.manual_seed(recipe.seed)
    model = _untrained(recipe, examples, tags)
    steps = recipe.steps or max(_LEAST_STEPS, _PASSES * _count_words(examples) // recipe.batch)
    batches = Batches(model, examples, recipe.batch, steps, recipe.seed, out)

    def loss(network: TaggerNetwork, chances: Tensor, *inputs: Tensor) -> Tensor:
        batch = dict(zip(batches.names, inputs, strict=True))
        targets = (chances * (1 - _SMOOTHING) + _SMOOTHING / len(tags)) * batch["mask"][..., None]
        return -(targets * network(batch)).sum() / recipe.batch

    state = state_file(out, recipe, training)
    method = functools.partial(_optimiser, recipe.optimiser, model.network)
    trainer = Trainer(
        model.network, state, loss, seed=recipe.seed, steps=steps, rate=recipe.rate, method=method
    )
    for _ in trainer.run_on(batches, steps):
        pass
    state.unlink()
    return TaggerModel(model.coder, trainer.network, model.encoder)


def _untrained(recipe: Recipe, examples: Sequence[Example], tags: list[str]) -> TaggerModel:
    inputs = list(recipe.inputs)
    words = Counter(word for example in examples for word in example.words)
    counts: Counter[str] = Counter()
    for word, count in words.items():
        counts.update(dict.fromkeys(features_of(plain(word), inputs), count))
    one_hot = "one-hot" in inputs and "spelling" not in inputs
    features = sorted(name for name, _ in counts.most_common(None if "one-hot" in inputs else _MOST_TRAITS))
    sizes = functools.partial(Sizes, recipe.layer, recipe.units, len(tags), len(features), one_hot=one_hot)
    if "bert" in inputs:
        encoder = FrozenEncoder(recipe.encoder, recipe.depth, recipe.tune)
        coder = Coder(Vocabulary(inputs, tags, features, encoder.tokenizer.to_str(), encoder.max_tokens))
        return TaggerModel(coder, TaggerNetwork(sizes(encoder_width=encoder.width), encoder.top), encoder)
    if "pieces" in inputs:
        tokenizer, table = prune(FrozenEncoder(recipe.encoder), words.elements(), recipe.language)
        coder = Coder(Vocabulary(inputs, tags, features, tokenizer.to_str()))
        network = TaggerNetwork(sizes(pieces=len(table)))
        totals: dict[str, Tensor] = {}
        for example in examples:
            for word, chances in zip(example.words, example.chances, strict=True):
                totals[word] = totals.get(word, 0) + chances / words[word]
        network.pieces.weight.copy_(narrow(table, coder, totals))
        return TaggerModel(coder, network, None)
    return TaggerModel(Coder(Vocabulary(inputs, tags, features)), TaggerNetwork(sizes()), None)


def _optimiser(name: str, network: TaggerNetwork, weights: list[Tensor]) -> torch.optim.Optimizer:
    """Pretrained layers would forget what they know at the rate that new ones need."""
    tuned = list(network.tuned.parameters())
    new = [each for each in weights if all(each is not other for other in tuned)]
    groups: list[dict[str, Any]] = [{"params": new}, {"params": tuned}]
    optimiser = (
        torch.optim.RMSprop(groups, alpha=0.9)
        if name == "rmsprop"
        else torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    )

    def follow(*_: Any) -> None:
        optimiser.param_groups[1]["lr"] = _ENCODER_RATE * optimiser.param_groups[0]["lr"]

    optimiser.register_step_pre_hook(follow)
    return optimiser


def _count_words(sentences: Sequence[Example | Tagged]) -> int:
    return sum(len(each.words) for each in sentences)


def _card(recipe: Recipe, training: Sequence[Tagged], accuracy: Accuracy | None) -> dict[str, Any]:
    """A bundle gets passed on, so it keeps no path from this machine."""
    card: dict[str, Any] = {
        "data": recipe.credit or ", ".join(path.name for path in recipe.corpus),
        "method": f"{' and '.join(recipe.inputs)} into one {recipe.layer} layer of {recipe.units} units",
        "tagged_words": _count_words(training),
        "seed": recipe.seed,
    }
    if {"pieces", "bert"} & set(recipe.inputs):
        card["encoder"] = Path(recipe.encoder).name
    if recipe.teacher:
        card["model_labelled_text"] = [path.name for path in recipe.text]
    if accuracy:
        card["dev_accuracy"] = asdict(accuracy)
    return card

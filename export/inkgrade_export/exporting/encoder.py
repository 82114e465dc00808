"""Exports a BERT-style sentence encoder."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from tokenizers import Tokenizer

from inkgrade.bundle import ShapeRange
from inkgrade.errors import UsageError
from inkgrade.marking.tokens import padded
from inkgrade_export.exporting.compact import store_as_int8
from inkgrade_export.exporting.graph import trace
from inkgrade_export.exporting.parity import Parity, run_module
from inkgrade_export.exporting.sentence_model import (
    MASKED,
    SentenceModel,
    find_folder,
    load_sentence_model,
    read_options,
)
from inkgrade_export.exporting.writing import Draft, File, samples_file

CARD = "card.json"
MAX_BATCH = 64
LONGEST_WINDOW = 512
SAMPLE_TEXTS = (
    "Plants use sunlight to make food from water and carbon dioxide.",
    "మొక్కలు సూర్యరశ్మి సహాయంతో తమ ఆహారాన్ని తయారు చేసుకుంటాయి.",
    "The earth turns on its axis once in 24 hours, and that gives us day and night.",
    "గోదావరి",
    "It does not dissolve",
)
# Distances between unit vectors: 0.1 is a cosine of 0.995.
TRACE_TOLERANCE = 1e-3
INT8_TOLERANCE = 0.1


def export_encoder(source: str | Path) -> Draft:
    folder = find_folder(source)
    model, tokenizer = load_sentence_model(folder)
    _check_vocabulary(model, tokenizer)
    prefix, suffix = _special_ids(tokenizer)
    shortest = len(prefix) + 1 + len(suffix)
    longest = _longest_row(model, read_options(folder).get("max_seq_length"), shortest)
    pad_id = model.body.config.pad_token_id or 0

    texts = [tokenizer.encode(text, add_special_tokens=False).ids for text in SAMPLE_TEXTS]

    def batch(rows: list[list[int]], length: int = longest) -> dict[str, np.ndarray]:
        return padded([[*prefix, *row[: length - shortest + 1], *suffix] for row in rows], pad_id)

    samples = batch(texts)
    cases = [
        samples,
        batch(texts[:1], shortest),
        batch([texts[0] * longest, texts[1]]),
        batch((texts * MAX_BATCH)[:MAX_BATCH], min(shortest + 3, longest)),
    ]
    parity = Parity("encoder", model, cases, _distance)
    axes = {name: {0: "batch", 1: "tokens"} for name in samples} | {"embedding": {0: "batch"}}
    graph = trace("encoder", model, samples, "embedding", axes)
    _soften_masks(graph)
    parity.check(graph, TRACE_TOLERANCE)
    store_as_int8(graph)
    distance = parity.check(graph, INT8_TOLERANCE, "Its weights lose too much when stored as int8.")

    shapes = ShapeRange((1, shortest), (MAX_BATCH // 2, min(32, longest)), (MAX_BATCH, longest))
    return Draft(
        files={
            "graph": File(".onnx", graph.SerializeToString()),
            "samples": samples_file(samples),
            "tokenizer": File(".json", tokenizer.to_str().encode()),
        },
        inputs=dict.fromkeys(samples, shapes),
        settings={
            "dimensions": run_module("encoder", model, cases[1]).shape[1],
            "prefix_ids": prefix,
            "suffix_ids": suffix,
            "pad_id": pad_id,
        },
        card=_card(source, folder) | {"distance_from_pytorch": round(distance, 5)},
    )


def _distance(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(actual - expected, axis=1).max())


def _check_vocabulary(model: SentenceModel, tokenizer: Tokenizer) -> None:
    """A GPU reads past the end of a table without complaint."""
    tokens = max(tokenizer.get_vocab().values(), default=-1) + 1
    rows = model.body.get_input_embeddings().num_embeddings
    if tokens > rows:
        raise UsageError(f"The encoder's tokenizer has {tokens} tokens, but its embedding table {rows} rows")
    # transformers makes up a tokenizer of special tokens alone when the folder has none.
    if tokens <= len(tokenizer.get_added_tokens_decoder()):
        raise UsageError("The encoder has no vocabulary: its folder needs tokenizer.json or vocab.txt")


def _special_ids(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before and after a text, such as [CLS] and [SEP]."""
    encoding = tokenizer.encode(SAMPLE_TEXTS[0])
    text = [place for place, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
    return encoding.ids[: text[0]], encoding.ids[text[-1] + 1 :]


def _longest_row(model: SentenceModel, stated: Any, shortest: int) -> int:
    """The length that the model was made for, which its position table must cover."""
    rows = getattr(model.body.config, "max_position_embeddings", LONGEST_WINDOW)
    table = getattr(getattr(model.body, "embeddings", None), "position_embeddings", None)
    if table is not None and table.padding_idx is not None:
        rows -= table.padding_idx + 1  # RoBERTa and its kin count positions from after the padding's.
    length = rows if stated is None else stated
    if not isinstance(length, int) or not shortest <= length <= rows:
        raise UsageError(
            f"The encoder asks for {length} tokens, but has positions for {rows}. "
            f"Set max_seq_length in sentence_bert_config.json between {shortest} and {rows}."
        )
    return min(length, LONGEST_WINDOW)


def _soften_masks(model: onnx.ModelProto) -> None:
    """transformers masks with the lowest float32, which is infinite in fp16."""
    constants = [a.t for node in model.graph.node for a in node.attribute if a.HasField("t")]
    for tensor in [*constants, *model.graph.initializer]:
        if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) == 1:
            values = numpy_helper.to_array(tensor)
            if values.item() <= np.finfo(np.float32).min:
                tensor.CopyFrom(numpy_helper.from_array(np.full_like(values, MASKED), tensor.name))


def _card(source: str | Path, folder: Path) -> dict[str, Any]:
    if not (folder / CARD).exists():
        # A bundle gets passed on, so it does not keep paths from this machine.
        return {"source": folder.resolve().name if Path(source).is_dir() else str(source)}
    try:
        return dict(json.loads((folder / CARD).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"{folder / CARD} must hold a JSON object: {error}") from error

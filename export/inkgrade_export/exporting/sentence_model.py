"""A BERT-style encoder with its sentence-transformers pooling and dense layers, as one module."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer, normalizers
from torch import Tensor, nn

from inkgrade.errors import UsageError

# Large enough to vanish in a softmax, small enough for fp16.
MASKED = -1e4

# In the order in which sentence-transformers joins them.
POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls_token": lambda states, mask: states[:, 0],
    "max_tokens": lambda states, mask: (states + (1 - mask) * MASKED).amax(1),
    "mean_tokens": lambda states, mask: (states * mask).sum(1) / mask.sum(1),
    "mean_sqrt_len_tokens": lambda states, mask: (states * mask).sum(1) / mask.sum(1).sqrt(),
}
ACTIVATIONS = {"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU}


class SentenceModel(nn.Module):
    """Token ids and their mask, both [batch, tokens], to unit vectors [batch, dimensions]."""

    def __init__(self, body: nn.Module, poolings: Sequence[str], dense: Sequence[nn.Module]) -> None:
        super().__init__()
        self.body: Any = body
        self.poolings = tuple(poolings)
        self.dense = nn.Sequential(*dense)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.body(input_ids=input_ids, attention_mask=attention_mask)[0]
        mask = attention_mask.unsqueeze(-1).to(states.dtype)
        pooled = torch.cat([POOLINGS[name](states, mask) for name in self.poolings], dim=1)
        return nn.functional.normalize(self.dense(pooled).float(), dim=1)


def find_folder(source: str | Path) -> Path:
    """The folder of a model on this machine, downloading it first if `source` names one on the hub."""
    if Path(source).is_dir():
        return Path(source)
    from huggingface_hub import snapshot_download

    try:
        wanted = ["*.json", "*.txt", "*.model", "*.safetensors"]
        return Path(snapshot_download(str(source), allow_patterns=wanted))
    except Exception as error:  # The hub's client raises its transport's errors too.
        raise UsageError(f"{source} is not a folder, and the hub did not give it: {error}") from error


def load_sentence_model(folder: Path, attention: str = "eager") -> tuple[SentenceModel, Tokenizer]:
    """Load a Hugging Face folder. Without sentence-transformers' modules.json, tokens are averaged."""
    from transformers import AutoModel, AutoTokenizer

    try:
        body = AutoModel.from_pretrained(
            folder, attn_implementation=attention, use_safetensors=True, trust_remote_code=False
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
        model = SentenceModel(body, *_head(folder))
        options = read_options(folder)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise UsageError(f"{folder} is not a BERT-style encoder with safetensors weights: {error}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if options.get("do_lower_case"):
        steps = [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
        tokenizer.normalizer = normalizers.Sequence(steps)
    return model.float().eval(), tokenizer


def read_options(folder: Path) -> dict[str, Any]:
    path = folder / "sentence_bert_config.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _head(folder: Path) -> tuple[list[str], list[nn.Module]]:
    listing = folder / "modules.json"
    poolings: list[str] = ["mean_tokens"]
    dense: list[nn.Module] = []
    modules = json.loads(listing.read_bytes()) if listing.exists() else []
    for module in modules:
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            poolings = _poolings(json.loads((folder / module["path"] / "config.json").read_bytes()))
        elif kind == "Dense":
            dense += _dense(folder / module["path"])
        elif kind != "Transformer" and not (kind == "Normalize" and module is modules[-1]):
            raise ValueError(f"its {kind} module is not supported")
    return poolings, dense


def _poolings(config: dict[str, Any]) -> list[str]:
    prefix = "pooling_mode_"
    chosen = {key.removeprefix(prefix) for key, on in config.items() if key.startswith(prefix) and on}
    if not chosen or chosen - POOLINGS.keys():
        raise ValueError(f"its pooling must be one or more of {', '.join(POOLINGS)}")
    return [name for name in POOLINGS if name in chosen]


def _dense(folder: Path) -> list[nn.Module]:
    config = json.loads((folder / "config.json").read_bytes())
    activation = config["activation_function"].rpartition(".")[2]
    if activation not in ACTIVATIONS:
        raise ValueError(f"its {activation} activation is not supported")
    linear = nn.Linear(config["in_features"], config["out_features"], bias=config["bias"])
    weights = load_file(folder / "model.safetensors")
    linear.load_state_dict({name.removeprefix("linear."): value for name, value in weights.items()})
    return [linear, ACTIVATIONS[activation]()]

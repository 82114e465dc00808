"""Eager PyTorch, to time a model against. Each function here runs in a process of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inkgrade.bench.model_trial import time_calls
from inkgrade.bench.settings import Plan
from inkgrade.bench.trial import Trial
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError, UsageError


@dataclass(frozen=True)
class TorchSource:
    """`source` is a recognizer's checkpoint, a sentence encoder's folder, or module:factory."""

    source: str
    weights: Path | None = None

    def load(self) -> Any:
        import torch

        path = Path(self.source)
        if path.is_dir():
            from inkgrade_export.exporting.sentence_model import load_sentence_model

            return load_sentence_model(path)[0].float().eval()
        if path.is_file():
            from inkgrade_export.recognizer.checkpoint import load_recognizer

            return load_recognizer(path)[0].float().eval()
        from inkgrade_export.exporting.recognizer import load_own_network

        torch.manual_seed(0)  # without weights, every process must still make the same network
        return load_own_network(self.source, self.weights).float().eval()


def has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def export_module(source: TorchSource, feeds: Arrays) -> bytes:
    from inkgrade_export.exporting.graph import trace

    def attempt(varying: Mapping[str, range]) -> bytes:
        axes = {name: {axis: f"{name}_{axis}" for axis in each} for name, each in varying.items()}
        return trace("model", module, feeds, "output", axes).SerializeToString()

    module = source.load()
    try:
        return attempt({name: range(array.ndim) for name, array in feeds.items()})
    except UsageError:  # Some operators export only at a known size.
        return attempt(dict.fromkeys(feeds, range(1)))


def time_eager(
    source: TorchSource, device: str, precision: str, feeds: Arrays, batch: int, plan: Plan
) -> Trial:
    import torch

    torch.set_num_threads(plan.threads)
    # As in our engines, fp32 means all of its bits.
    torch.backends.cudnn.allow_tf32 = False
    module = source.load()

    def call() -> Arrays:
        with torch.inference_mode(), torch.autocast(device, torch.float16, enabled=precision == "fp16"):
            outputs = _tensors(module(*(torch.as_tensor(array).to(device) for array in feeds.values())))
            # Copying to the host waits for the device.
            hosted = [(each.float() if each.dtype == torch.float16 else each).cpu() for each in outputs]
        return {str(index): each.numpy() for index, each in enumerate(hosted)}

    try:
        module.to(device)
        place = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
        return time_calls(f"eager PyTorch {torch.__version__} on {place}", call, batch, plan)
    except Exception as error:  # The user's own code.
        raise BackendError(f"{source.source} failed in PyTorch: {error}") from error


def _tensors(output: Any) -> list[Any]:
    """In the order in which the ONNX exporter flattens them."""
    if isinstance(output, Mapping):
        output = list(output.values())
    if isinstance(output, list | tuple):
        return [tensor for each in output for tensor in _tensors(each)]
    return [] if output is None else [output]

"""Which back ends, precisions and batch sizes a run covers."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from inkgrade.engine.device import open_device
from inkgrade.engine.library import load_library, require_flavour
from inkgrade.errors import BackendError, UsageError

PRECISIONS = {"cpu": ("fp32", "int8"), "tensorrt": ("fp32", "fp16", "int8")}

Say = Callable[[str], None]


@dataclass(frozen=True)
class Setting:
    backend: str
    precision: str
    batch: int

    def __str__(self) -> str:
        return f"{self.backend} {self.precision}, batch {self.batch}"


@dataclass(frozen=True)
class Plan:
    """What the user asked for. An empty choice means all that this machine offers."""

    backends: Sequence[str] = ()
    precisions: Sequence[str] = ()
    batches: Sequence[int] = ()
    warmup: int = 3
    repeats: int = 50
    threads: int = 1  # for a single model on the CPU

    def kinds(self, say: Say, why_no_int8: Mapping[str, str]) -> list[tuple[str, str]]:
        """The pairs of back end and precision to try. What was asked for by name is tried, and may fail."""
        kinds = []
        for backend in dict.fromkeys(self.backends or PRECISIONS):
            if backend == "tensorrt" and not self._has_tensorrt(say):
                continue
            for precision in self.precisions or PRECISIONS[backend]:
                if precision not in PRECISIONS[backend]:
                    say(f"Left out: the {backend} back end has no {precision}.")
                elif precision == "int8" and not self.precisions and why_no_int8.get(backend):
                    say(f"Left out: {backend} int8. {why_no_int8[backend]}")
                else:
                    kinds.append((backend, precision))
        if not kinds:
            raise UsageError("No back end on this machine has the precision that was asked for.")
        return list(dict.fromkeys(kinds))

    def _has_tensorrt(self, say: Say) -> bool:
        try:
            require_flavour()
            open_device()
            load_library()
        except BackendError as error:
            if self.backends:
                raise
            say(f"Left out: TensorRT. {error}")
            return False
        return True


def why_not_quantize() -> str:
    return "" if importlib.util.find_spec("onnx") else 'It needs onnx. Run: pip install "inkgrade[bench]"'

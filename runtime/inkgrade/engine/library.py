"""Finds and loads TensorRT, or TensorRT for RTX, which has the same interface."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from collections import deque
from pathlib import Path
from typing import Any

from inkgrade.errors import BackendError

FLAVOURS = {"tensorrt": "TensorRT", "tensorrt_rtx": "TensorRT-RTX"}
OLDEST_TENSORRT = (10, 3)
JETSON_RELEASE = Path("/etc/nv_tegra_release")


class Library:
    """The imported module, as `trt`, and the one logger that TensorRT accepts for a process."""

    def __init__(self, trt: Any, flavour: str) -> None:
        self.trt = trt
        self.is_rtx = flavour == "tensorrt_rtx"
        self.title = f"{FLAVOURS[flavour]} {trt.__version__}"
        self._messages: deque[str] = deque(maxlen=1000)
        messages, loudest_ignored = self._messages, int(trt.ILogger.Severity.INFO)

        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                if int(severity) < loudest_ignored:
                    messages.append(message.strip())

        self.logger = Logger()

    def take_messages(self) -> list[str]:
        """The warnings and errors logged since the last call."""
        messages = list(self._messages)
        self._messages.clear()
        return messages

    def failure(self, action: str) -> BackendError:
        """TensorRT reports failure with False or None, and gives the reason only to its logger."""
        reason = " ".join(self.take_messages()[-3:]) or "it gave no reason"
        return BackendError(f"{self.title} could not {action}: {reason}")

    def require(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise self.failure(action)


def is_jetson() -> bool:
    return JETSON_RELEASE.exists()


def require_onnx() -> None:
    if importlib.util.find_spec("onnx") is None:
        raise BackendError(f"Building an engine needs onnx. {install_advice()}")


def install_advice() -> str:
    if is_jetson():
        return (
            "On a Jetson, use JetPack 6.1 or newer, make the environment with --system-site-packages "
            'and run: pip install "inkgrade[jetson]"'
        )
    return 'For an NVIDIA GPU, run: pip install "inkgrade[tensorrt]"'


def installed_flavour() -> str | None:
    """Imports nothing, so asking is cheap."""
    return next((name for name in FLAVOURS if importlib.util.find_spec(name)), None)


def require_flavour() -> str:
    flavour = installed_flavour()
    if flavour is None:
        raise BackendError(f"TensorRT is not installed. {install_advice()}")
    return flavour


@functools.cache
def load_library() -> Library:
    flavour = require_flavour()
    try:
        trt = importlib.import_module(flavour)
    except (ImportError, OSError) as error:
        raise BackendError(f"{FLAVOURS[flavour]} does not load ({error}). {install_advice()}") from error
    if flavour == "tensorrt" and tuple(map(int, trt.__version__.split(".")[:2])) < OLDEST_TENSORRT:
        oldest = ".".join(map(str, OLDEST_TENSORRT))
        raise BackendError(f"TensorRT {trt.__version__} is older than {oldest}. {install_advice()}")
    return Library(trt, flavour)

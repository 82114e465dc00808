"""The hardware, versions and power mode that a run's figures depend on."""

from __future__ import annotations

import platform
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from inkgrade import _native
from inkgrade.bench.meters import nvml_gpu
from inkgrade.engine.library import JETSON_RELEASE, is_jetson
from inkgrade.reading.workers import usable_cores

_PACKAGES = (
    *("inkgrade", "numpy", "onnxruntime", "opencv-python-headless", "pillow", "torch"),
    *("tensorrt", "tensorrt-rtx", "pycuda", "cuda-bindings"),
)


def describe_machine() -> dict[str, str]:
    """What cannot be found out is left out. Nothing names the machine or its user."""
    memory = _find(r"MemTotal:\s*(\d+)", _read("/proc/meminfo"))
    facts = {
        "cpu": _find(r"model name\s*:(.*)", _read("/proc/cpuinfo")) or platform.machine(),
        "cores": str(usable_cores()),
        "cpu kernel": _native.cosine_kernel(),
        "cpu governor": _read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        "memory": memory and f"{int(memory) / 2**20:.1f} GiB",
        "system": platform.platform(),
        "python": platform.python_version(),
    }
    if is_jetson():
        facts["board"] = _read("/proc/device-tree/model")
        facts["jetson linux"] = _read(JETSON_RELEASE).partition("\n")[0].lstrip("# ")
        facts["power mode"] = _power_mode()
    with nvml_gpu() as gpu:
        facts |= gpu.facts() if gpu else {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            facts[package] = metadata.version(package)
    return {name: value for name, value in facts.items() if value}


def _power_mode() -> str:
    try:
        answer = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = ""
    return _find(r"Power Mode:(.*)", answer) or "unknown: `nvpmodel -q` gave none"


def _read(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def _find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1].strip() if found else ""

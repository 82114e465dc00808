"""Power and device memory: from tegrastats on a Jetson, and from NVML on other NVIDIA GPUs."""

from __future__ import annotations

import importlib
import re
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inkgrade.engine.device import open_device
from inkgrade.errors import BackendError

_INTERVAL_MS = 100
_PATIENCE_S = 3
# Orin Nano, Orin NX and Thor meter their whole input. AGX Orin has three rails; its others lie within them.
_WHOLE_BOARD = ("VDD_IN", "VIN")
_AGX_RAILS = ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0")


class Sample(NamedTuple):
    when: float
    watts: float | None
    used_mib: float | None


@dataclass
class Samples:
    """The first is taken before the work starts."""

    taken: list[Sample] = field(default_factory=list)

    def watts(self, start: float, end: float) -> float | None:
        within = [each.watts for each in self.taken if each.watts and start <= each.when <= end]
        return statistics.fmean(within) if within else None

    def peak_mib(self) -> float | None:
        used = [each.used_mib for each in self.taken if each.used_mib is not None]
        return max(used) - used[0] if len(used) > 1 else None


class NvmlGpu:
    def __init__(self, nvml: Any) -> None:
        self._nvml = nvml
        try:
            # NVML numbers the GPUs in its own way, and ignores CUDA_VISIBLE_DEVICES.
            self._handle = nvml.nvmlDeviceGetHandleByPciBusId(open_device().pci_bus_id)
        except BackendError:
            self._handle = nvml.nvmlDeviceGetHandleByIndex(0)

    def facts(self) -> dict[str, str]:
        nvml, gpu = self._nvml, self._handle
        queries = {
            "gpu": lambda: nvml.nvmlDeviceGetName(gpu),
            "gpu memory": lambda: f"{nvml.nvmlDeviceGetMemoryInfo(gpu).total / 2**30:.1f} GiB",
            "gpu power limit": lambda: f"{nvml.nvmlDeviceGetEnforcedPowerLimit(gpu) / 1000:.0f} W",
            "gpu driver": nvml.nvmlSystemGetDriverVersion,
        }
        return {name: self._ask(query) or "" for name, query in queries.items()}

    def sample(self) -> Sample:
        return Sample(
            time.monotonic(),
            self._ask(lambda: self._nvml.nvmlDeviceGetPowerUsage(self._handle) / 1000),
            self._ask(lambda: self._nvml.nvmlDeviceGetMemoryInfo(self._handle).used / 2**20),
        )

    def _ask(self, query: Callable[[], Any]) -> Any:
        try:
            return query()
        except self._nvml.NVMLError:  # many GPUs answer only some questions
            return None


@contextmanager
def nvml_gpu() -> Iterator[NvmlGpu | None]:
    try:
        nvml = importlib.import_module("pynvml")
    except ImportError:
        yield None
        return
    gpu = None
    with suppress(nvml.NVMLError):
        nvml.nvmlInit()
        gpu = NvmlGpu(nvml)
    try:
        yield gpu
    finally:
        with suppress(nvml.NVMLError):
            nvml.nvmlShutdown()


def parse_tegrastats(line: str) -> Sample:
    """A rail reads `NAME nowmW/meanmW`. The GPU's memory is the board's RAM."""
    rails = {name: int(now) / 1000 for name, now in re.findall(r"(\w+) (\d+)mW", line)}
    watts = next((rails[name] for name in _WHOLE_BOARD if name in rails), None)
    if watts is None and all(name in rails for name in _AGX_RAILS):
        watts = sum(rails[name] for name in _AGX_RAILS)
    ram = re.search(r"\bRAM (\d+)/", line)
    return Sample(time.monotonic(), watts, float(ram[1]) if ram else None)


def metering(uses_gpu: bool) -> AbstractContextManager[Samples]:
    """Samples while the block runs. A card's power says nothing about work on the CPU; a board's does."""
    program = shutil.which("tegrastats")
    return _from_tegrastats(program) if program else _from_nvml(uses_gpu)


@contextmanager
def _from_tegrastats(program: str) -> Iterator[Samples]:
    samples, has_first = Samples(), threading.Event()
    command = [program, "--interval", str(_INTERVAL_MS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:

        def listen() -> None:
            for line in process.stdout or ():
                samples.taken.append(parse_tegrastats(line))
                has_first.set()
            has_first.set()

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            has_first.wait(_PATIENCE_S)
            yield samples
        finally:
            process.kill()
            listener.join(_PATIENCE_S)


@contextmanager
def _from_nvml(uses_gpu: bool) -> Iterator[Samples]:
    samples, done = Samples(), threading.Event()
    with nvml_gpu() as gpu:
        if gpu is None or not uses_gpu:
            yield samples
            return

        def poll() -> None:
            while not done.wait(_INTERVAL_MS / 1000):
                samples.taken.append(gpu.sample())

        samples.taken.append(gpu.sample())
        poller = threading.Thread(target=poll, daemon=True)
        poller.start()
        try:
            yield samples
        finally:
            done.set()
            poller.join()

"""The GPU, through pycuda."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inkgrade.engine.library import install_advice
from inkgrade.errors import BackendError, GpuError

_STUB_LIBRARY = 34  # CUDA_ERROR_STUB_LIBRARY


class Device:
    """The first visible GPU. `cuda` is pycuda's driver module, to be used only inside `active()`."""

    def __init__(self, cuda: Any) -> None:
        cuda.init()
        gpu = cuda.Device(0)
        self.cuda = cuda
        self.name: str = gpu.name()
        self.pci_bus_id: str = gpu.pci_bus_id()
        self.capability = "{}.{}".format(*gpu.compute_capability())
        self.multiprocessors: int = gpu.get_attribute(cuda.device_attribute.MULTIPROCESSOR_COUNT)
        self.shares_host_memory = bool(gpu.get_attribute(cuda.device_attribute.INTEGRATED))
        # TensorRT works in the primary context. pycuda.autoinit would tie another to the importing thread.
        self._context = gpu.retain_primary_context()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make the GPU current on this thread, whichever it is."""
        try:
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()
        except self.cuda.Error as error:
            raise GpuError(f"The GPU ({self.name}) failed: {error}") from error


@functools.cache
def open_device() -> Device:
    try:
        cuda = importlib.import_module("pycuda.driver")
    except ModuleNotFoundError as error:
        raise BackendError(f"pycuda is not installed. {install_advice()}") from error
    except ImportError as error:
        # pycuda is linked with cuRAND, which comes with the toolkit and not with the driver.
        cure = "the CUDA toolkit's cuRAND" if "curand" in str(error) else "NVIDIA's driver"
        raise BackendError(f"pycuda does not load ({error}). Install {cure}.") from error
    if _has_stub_driver():
        raise BackendError(
            "The libcuda.so.1 that was found is the CUDA toolkit's stub, not NVIDIA's driver. "
            "Take the stubs folder out of LD_LIBRARY_PATH."
        )
    try:
        return Device(cuda)
    except cuda.Error as error:
        raise BackendError(
            f"No NVIDIA GPU can be used ({error}). Check the driver and CUDA_VISIBLE_DEVICES."
        ) from error


def _has_stub_driver() -> bool:
    """The stub gives no text for its error, and pycuda would then read a stray pointer."""
    try:
        return bool(ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD).cuInit(0) == _STUB_LIBRARY)
    except (OSError, AttributeError):  # not loaded, or not Linux
        return False

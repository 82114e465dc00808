"""Memory for one input or output of an engine."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from inkgrade.engine.device import Device

ALIGNMENT = 256  # TensorRT's demand on every tensor address


class Buffer:
    """Pinned host memory with its twin on the GPU, reused from call to call. Needs the device active.

    Where the CPU and GPU share memory, as on a Jetson, the GPU uses the pinned memory itself.
    """

    def __init__(self, device: Device, dtype: np.dtype) -> None:
        self.dtype = dtype
        self.address = 0
        self._cuda = device.cuda
        self._mapped = device.shares_host_memory
        self._pinned: Any = None
        self._twin: Any = None
        self._shape: tuple[int, ...] = ()

    @property
    def array(self) -> np.ndarray:
        """A view of the host side, good until the next `resize`."""
        return self._bytes().view(self.dtype).reshape(self._shape)

    def resize(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        if self._pinned is None or self._size() > len(self._pinned):
            # Powers of two keep reallocations few while lines get wider.
            self._allocate(max(ALIGNMENT, 1 << (self._size() - 1).bit_length()))

    def upload(self, stream: Any) -> None:
        if not self._mapped:
            self._cuda.memcpy_htod_async(self.address, self._bytes(), stream)

    def download(self, stream: Any) -> None:
        if not self._mapped:
            self._cuda.memcpy_dtoh_async(self._bytes(), self.address, stream)

    def free(self) -> None:
        """pycuda frees memory when its last reference goes."""
        self._pinned = self._twin = None

    def _size(self) -> int:
        return math.prod(self._shape) * self.dtype.itemsize

    def _bytes(self) -> np.ndarray:
        return self._pinned[: self._size()]

    def _allocate(self, size: int) -> None:
        self.free()
        if self._mapped:
            flags = self._cuda.host_alloc_flags.DEVICEMAP
            block = self._cuda.pagelocked_empty(size + ALIGNMENT, np.uint8, mem_flags=flags)
            start = int(block.base.get_device_pointer())
            skip = -start % ALIGNMENT
            self.address, self._pinned = start + skip, block[skip : skip + size]
        else:
            self._twin = self._cuda.mem_alloc(size)  # the driver aligns these
            self.address, self._pinned = int(self._twin), self._cuda.pagelocked_empty(size, np.uint8)

"""What runs on a worker. Scans and the recognizer come over the connection, so no disk is shared."""

from __future__ import annotations

import io
import json
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker

from inkgrade.bundle import MANIFEST, Bundle
from inkgrade.errors import BackendError, GpuError, ScanError
from inkgrade.pages import fetch_numbered
from inkgrade.reading import PageReading, Reader
from inkgrade.reading.reader import reading_fingerprint


class Recognition(WorkerPlugin):
    """The scheduler gives it to every worker, later ones too, and each loads the recognizer once."""

    idempotent = True

    def __init__(self, bundle: Bundle, backend: str) -> None:
        model = bundle.model("recognizer")
        manifest = json.loads((bundle.folder / MANIFEST).read_bytes())
        manifest["models"] = {model.name: manifest["models"][model.name]}
        self._files = {file["name"]: model.read(role) for role, file in model.files.items()}
        self._files[MANIFEST] = json.dumps(manifest).encode()
        self._fingerprint, self._backend = reading_fingerprint(model), backend
        self._reader: Reader | None = None
        self.name = f"inkgrade-{self._fingerprint[:16]}-{backend}"

    def setup(self, worker: Any) -> None:
        self._loading = threading.Lock()
        self._folder = Path(tempfile.mkdtemp(dir=worker.local_directory))

    def teardown(self, worker: Any) -> None:
        if self._reader is not None:
            self._reader.close()

    def reader(self) -> Reader:
        """Loaded in a task's thread, since building an engine would stall the worker's heartbeat."""
        with self._loading:
            if self._reader is None:
                for name, content in self._files.items():
                    (self._folder / Path(name).name).write_bytes(content)
                self._reader = Reader(self._folder, self._backend)
                get_worker().log_event("inkgrade", {"loaded": self._reader.description})
        if self._reader.fingerprint != self._fingerprint:
            raise BackendError(f"The worker {get_worker().address} has another release of Inkgrade")
        return self._reader


def hold(content: bytes) -> bytes:
    """As a task's result, a scan outlives the worker that held it: the scheduler can make it again."""
    return content


def read(plugin: str, content: bytes, name: str, numbers: Sequence[int]) -> list[PageReading | ScanError]:
    recognition: Any = get_worker().plugins[plugin]
    try:
        return list(recognition.reader().read_decoded(fetch_numbered(io.BytesIO(content), name, numbers)))
    except GpuError as error:
        raise BackendError(f"Restart the worker {get_worker().address}. {error}") from error

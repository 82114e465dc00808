"""Runs the marker in a process of its own, so that reading never holds up a teacher's screen."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inkgrade.errors import GpuError, InkgradeError
from inkgrade.station.store.database import Store

# The names of two settings: the back end that the marker runs on, and what has stopped it, if anything.
BACKEND, TROUBLE = "marker.backend", "marker.trouble"
_IDLE_SECONDS, _RETRY_SECONDS = 0.2, 3.0
_log = logging.getLogger(__name__)


@contextmanager
def marking(store: Store, models: str | Path | None = None, backend: str = "auto") -> Iterator[None]:
    """While inside, whatever becomes pending in the store is done. A marker that dies is started again."""
    command = [sys.executable, "-m", __name__, str(store.folder.resolve()), str(models or ""), backend]
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
                while process.poll() is None and not stopping.wait(_IDLE_SECONDS):
                    pass
                process.kill()
            if not stopping.is_set():
                _report(store, f"The marker stopped with status {process.returncode}, and is starting again")
                stopping.wait(_RETRY_SECONDS)

    supervisor = threading.Thread(target=supervise, name="marker", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _report(store: Store, trouble: str) -> None:
    with suppress(InkgradeError):
        if store.setting(TROUBLE) != trouble:
            if trouble:
                _log.error(trouble)
            store.set_setting(TROUBLE, trouble)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _work(folder: str, models: str, backend: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)
    from inkgrade.station.store.marker import Marker

    store, marker = Store(folder), None
    while True:
        try:
            marker = marker or Marker(store, models or None, backend)
            if store.setting(BACKEND) != marker.reader.description:
                store.set_setting(BACKEND, marker.reader.description)
            pause = 0 if marker.step() else _IDLE_SECONDS
            _report(store, "")
        except GpuError as error:
            _report(store, str(error))
            time.sleep(_RETRY_SECONDS)
            os._exit(1)  # Only a new process can use the GPU again, and the supervisor starts one.
        except InkgradeError as error:
            pause = _RETRY_SECONDS
            _report(store, str(error))
        time.sleep(pause)


if __name__ == "__main__":
    _work(*sys.argv[1:])

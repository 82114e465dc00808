"""Sends pages to a Dask cluster and takes their readings back in order."""

from __future__ import annotations

import ipaddress
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from inkgrade.bundle import Bundle
from inkgrade.errors import BackendError, ScanError, UsageError
from inkgrade.reading import PageReading
from inkgrade.station.store import Store, scans
from inkgrade.station.store.readings import Job

_PAGES_A_TASK = 8
_TASKS_A_THREAD = 3
_MOST_BYTES_IN_FLIGHT = 1 << 30
_CONNECT_SECONDS, _CHECK_SECONDS, _WORKERLESS_SECONDS = 15, 2, 300
_RESUMES = "What was read is stored, and the same command resumes."


class Tls(NamedTuple):
    """What is not given here comes from Dask's own configuration."""

    ca_file: Path | None = None
    cert: Path | None = None
    key: Path | None = None


def is_private(address: str) -> bool:
    """Whether what is sent there is encrypted or stays on this machine. No name is looked up."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme not in ("tcp", "tls") or not parts.port or not parts.hostname or "@" in parts.netloc:
            raise ValueError
        if parts.path or parts.query or parts.fragment:
            raise ValueError
    except ValueError:
        raise UsageError(f"'{address}' is not a Dask address, like tls://HOST:8786") from None
    try:
        return (
            parts.scheme == "tls"
            or parts.hostname == "localhost"
            or ipaddress.ip_address(parts.hostname).is_loopback
        )
    except ValueError:
        return False


class ClusterReader:
    """Checks its arguments at once, and connects when there is something to read."""

    def __init__(
        self, address: str, models: str | Path | None = None, backend: str = "auto", tls: Tls | None = None
    ) -> None:
        if not is_private(address):
            raise UsageError(
                f"{address} is not on this machine, so it needs TLS: give tls://HOST:PORT "
                "with --tls-ca-file, --tls-cert and --tls-key"
            )
        try:
            from inkgrade.station.cluster import worker
        except ModuleNotFoundError as error:
            raise UsageError(
                f"--cluster needs its extra ({error}); in Inkgrade's folder, run: pip install '.[cluster]'"
            ) from error
        self._address, self._security = address, _security(address, tls or Tls())
        self._plugin = worker.Recognition(Bundle.open(models), backend)
        self._client: Any = None
        self._threads, self._checked = 1, 0.0

    @property
    def description(self) -> str:
        with self._explained():
            return f"the Dask cluster at {self._address}, which has {self._count_threads()} worker threads"

    def read(self, store: Store, jobs: Iterable[Job]) -> Iterator[PageReading | ScanError]:
        from inkgrade.station.cluster import worker

        flying: deque[tuple[Any, float]] = deque()
        with self._explained():
            for job in jobs:
                self._count_threads()
                with scans.open_file(store, job.scan) as file, warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    content = file.read()
                    held = self._client.submit(worker.hold, content, key=f"scan-{job.scan}")
                for start in range(0, len(job.numbers), _PAGES_A_TASK):
                    numbers = job.numbers[start : start + _PAGES_A_TASK]
                    task = self._client.submit(
                        worker.read, self._plugin.name, held, job.name, numbers, pure=False
                    )
                    flying.append((task, len(content) * len(numbers) / len(job.numbers)))
                    while len(flying) > _TASKS_A_THREAD * self._threads or (
                        sum(size for _, size in flying) > _MOST_BYTES_IN_FLIGHT
                    ):
                        yield from self._result(flying.popleft()[0])
            while flying:
                yield from self._result(flying.popleft()[0])

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = None

    def _count_threads(self) -> int:
        """Connects if need be, and looks at the workers now and then: they come and go."""
        from distributed import Client

        if self._client is None:
            self._client = Client(
                self._address,
                timeout=_CONNECT_SECONDS,
                security=self._security,
                set_as_default=False,
                direct_to_workers=False,
            )
            self._client.register_plugin(self._plugin)
        if time.monotonic() - self._checked > _CHECK_SECONDS:
            workers = self._client.nthreads()
            if exposed := [address for address in workers if not is_private(address)]:
                raise UsageError(
                    f"The worker {exposed[0]} is not on loopback, so the cluster needs TLS; "
                    "or start the workers with --host 127.0.0.1"
                )
            self._threads, self._checked = sum(workers.values()), time.monotonic()
        return self._threads

    def _result(self, task: Any) -> list[PageReading | ScanError]:
        from distributed import TimeoutError as StillRunningError

        staffed = time.monotonic()
        while True:
            try:
                return task.result(timeout=_CHECK_SECONDS)
            except StillRunningError:
                if self._count_threads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _WORKERLESS_SECONDS:
                    raise BackendError(f"The cluster at {self._address} has no workers. {_RESUMES}") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm.core import FatalCommClosedError

        try:
            yield
        except KilledWorker as error:
            raise BackendError(f"Workers keep dying on the same pages; see their logs. {_RESUMES}") from error
        except ImportError as error:
            raise BackendError(f"The scheduler and every worker need Inkgrade installed: {error}") from error
        except (OSError, CancelledError, FatalCommClosedError) as error:
            raise BackendError(f"Cannot use the cluster at {self._address}: {error}. {_RESUMES}") from error
        except Exception as error:
            # A client that has lost its scheduler closes itself, and then fails differently in each call.
            if self._client is None or self._client.status == "running":
                raise
            raise BackendError(f"The scheduler at {self._address} was lost. {_RESUMES}") from error


def _security(address: str, tls: Tls) -> Any:
    from distributed import Security

    if not address.lower().startswith("tls://"):
        if any(tls):
            raise UsageError(
                f"Certificates were given, so the address must start with tls://, but is {address}"
            )
        return Security(require_encryption=False)
    names = ("tls_ca_file", "tls_client_cert", "tls_client_key")
    security: Any = Security(
        require_encryption=True, **{n: str(f) for n, f in zip(names, tls, strict=True) if f}
    )
    if not security.tls_ca_file or not security.tls_client_cert:
        raise UsageError("A tls:// address needs --tls-ca-file, --tls-cert and --tls-key")
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise UsageError(f"cannot use those certificates: {error}") from error
    return security

"""Health and Prometheus metrics. They need no log-in, so they hold counts and never a name or a mark."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inkgrade.station.store import Store, background
from inkgrade.station.web.context import TheStore

router = APIRouter(tags=["monitoring"])
_COUNTS = {
    "exams": ("Exams stored", "exams"),
    "scripts": ("Scripts stored", "scripts WHERE NOT retired"),
    "scripts_pending": ("Scripts waiting to be marked", "scripts WHERE edition != marked AND NOT retired"),
    "pages_read": ("Pages with a stored reading", "readings"),
    "pages_waiting": ("Pages that a person must place", "pages WHERE script IS NULL AND NOT discarded"),
}


class Health(BaseModel):
    status: Literal["ok", "starting", "failing"]
    backend: str


@router.get("/health", responses={503: {"model": Health}})
def health(store: TheStore, response: Response) -> Health:
    """Names the back end that reads the scans. The cause of a failure is on each exam's overview."""
    backend, trouble = store.setting(background.BACKEND), store.setting(background.TROUBLE)
    response.status_code = 503 if trouble else 200
    return Health(status="failing" if trouble else "ok" if backend else "starting", backend=backend)


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


class Timing:
    """Times each request, by its route and not its address, which would give a series for every script."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "inkgrade_request_seconds", "Time to answer a request", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, timed)


def new_registry(store: Store) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_StoreCollector(store))
    ProcessCollector(registry=registry)
    return registry


class _StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        store = self._store
        for name, (meaning, rows) in _COUNTS.items():
            yield GaugeMetricFamily(f"inkgrade_{name}", meaning, store.value(f"SELECT count(*) FROM {rows}"))
        answers = GaugeMetricFamily("inkgrade_answers", "Answers by status", labels=["status"])
        for status, count in store.all("SELECT status, count(*) FROM marks GROUP BY status"):
            answers.add_metric([status], count)
        yield answers
        failing = bool(store.setting(background.TROUBLE))
        yield GaugeMetricFamily("inkgrade_marker_failing", "1 while marking is stopped", failing)
        yield GaugeMetricFamily("inkgrade_disk_free_bytes", "Room left", shutil.disk_usage(store.folder).free)

"""Start the scanner station: a web app for scanning, reviewing and handing back results."""

from __future__ import annotations

import argparse
import os
import shutil
import socket
import ssl
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.iris import default_gallery
from inkgrade.cli.options import add_model_options, say
from inkgrade.errors import UsageError

if TYPE_CHECKING:
    from inkgrade.station.store import Store

NEEDS_EXTRA = "the station needs its extra ({error}); in Inkgrade's folder, run: pip install '.[station]'"


def add_station_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("~/Inkgrade"),
        metavar="DIR",
        help="the station's folder, which `grade` may share (default: %(default)s)",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_station_folder(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8470, help="default: %(default)s; 0 takes a free one")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name that browsers use"
    )
    parser.add_argument("--tls-cert", type=Path, metavar="FILE", help="serve HTTPS with this certificate")
    parser.add_argument("--tls-key", type=Path, metavar="FILE", help="and its private key")
    parser.add_argument("--max-upload", type=int, default=500, metavar="MB", help="default: %(default)s")
    parser.add_argument("--open", action="store_true", help="show the station in a browser")
    parser.add_argument(
        "--iris",
        type=Path,
        nargs="?",
        const=default_gallery(),
        metavar="DIR",
        help="offer check-in by iris at the kiosk, to those enrolled with `inkgrade iris enrol`",
    )
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.bundle import Bundle
    from inkgrade.station.store import Store

    if args.max_upload < 1 or not 0 <= args.port < 65536:
        raise UsageError("--max-upload must be at least 1, and --port from 0 to 65535")
    Bundle.open(args.models)
    if args.iris:
        from inkgrade.iris.gallery import Gallery

        if not Gallery(args.iris).is_trained():
            say(f"Check-in by iris is not ready in {args.iris}. Run `inkgrade iris enrol`, or `iris train`.")
    previous = os.umask(0o077)
    try:
        with Store(args.out.expanduser()) as store:
            _serve_once(store, args)
    finally:
        os.umask(previous)
    return 0


def _serve_once(store: Store, args: argparse.Namespace) -> None:
    from filelock import Timeout

    from inkgrade.station.store.background import BACKEND

    try:
        held = store.lock("serve").acquire(timeout=0)
    except Timeout:
        running = store.setting("station.url")
        if not args.open:
            raise UsageError(f"a station is already running on {store.folder}, at {running}") from None
        webbrowser.open(running)
        return
    with held:
        # What a station that was killed left behind: pages on their way in, and its last back end.
        for spool in (*store.folder.glob(".upload-*"), *store.folder.glob(".scanning-*")):
            shutil.rmtree(spool, ignore_errors=True)
        store.set_setting(BACKEND, "")
        _serve(store, args)


def _serve(store: Store, args: argparse.Namespace) -> None:
    try:
        import uvicorn

        from inkgrade.station.intake.watching import watching
        from inkgrade.station.store.background import marking
        from inkgrade.station.web.app import create_app
        from inkgrade.station.web.guards import LOOPBACK, MEGABYTE

        https = bool(args.tls_cert or args.tls_key)
        hosts = [args.host, *args.allow_host]
        limit = args.max_upload * MEGABYTE
        app = create_app(store, hosts=hosts, upload_limit=limit, https=https, iris=args.iris)
    except ModuleNotFoundError as error:
        raise UsageError(NEEDS_EXTRA.format(error=error)) from error
    if args.host not in LOOPBACK:
        if not app.state.logins.accounts.exists("teacher"):
            raise UsageError(f"set a password before opening the station: inkgrade password --out {args.out}")
        if not https:
            say("Without --tls-cert, others on this network can read passwords and marks as they pass.")
    config = uvicorn.Config(
        app,
        log_level="warning",
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
        ssl_certfile=args.tls_cert or args.tls_key,
        ssl_keyfile=args.tls_key,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise UsageError(f"cannot use that certificate and key: {error}") from error
    with (
        _listen(args.host, args.port) as listener,
        marking(store, args.models, args.backend),
        watching(store),
    ):
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(args.host, args.host)
        host = f"[{host}]" if ":" in host else host
        url = f"{'https' if https else 'http'}://{host}:{listener.getsockname()[1]}/"
        store.set_setting("station.url", url)
        say(f"The station is at {url} and keeps its files in {store.folder}. Ctrl+C stops it.")
        if args.open:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error.strerror}; try --port") from error
    # Connections inherit it. Without it each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

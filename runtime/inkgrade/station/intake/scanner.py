"""Drives a SANE scanner through `scanimage`, so that a faulty driver cannot stop the station."""

from __future__ import annotations

import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from inkgrade.errors import UsageError
from inkgrade.pages import natural_key
from inkgrade.pages.limits import MAX_PAGES
from inkgrade.station.intake.batches import FRONT, Incoming, Receipt, take_in, take_in_backs, waiting_fronts
from inkgrade.station.intake.frames import to_png
from inkgrade.station.intake.splitting import Split
from inkgrade.station.store import Store, exams

# `fronts` and then `backs` are duplex by hand, for a feeder that sees one side.
FEEDS = ("feeder", "duplex", "fronts", "backs", "flatbed")
STOPPED = "the scanner stopped partway through the stack"
_DPI, _LONGEST_MM = 300, 356
_ASKING_SECONDS, _PAGE_SECONDS, _CLOSING_SECONDS = 60, 120, 5
_GLASS, _FEEDER, _DUPLEX = "flatbed|table|normal", "adf|feeder", "duplex|both"
_OPTION = re.compile(r"^ {4}(--?[\w-]+) ?(.*?)((?: \[[^\[]*\])*)$", re.MULTILINE)
_LOCKED = re.compile(r"\[(inactive|hardware|read-only)\]")
_OUT_OF_PAPER = 7  # SANE_STATUS_NO_DOCS
_FAULT = r"scanimage: sane_\w+: (.+)"
_ENDED = "Batch terminated"
_ENDED_WELL = rf"(out of documents|scanner status = 5\))\n{_ENDED}"  # 5 is SANE_STATUS_EOF
_busy = threading.Lock()

_Options = Mapping[str, str]


@dataclass(frozen=True)
class Scanner:
    device: str
    label: str


def find_scanners() -> list[Scanner]:
    listing = _ask("--formatted-device-list=%d\t%v %m%n")
    return [Scanner(*line.split("\t", 1)) for line in listing.splitlines() if "\t" in line]


def scan(
    store: Store, exam: int, device: str, feed: str, split: Split, *, who: str = ""
) -> tuple[Receipt, str]:
    """Also returns what stopped the scanner early, if anything. The pages up to then are kept."""
    exams.require_open(store, exam)
    if feed in ("fronts", "backs") and bool(waiting_fronts(store, exam)) == (feed == "fronts"):
        raise UsageError("Scan a stack's fronts, and then its backs, before the next stack")
    if split.by in ("file", "folder"):  # The stack is one script.
        split = replace(split, by="folder")
    with _scanned(device, feed, store.folder) as (paths, trouble):
        # A back belongs in its front's folder.
        stack = waiting_fronts(store, exam)[0].source.split("/")[0] if feed == "backs" else ""
        stack = stack or f"scan-{time.strftime('%m%d-%H%M%S')}"
        files = [Incoming(path, f"{stack}/{stack}-{feed}-{at}.png") for at, path in enumerate(paths, 1)]
        if feed == "backs" and not trouble:
            return take_in_backs(store, exam, files, split, who=who), ""
        hold = STOPPED if trouble and split.by != "qr" else FRONT if feed == "fronts" else ""
        return take_in(store, exam, files, split, hold=hold, who=who), trouble


def feed_arguments(listing: Callable[..., str], feed: str) -> list[str]:
    """Drivers name the feeder, and ask for duplex, each in their own way.

    `listing` gives the options as they stand after some arguments, since one choice enables another.
    """
    if feed not in FEEDS:
        raise UsageError(f"The feed must be one of {', '.join(FEEDS)}")
    options = parse_options(first := listing())
    if feed == "flatbed":
        return _choose(options, "--source", _GLASS)
    feeder = _choose(options, "--source", f"^(?!.*({_DUPLEX}|back)).*({_FEEDER})")
    if not feeder and _choose(parse_options(first, settable=False), "--source", _GLASS):
        raise UsageError("This scanner has no feeder; choose the glass")
    if feed != "duplex":
        return feeder
    if source := _choose(options, "--source", _DUPLEX):
        return source
    options = parse_options(listing(*feeder))
    for name in ("--adf-mode", "--scan-mode", "--ScanMode"):
        if mode := _choose(options, name, _DUPLEX):
            return feeder + mode
    if "--duplex" in options:
        return [*feeder, "--duplex=yes"]
    raise UsageError("This scanner sees one side at a time; scan the fronts, and then the backs")


def parse_options(listing: str, settable: bool = True) -> dict[str, str]:
    """Each option's choices or range, from `scanimage --all-options`. It stops if given a locked one."""
    found = _OPTION.findall(listing)
    return {name: choices for name, choices, notes in found if not (settable and _LOCKED.search(notes))}


@contextmanager
def _scanned(device: str, feed: str, spool: Path) -> Iterator[tuple[list[Path], str]]:
    if not _busy.acquire(blocking=False):
        raise UsageError("The scanner is busy with another stack")
    try:
        # A device's name can point SANE at any host, so only one that it found itself is opened.
        if device not in {each.device for each in find_scanners()}:
            raise UsageError("That scanner is no longer there; check its cable and its power")
        chosen = [f"--device-name={device}"]
        chosen += feed_arguments(lambda *more: _ask(*chosen, *more, "--all-options"), feed)
        chosen += _image_arguments(parse_options(_ask(*chosen, "--all-options")))
        with tempfile.TemporaryDirectory(prefix=".scanning-", dir=spool) as folder:
            count = 1 if feed == "flatbed" else MAX_PAGES
            trouble = _run_batch(
                [*chosen, "--format=pnm", "--batch=%d.pnm", f"--batch-count={count}"], folder
            )
            paths = sorted(Path(folder).glob("*.png"), key=lambda path: natural_key(path.name))
            if not paths:
                raise UsageError(f"Nothing was scanned: {trouble or 'the feeder is empty'}")
            yield paths, trouble
    finally:
        _busy.release()


def _run_batch(arguments: list[str], folder: str) -> str:
    """Some drivers hang as they close, above all after a jam, so what scanimage said tells how it ended."""
    log = Path(folder) / "said.txt"
    with (
        log.open("wb") as sink,
        subprocess.Popen(["scanimage", *arguments], cwd=folder, stderr=sink) as process,
    ):
        said, heard_at, running = "", time.monotonic(), True
        while running and time.monotonic() - heard_at < (
            _CLOSING_SECONDS if _ENDED in said else _PAGE_SECONDS
        ):
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
            running = process.poll() is None
            # A page has another suffix until it is complete.
            for frame in list(Path(folder).glob("*.pnm")):
                frame.with_suffix(".png").write_bytes(to_png(frame.read_bytes()))
                frame.unlink()
            if said != (said := log.read_text(errors="replace")):
                heard_at = time.monotonic()
        process.kill()
    if process.returncode in (0, _OUT_OF_PAPER) or re.search(_ENDED_WELL, said):
        return ""
    return "the scanner stopped answering" if running and not re.search(_FAULT, said) else _complaint(said)


def _image_arguments(options: _Options) -> list[str]:
    """Grey, near 300 dpi, and the whole page: some drivers default to a small corner of it."""
    arguments = _choose(options, "--mode", "^(true )?gr[ae]y(?!.*diffusion)")
    if offered := _numbers(options.get("--resolution", "")):
        ranged = ".." in options["--resolution"]
        best = (
            min(max(offered[0], _DPI), offered[1])
            if ranged
            else min(offered, key=lambda dpi: abs(dpi - _DPI))
        )
        arguments.append(f"--resolution={best:g}")
    for name in ("--page-width", "--page-height", "-x", "-y"):
        if "mm" in options.get(name, "") and len(span := _numbers(options[name])) > 1:
            # These two widen what the last two allow, and scanimage then rounds down to that.
            most = _LONGEST_MM if "--page-height" in options and len(name) == 2 else span[1]
            arguments += [name, f"{min(most, _LONGEST_MM):g}"]
    return arguments


def _choose(options: _Options, name: str, pattern: str) -> list[str]:
    choices = options.get(name, "").split("|")
    return [f"{name}={choice}" for choice in choices if re.search(pattern, choice, re.IGNORECASE)][:1]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]


def _ask(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["scanimage", *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_ASKING_SECONDS,
        )
    except FileNotFoundError as error:
        raise UsageError("Scanning needs SANE: sudo apt install sane-utils") from error
    except subprocess.TimeoutExpired as error:
        raise UsageError("The scanner does not answer; switch it off and on") from error
    if done.returncode:
        raise UsageError(f"The scanner cannot be used: {_complaint(done.stderr)}")
    return done.stdout


def _complaint(said: str) -> str:
    """The driver's own word, if it gave one, rather than what scanimage said while winding up."""
    complaints = re.findall(_FAULT, said) or re.findall(r"scanimage: (.+)", said)
    return complaints[-1] if complaints else "its driver failed"

"""Build a folder that installs Inkgrade on a machine of this kind with no network."""

from __future__ import annotations

import argparse
import hashlib
import json
import platform
import shlex
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from inkgrade.cli.options import say
from inkgrade.errors import UsageError

# pip runs from its own wheel, since Ubuntu's Python has none until python3-venv is installed.
_INSTALLER = """\
#!/bin/sh
# Installs Inkgrade into a new folder, with no network: sh install.sh FOLDER
set -eu
fail() {{ echo "$1" >&2; exit 2; }}
[ $# = 1 ] || fail "usage: sh install.sh FOLDER"
[ ! -e "$1" ] || fail "$1 exists. Give a new folder, so that you can go back to the old one."
kit=$(dirname "$0")
python=${{PYTHON:-python{python}}}
found=$("$python" -c 'import platform as p; print(*p.python_version_tuple()[:2], p.machine(), sep=".")') || :
[ "$found" = {python}.{machine} ] || fail "This kit needs Python {python} on {machine}. PYTHON= names one."
(cd "$kit" && sha256sum --check --quiet SHA256SUMS) || fail "The kit is damaged. Copy it again."
"$python" -m venv --without-pip {venv_options} "$1"
"$1/bin/python" "$kit"/wheels/{pip}/pip --isolated install --quiet --no-index --no-deps --ignore-installed \\
    --no-warn-script-location "$kit"/wheels/*.whl
"$1/bin/inkgrade" doctor
"""


def configure(parser: argparse.ArgumentParser) -> None:
    from inkgrade.engine.library import is_jetson

    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder for the kit")
    parser.add_argument(
        "--extras",
        default="station,jetson" if is_jetson() else "station",
        metavar="A,B",
        help="default here: %(default)s; jetson, tensorrt and tensorrt-rtx compile pycuda",
    )
    parser.add_argument(
        "--source", help="a checkout, wheel, sdist or git+ URL; default: what this was installed from"
    )


def run(args: argparse.Namespace) -> int:
    if args.folder.exists():
        raise UsageError(f"{args.folder} exists; give a new folder")
    extras = args.extras.replace(",", " ").split()
    requirement = f"inkgrade[{','.join(extras)}] @ {_as_url(args.source) if args.source else _own_source()}"
    args.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.folder.parent, prefix=".kit-") as scratch:
        draft = Path(scratch, "kit")
        _gather(requirement, draft / "wheels")
        _write_installer(draft, system_packages="jetson" in extras)
        draft.rename(args.folder)
    say(f"Wrote {args.folder}. Copy it to the other machine, and there run: sh install.sh FOLDER")
    return 0


def _as_url(source: str) -> str:
    if "://" in source:
        return source
    if not Path(source).exists():
        raise UsageError(f"{source}: no such checkout, wheel or sdist")
    return Path(source).resolve().as_uri()


def _own_source() -> str:
    try:
        origin = json.loads(metadata.distribution("inkgrade").read_text("direct_url.json") or "null")
    except metadata.PackageNotFoundError:
        origin = None
    if origin is None:
        raise UsageError("Where this copy came from is not recorded; give --source")
    if repository := origin.get("vcs_info"):
        return f"{repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    return str(origin["url"])


def _gather(requirement: str, wheels: Path) -> None:
    command = [sys.executable, "-m", "pip", "wheel", "--prefer-binary", "-w", str(wheels), requirement, "pip"]
    # pip's progress belongs on standard error.
    if subprocess.run(command, stdout=2, check=False).returncode:
        raise UsageError(
            "pip could not gather the wheels; see its message above. It needs the network, a C++17 compiler "
            "and, for pycuda, the CUDA toolkit with nvcc on PATH"
        )


def _write_installer(kit: Path, system_packages: bool) -> None:
    """JetPack's TensorRT is among the system's packages."""
    wheels = sorted((kit / "wheels").iterdir())
    sums = (f"{hashlib.sha256(wheel.read_bytes()).hexdigest()}  wheels/{wheel.name}\n" for wheel in wheels)
    (kit / "SHA256SUMS").write_text("".join(sums))
    installer = _INSTALLER.format(
        python=".".join(platform.python_version_tuple()[:2]),
        machine=platform.machine(),
        venv_options="--system-site-packages" if system_packages else "",
        pip=shlex.quote(next(wheel.name for wheel in wheels if wheel.name.startswith("pip-"))),
    )
    (kit / "install.sh").write_text(installer)

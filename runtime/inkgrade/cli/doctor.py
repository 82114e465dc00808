"""Show what is installed, what will run, and how to fix what is missing."""

from __future__ import annotations

import argparse
import functools
import importlib
import platform
from collections.abc import Callable
from importlib import metadata

from inkgrade.bundle import Bundle, Model
from inkgrade.cli.options import add_bundle_option
from inkgrade.errors import InkgradeError

# The name to import, and the name to install.
LIBRARIES = {
    "filelock": "filelock",
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "cv2": "opencv-python-headless",
    "openpyxl": "openpyxl",
    "PIL": "pillow",
    "pi_heif": "pi-heif",
    "pypdf": "pypdf",
    "pypdfium2": "pypdfium2",
    "rapidfuzz": "rapidfuzz",
    "Stemmer": "pystemmer",
    "tokenizers": "tokenizers",
    "tqdm": "tqdm",
    "zxingcpp": "zxing-cpp",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_bundle_option(parser)


def run(args: argparse.Namespace) -> int:
    """Exit 1 if marking cannot work. A missing GPU is no fault."""
    print(f"Inkgrade {_version('inkgrade')}, Python {platform.python_version()}, {platform.platform()}")
    needs = [_report(package, functools.partial(_library, name)) for name, package in LIBRARIES.items()]
    needs.append(_report("C++ extension", _extension))
    if not all(needs[: len(LIBRARIES)]):
        print("Install what failed, then run this again to check the models.")
        return 1
    has_gpu = all([_report("TensorRT", _tensorrt, "absent"), _report("GPU", _gpu, "absent")])
    if has_gpu:
        _report("CUDA graphs", _cuda_graphs, "absent")
    needs.append(_report("bundle", lambda: str(Bundle.open(args.models).folder)))
    if needs[-1]:
        for model in Bundle.open(args.models).models.values():
            needs.append(_report(model.name, functools.partial(_model, model)))
            if has_gpu:
                _report(f"{model.name} engine", functools.partial(_engine, model), "absent")
    if not all(needs):
        print("Not ready: see the lines that say FAILED.")
        return 1
    print(f"Ready. --backend auto will {'try TensorRT first' if has_gpu else 'use the CPU'}.")
    return 0


def _report(subject: str, examine: Callable[[], str], otherwise: str = "FAILED") -> bool:
    try:
        status, detail = "ok", examine()
    except InkgradeError as error:
        status, detail = otherwise, str(error)
    print(f"{status:<7} {subject:<23} {detail}")
    return status == "ok"


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(version unknown)"


def _library(name: str) -> str:
    try:
        if name == "onnxruntime":
            importlib.import_module("inkgrade.engine.cpu")  # switches its telemetry off
        module = importlib.import_module(name)
    except ImportError as error:
        raise InkgradeError(f"{error}. Run: pip install --force-reinstall {LIBRARIES[name]}") from error
    return getattr(module, "__version__", None) or _version(LIBRARIES[name])


def _extension() -> str:
    try:
        native = importlib.import_module("inkgrade._native")
    except ImportError as error:
        raise InkgradeError(f"{error}. Install a C++17 compiler, then install Inkgrade again.") from error
    return f"cosine kernel: {native.cosine_kernel()}"


def _tensorrt() -> str:
    from inkgrade.engine.library import load_library

    return load_library().title


def _gpu() -> str:
    from inkgrade.engine.device import open_device

    device = open_device()
    return f"{device.name}, compute capability {device.capability}, pycuda {_version('pycuda')}"


def _cuda_graphs() -> str:
    from inkgrade.engine.library import load_library

    if load_library().is_rtx:
        return "recorded by TensorRT-RTX"
    try:
        importlib.import_module("cuda.bindings.driver")
    except ImportError as error:
        raise InkgradeError("Engines run without them. To add them: pip install cuda-bindings") from error
    return f"cuda-bindings {_version('cuda-bindings')}"


def _model(model: Model) -> str:
    from inkgrade.engine import open_runner
    from inkgrade.engine.check import load_samples

    size = sum(len(model.read(role)) for role in model.files)
    with open_runner(model, "cpu") as runner:
        try:
            runner.run(load_samples(model))
        except ValueError as error:
            raise InkgradeError(f"{error}. Export the bundle again.") from error
    return f"{len(model.files)} files, {size / 2**20:.1f} MiB, hashes match, runs on the CPU"


def _engine(model: Model) -> str:
    from inkgrade.engine.cache import engine_path, load_engine
    from inkgrade.engine.device import open_device
    from inkgrade.engine.library import load_library
    from inkgrade.engine.profiles import width_buckets

    path = engine_path(model, load_library(), open_device())
    engine = load_engine(path)
    if engine is None:
        raise InkgradeError("It will be built on first use, or run: inkgrade build")
    buckets = f", {len(width_buckets(model))} width buckets of {engine.rows} lines" if engine.rows else ""
    return f"{engine.precision}{buckets}, {path}"

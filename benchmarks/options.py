"""The command-line options that the benchmarks share."""

from __future__ import annotations

import argparse
from pathlib import Path


def data_parser(description: str | None, *, models: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", required=True, type=Path, help="the folder of public data sets")
    if models:
        parser.add_argument("--models", type=Path, help="another model bundle")
    return parser

"""Builds the C++ extension; everything else is declared in pyproject.toml."""

from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

ParallelCompile().install()

setup(
    ext_modules=[
        Pybind11Extension(
            "inkgrade._native",
            sorted(path.as_posix() for path in Path("cpp_ext").glob("*.cpp")),
            depends=sorted(path.as_posix() for path in Path("cpp_ext").glob("*.h")),
            cxx_std=17,
            # Python asks for wrapping integers, which keeps many loops from vectorising.
            extra_compile_args=["-O3", "-fno-wrapv"],
        )
    ],
)

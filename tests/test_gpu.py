"""Real engines on a real GPU, held to the CPU's outputs. Skipped, with the cause, where there is none."""

from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("onnx")

from engine_samples import SHIPPED, lines, shipped_model, small_model

from inkgrade.engine import open_runner
from inkgrade.engine.cache import engine_path, load_engine
from inkgrade.engine.check import TOLERANCE, difference, reference_cases, worst_difference
from inkgrade.engine.device import open_device
from inkgrade.engine.engines import build_checked
from inkgrade.engine.gpu import TensorRTRunner
from inkgrade.engine.library import load_library
from inkgrade.errors import BackendError


@pytest.fixture(autouse=True)
def gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    try:
        device = open_device()
        return load_library(), device
    except BackendError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", ["small", *SHIPPED])
def test_engines_agree_with_the_cpu(gpu, tmp_path, name, precision):
    model = small_model(tmp_path) if name == "small" else shipped_model(name)
    engine = build_checked(model, *gpu, precision).engine
    with TensorRTRunner(model, engine, *gpu) as runner:
        assert worst_difference(runner, reference_cases(model)) <= TOLERANCE[precision]


def test_threads_and_changing_shapes_agree_with_the_cpu(tmp_path):
    model = small_model(tmp_path)
    batches = [lines(1 + index % 4, 4 + index * 37 % 250) for index in range(32)]
    with open_runner(model, "tensorrt") as runner, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(runner.run, batches))
    with open_runner(model, "cpu") as cpu:
        for feeds, outputs in zip(batches, results, strict=True):
            assert difference(cpu.run(feeds), outputs) <= TOLERANCE["fp16"]


def test_auto_takes_the_gpu_and_reuses_the_engine(gpu, tmp_path):
    model = small_model(tmp_path)
    open_runner(model).close()
    path = engine_path(model, *gpu)
    written = path.stat().st_mtime_ns
    with open_runner(model) as runner:
        assert runner.backend == "tensorrt"
    assert load_engine(path) and path.stat().st_mtime_ns == written

"""The TensorRT runner's logic, against stand-ins for the driver. No GPU takes part."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("onnx")

from engine_samples import lines, small_model
from gpu_stand_in import Driver, TensorRT

import inkgrade.engine
from inkgrade.engine import engines, open_runner
from inkgrade.engine.builder import derive_graph
from inkgrade.engine.cache import Engine, engine_path, load_engine, save_engine
from inkgrade.engine.check import difference
from inkgrade.engine.device import Device
from inkgrade.engine.gpu import TensorRTRunner
from inkgrade.engine.library import Library
from inkgrade.errors import BackendError


@pytest.fixture(params=[False, True], ids=["discrete", "shared-memory"])
def gpu(request, tmp_path, monkeypatch):
    driver = Driver(integrated=request.param)
    trt = TensorRT(driver)
    library, device = Library(trt, "tensorrt"), Device(driver)
    model = small_model(tmp_path / "bundle")
    builds = []

    def build_plan(model, precision, library, this_gpu_only):
        assert driver.depth > 0
        builds.append(precision)
        return derive_graph(model, precision)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(inkgrade.engine, "installed_flavour", lambda: "tensorrt")
    monkeypatch.setattr(engines, "require_flavour", lambda: "tensorrt")
    monkeypatch.setattr(engines, "load_library", lambda: library)
    monkeypatch.setattr(engines, "open_device", lambda: device)
    monkeypatch.setattr(engines, "build_plan", build_plan)
    yield SimpleNamespace(
        driver=driver,
        trt=trt,
        library=library,
        device=device,
        model=model,
        builds=builds,
        path=engine_path(model, library, device),
        load=lambda: TensorRTRunner(model, Engine("fp32", derive_graph(model, "fp32")), library, device),
    )
    assert driver.depth == 0 and not driver.queue


def assert_as_on_cpu(model, feeds, outputs):
    with open_runner(model, "cpu") as cpu:
        assert difference(cpu.run(feeds), outputs) < 1e-4


def test_calls_come_in_order_and_buffers_are_reused(gpu):
    with gpu.load() as runner:
        runner.run(lines(4, 256))
        gpu.driver.calls.clear()
        runner.run(lines(2, 32))
    work = ["execute"] if gpu.driver.integrated else ["htod", "execute", "dtoh"]
    assert gpu.driver.calls == ["set_shape", "get_shape", "set_address", "set_address", *work, "synchronize"]


def test_outputs_outlive_later_calls_of_other_shapes(gpu):
    batches = [lines(*shape) for shape in [(1, 4), (4, 256), (3, 37), (1, 4)]]
    batches.append({"image": lines(2, 64)["image"][..., ::2]})
    with gpu.load() as runner:
        results = [runner.run(feeds) for feeds in batches]
    for feeds, outputs in zip(batches, results, strict=True):
        assert_as_on_cpu(gpu.model, feeds, outputs)


def test_threads_share_a_runner(gpu):
    batches = [lines(1 + index % 4, 8 + 12 * index) for index in range(16)]
    with gpu.load() as runner, ThreadPoolExecutor(4) as pool:
        for feeds, outputs in zip(batches, pool.map(runner.run, batches), strict=True):
            assert_as_on_cpu(gpu.model, feeds, outputs)


def test_bad_inputs_never_reach_the_driver(gpu):
    image = lines(1, 8)["image"]
    with gpu.load() as runner:
        gpu.driver.calls.clear()
        for feeds in [lines(5, 8), lines(1, 257), {"image": image[0]}, {"image": image.astype(float)}, {}]:
            with pytest.raises(ValueError):
                runner.run(feeds)
        assert not gpu.driver.calls


@pytest.mark.parametrize("call", ["set_shape", "get_shape", "pagelocked_empty", "set_address", "execute"])
def test_a_failed_call_is_an_error_and_the_next_one_works(gpu, call):
    with gpu.load() as runner:
        runner.run(lines(1, 4))
        gpu.driver.failing = {call}
        with pytest.raises(BackendError):
            runner.run(lines(4, 200))
        assert not gpu.driver.queue
        gpu.driver.failing = set()
        assert_as_on_cpu(gpu.model, lines(3, 64), runner.run(lines(3, 64)))


@pytest.mark.parametrize("call", ["deserialize", "create_context", "set_profile"])
def test_a_failed_load_frees_what_it_made(gpu, call):
    gpu.driver.failing = {call}
    with pytest.raises(BackendError, match="could not"):
        gpu.load()
    assert gpu.driver.freed[-1] == ("runtime", True)


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "dropped"])
def test_everything_is_freed_in_order_inside_the_context(gpu, closed):
    runner = gpu.load()
    runner.run(lines(2, 32))
    if closed:
        runner.close()
        runner.close()
        with pytest.raises(BackendError, match="closed"):
            runner.run(lines(2, 32))
    else:
        del runner
    assert gpu.driver.freed[:3] == [("context", True), ("engine", True), ("runtime", True)]
    assert set(gpu.driver.freed[3:]) == {("memory", True)} and not gpu.driver.memory


def test_an_engine_is_built_once_in_fp16(gpu):
    for _ in range(2):
        with open_runner(gpu.model) as runner:
            assert (runner.backend, runner.description) == ("tensorrt", "TensorRT 10.3.0, fp16, on Stand-in")
    assert gpu.builds == ["fp16"]


def test_damaged_and_stale_engines_are_rebuilt(gpu):
    open_runner(gpu.model).close()
    gpu.path.write_bytes(gpu.path.read_bytes()[:-1])
    open_runner(gpu.model).close()
    save_engine(gpu.path, Engine("fp16", b"stale"))
    open_runner(gpu.model).close()
    assert len(gpu.builds) == 3 and load_engine(gpu.path).plan != b"stale"


def test_the_cache_key_follows_model_library_and_gpu(gpu, tmp_path):
    paths = {gpu.path, engine_path(small_model(tmp_path / "other", min_width=8), gpu.library, gpu.device)}
    retrained = dataclasses.replace(gpu.model, files={"graph": {"sha256": "other"}})
    paths.add(engine_path(retrained, gpu.library, gpu.device))
    for thing, field in [(gpu.library, "title"), (gpu.device, "name"), (gpu.device, "capability")]:
        setattr(thing, field, "other")
        paths.add(engine_path(gpu.model, gpu.library, gpu.device))
    assert len(paths) == 6


def test_an_unwritable_cache_only_warns(gpu, tmp_path, caplog):
    (tmp_path / "cache").touch()
    open_runner(gpu.model, "tensorrt").close()
    assert "XDG_CACHE_HOME" in caplog.text


def test_overflow_in_fp16_falls_back_to_fp32(gpu):
    gpu.trt.distort = lambda plan, output: output * np.nan if b"::fp16" in plan else output
    with open_runner(gpu.model, "tensorrt") as runner:
        assert "fp32" in runner.description
    assert load_engine(gpu.path).precision == "fp32"


def test_a_wrong_engine_is_neither_used_nor_kept(gpu):
    gpu.trt.distort = lambda plan, output: np.roll(output, 1, axis=-1)
    with pytest.raises(BackendError, match="differs from the CPU"):
        open_runner(gpu.model, "tensorrt")
    with open_runner(gpu.model, "auto") as runner:
        assert runner.backend == "cpu" and "differs from the CPU" in runner.description
    assert not gpu.path.exists()

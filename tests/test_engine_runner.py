"""The TensorRT runner's logic, against stand-ins for the driver. No GPU takes part."""

import dataclasses
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("onnx")

import gpu_stand_in
from engine_samples import lines, small_model, small_recognizer, strips

from inkgrade.cli import main
from inkgrade.engine import open_runner
from inkgrade.engine.cache import Engine, engine_path, load_engine, save_engine
from inkgrade.engine.check import TOLERANCE, difference
from inkgrade.engine.engines import build_and_load, build_checked
from inkgrade.errors import BackendError, GpuError
from inkgrade.reading.recognizer import Recognizer

WIDTHS = [5, 32, 33, 250, 256, 257, 100, 700, 1024, 90, 64]


@pytest.fixture(params=["discrete", "shared-memory", "rtx"])
def gpu(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    gpu = gpu_stand_in.install(monkeypatch, request.param == "shared-memory", request.param == "rtx")
    gpu.model = small_model(tmp_path / "bundle")
    gpu.recognizer = small_recognizer(tmp_path / "recognizer")
    gpu.path = engine_path(gpu.model, gpu.library, gpu.device)
    gpu.load = lambda model=gpu.model: build_and_load(model, gpu.library, gpu.device, "fp32")[1]
    yield gpu
    gpu_stand_in.forget()
    assert gpu.driver.depth == 0 and not gpu.driver.busy and not gpu.driver.live_graphs


def padded(inks):
    return [-(-ink.shape[1] // 32) * 32 for ink in inks]


def assert_read_as_on_cpu(model, inks, scores, tolerance=TOLERANCE["fp32"]):
    cpu = Recognizer(model, "cpu")
    for expected, actual in zip(cpu.log_probs(inks), scores, strict=True):
        assert difference({"line": expected}, {"line": actual}) < tolerance
    cpu.runner.close()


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
        assert not gpu.driver.busy
        gpu.driver.failing = set()
        assert_as_on_cpu(gpu.model, lines(3, 64), runner.run(lines(3, 64)))


@pytest.mark.parametrize("call", ["deserialize", "create_context", "set_profile"])
def test_a_failed_load_frees_what_it_made(gpu, call):
    gpu.driver.failing = {call}
    with pytest.raises(BackendError, match="could not"):
        gpu.load()
    assert ("runtime", True) in gpu.driver.freed and not gpu.driver.memory
    assert all(in_context for _, in_context in gpu.driver.freed)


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
    assert gpu.driver.freed[:4] == [(name, True) for name in ("context", "context", "engine", "runtime")]
    assert set(gpu.driver.freed[4:]) == {("memory", True)} and not gpu.driver.memory


def test_an_engine_is_built_once_in_fp16(gpu):
    for _ in range(2):
        with open_runner(gpu.model) as runner:
            assert runner.backend == "tensorrt" and runner.description.endswith(" 10.3.0, fp16, on Stand-in")
    assert gpu.builds == ["fp16"]


@pytest.mark.parametrize("gpu", ["rtx"], indirect=True)
def test_a_damaged_engine_is_named_and_rebuilt(gpu, caplog):
    open_runner(gpu.model).close()
    sound, middle = gpu.path.read_bytes(), gpu.path.stat().st_size // 2
    flipped = sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]
    for builds, content in enumerate([b"", sound[:-1], sound + b"\0", bytes(len(sound)), flipped], 2):
        gpu.path.write_bytes(content)
        caplog.clear()
        with open_runner(gpu.model, "tensorrt") as runner:
            assert runner.run(lines(2, 32))["scores"].shape == (2, 8, 5)
        assert f"{gpu.path} is damaged" in caplog.text
        assert len(gpu.builds) == builds and load_engine(gpu.path)


def test_an_engine_that_tensorrt_refuses_is_rebuilt(gpu, caplog):
    save_engine(gpu.path, Engine("fp16", b"stale"))
    open_runner(gpu.model, "tensorrt").close()
    assert "made by another version" in caplog.text and load_engine(gpu.path).plan != b"stale"


def test_ctrl_c_in_the_logger_is_not_lost(gpu, monkeypatch, ctrl_c):
    monkeypatch.setattr(gpu.library.logger, "log", ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        gpu.load()
    assert not gpu.driver.memory and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_tensor_on_the_host_never_gets_a_gpu_address(gpu):
    gpu.trt.on_host = {"scores"}
    with pytest.raises(BackendError, match="'scores' on the host"):
        gpu.load()


def test_the_cache_key_follows_model_library_and_gpu(gpu, tmp_path):
    paths = {gpu.path, engine_path(small_model(tmp_path / "other", min_width=8), gpu.library, gpu.device)}
    retrained = dataclasses.replace(gpu.model, files={"graph": {"sha256": "other"}})
    paths.add(engine_path(retrained, gpu.library, gpu.device))
    of_gpu = [(gpu.device, field) for field in ("name", "capability", "multiprocessors")]
    for thing, field in [(gpu.library, "title"), *of_gpu]:
        setattr(thing, field, "other")
        paths.add(engine_path(gpu.model, gpu.library, gpu.device))
    assert len(paths) == 7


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


def test_nan_from_the_gpu_is_an_error(gpu):
    with gpu.load() as runner, pytest.raises(BackendError, match="NaN"):
        gpu.trt.distort = lambda plan, output: output * np.nan
        runner.run(lines(1, 8))


def test_lines_in_buckets_read_as_they_do_alone_on_the_cpu(gpu):
    inks, recognizer = strips(WIDTHS), Recognizer(gpu.recognizer, "tensorrt")
    with recognizer.runner:
        assert_read_as_on_cpu(gpu.recognizer, inks, recognizer.log_probs(inks), TOLERANCE["fp16"])
        assert recognizer.log_probs([]) == []


def test_a_line_does_not_depend_on_its_batch_or_thread(gpu):
    inks = strips(WIDTHS)
    groups = [
        [inks[at] for at in np.random.default_rng(seed).permutation(len(inks))[:seed]] for seed in range(12)
    ]
    with gpu.load(gpu.recognizer) as runner, ThreadPoolExecutor(4) as pool:
        alone = {id(ink): runner.log_probs([ink], padded([ink]))[0] for ink in inks}
        for group, scores in zip(
            groups, pool.map(runner.log_probs, groups, map(padded, groups)), strict=True
        ):
            assert all(np.array_equal(alone[id(ink)], own) for ink, own in zip(group, scores, strict=True))


def test_fixed_shapes_replay_graphs_in_two_lanes_and_copy_little(gpu):
    inks = strips([256] * 12)
    with gpu.load(gpu.recognizer) as runner:
        assert ("CUDA graphs" in runner.description) != gpu.trt.rtx
        gpu.driver.calls.clear()
        gpu.driver.copied = 0
        runner.log_probs(inks, padded(inks))
    run, wait = ["execute" if gpu.trt.rtx else "launch"], ["synchronize"]
    batch = run if gpu.driver.integrated else ["htod", "htod", *run, "dtoh", "dtoh"]
    assert gpu.driver.calls == batch + batch + wait + batch + wait + wait
    assert gpu.driver.most_at_once == 2
    a_line = 8 * 256 + 4 + 64 * 32 * (2 + 4)
    assert gpu.driver.copied == (0 if gpu.driver.integrated else 12 * a_line)


@pytest.mark.parametrize("call", ["begin_capture", "record", "record_all", "instantiate", "import"])
def test_an_engine_that_cannot_be_recorded_still_runs(gpu, call, monkeypatch):
    gpu.driver.failing, inks = {call}, strips(WIDTHS)
    if call == "import":
        monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    with gpu.load(gpu.recognizer) as runner:
        assert "CUDA graphs" not in runner.description
        assert_read_as_on_cpu(gpu.recognizer, inks, runner.log_probs(inks, padded(inks)))


@pytest.mark.parametrize("calls", [{"launch", "execute"}, {"dtoh", "launch"}])
def test_a_failure_in_mid_page_gives_no_lines_and_spoils_no_later_page(gpu, calls):
    inks = strips(WIDTHS)
    with gpu.load(gpu.recognizer) as runner:
        gpu.driver.failing = calls
        with pytest.raises(BackendError):
            runner.log_probs(inks, padded(inks))
        gpu.driver.failing = set()
        assert_read_as_on_cpu(gpu.recognizer, inks, runner.log_probs(inks, padded(inks)))


def test_a_fault_on_the_gpu_fails_every_later_page_and_still_closes(gpu):
    inks = strips(WIDTHS)
    with gpu.load(gpu.recognizer) as runner:
        for calls in ({"synchronize"}, set()):
            gpu.driver.failing = calls
            with pytest.raises(GpuError, match="illegal memory access"):
                runner.log_probs(inks, padded(inks))
    assert not gpu.driver.memory


@pytest.mark.parametrize(
    ("kind", "value"), [("f", np.nan), ("f", 0), ("f", -np.inf), ("f", -65504), ("i", -1), ("i", 40)]
)
def test_nonsense_from_the_gpu_never_reads_as_a_blank_line(gpu, kind, value):
    with gpu.load(gpu.recognizer) as runner:
        gpu.trt.distort = lambda plan, out: np.full_like(out, value) if out.dtype.kind == kind else out
        with pytest.raises(BackendError, match="not probabilities"):
            runner.log_probs(strips([40]), [64])


def test_a_recognizer_that_padding_would_sway_keeps_its_own_widths(gpu, tmp_path):
    model, inks = small_recognizer(tmp_path / "other", looks_everywhere=True), strips(WIDTHS)
    recognizer = Recognizer(model, "tensorrt")
    with recognizer.runner:
        assert_read_as_on_cpu(model, inks, recognizer.log_probs(inks), TOLERANCE["fp16"])
    assert not load_engine(engine_path(model, gpu.library, gpu.device)).rows


def test_int8_is_checked_too(gpu):
    assert 0 < build_checked(gpu.recognizer, gpu.library, gpu.device, "int8").difference <= TOLERANCE["int8"]
    gpu.trt.distort = lambda plan, output: np.roll(output, 1, axis=1)
    with pytest.raises(BackendError, match="differs from the CPU"):
        build_checked(gpu.recognizer, gpu.library, gpu.device, "int8")


@pytest.mark.parametrize("gpu", ["rtx"], indirect=True)
def test_rtx_records_its_own_graphs_and_keeps_its_kernels(gpu):
    open_runner(gpu.recognizer).close()
    config = gpu.trt.configs[-1]
    assert config["cuda_graph_strategy"] == "whole" and config["cache"].taken == [b"kernels"]
    assert config["dynamic_shapes_kernel_specialization_strategy"] == "eager"
    open_runner(gpu.model).close()
    assert gpu.trt.configs[-1]["cuda_graph_strategy"] is None
    assert gpu.trt.configs[-1]["dynamic_shapes_kernel_specialization_strategy"] == "none"


def test_build_keeps_an_engine_that_doctor_finds(gpu, capsys):
    for command in (["build", "--precision", "fp32", "--batch", "3"], ["doctor"]):
        assert main([*command, "--models", str(gpu.recognizer.folder)]) == 0
    assert "fp32, 3 width buckets of 3 lines" in capsys.readouterr().out
    with open_runner(gpu.recognizer) as runner:
        inks = strips(WIDTHS)
        assert_read_as_on_cpu(gpu.recognizer, inks, runner.log_probs(inks, padded(inks)))

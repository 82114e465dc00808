"""Real engines on a real GPU, held to the CPU's outputs. Skipped, with the cause, where there is none."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("onnx")

from engine_samples import SHIPPED, lines, shipped_model, small_model, small_recognizer, strips

from inkgrade import Grader, Reader
from inkgrade.bench.pages import text_difference
from inkgrade.bundle import SAMPLES
from inkgrade.cli import main
from inkgrade.engine import open_runner
from inkgrade.engine.cache import engine_path, load_engine
from inkgrade.engine.check import TOLERANCE, difference, worst_difference
from inkgrade.engine.design import reference_cases
from inkgrade.engine.device import open_device
from inkgrade.engine.engines import build_and_load, build_checked
from inkgrade.engine.gpu import load_runner
from inkgrade.engine.library import load_library
from inkgrade.errors import BackendError
from inkgrade.reading.recognizer import Recognizer

SCANS = sorted(SAMPLES.glob("*.png"))


@pytest.fixture(autouse=True)
def gpu(tmp_path_factory, monkeypatch):
    # One cache for all the tests, since a build can take minutes.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "engines"))
    try:
        device = open_device()
        return load_library(), device
    except BackendError as error:
        if os.environ.get("INKGRADE_REQUIRE_GPU"):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
@pytest.mark.parametrize("name", ["small", *SHIPPED])
def test_engines_agree_with_the_cpu(gpu, tmp_path, name, precision):
    model = small_model(tmp_path) if name == "small" else shipped_model(name)
    engine = build_checked(model, *gpu, precision).engine
    with load_runner(model, engine, *gpu) as runner:
        assert worst_difference(runner, reference_cases(model), precision) <= TOLERANCE[precision]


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


def test_a_line_does_not_depend_on_its_batch_or_thread():
    recognizer = Recognizer(shipped_model("recognizer"), "tensorrt")
    random = np.random.default_rng(0)
    inks = strips(random.integers(8, recognizer.rules.max_width, 40).tolist(), recognizer.rules.height)
    orders = [random.permutation(len(inks))[:count] for count in (2, 7, 16, 17, 33, 40, 40, 40)]
    with recognizer.runner, ThreadPoolExecutor(4) as pool:
        alone = [recognizer.log_probs([ink])[0] for ink in inks]
        together = pool.map(recognizer.log_probs, [[inks[at] for at in order] for order in orders])
        for order, scores in zip(orders, together, strict=True):
            assert all(np.array_equal(alone[at], own) for at, own in zip(order, scores, strict=True))


def test_cuda_graphs_give_what_plain_launches_do(gpu):
    with open_runner(shipped_model("recognizer"), "tensorrt") as runner:
        if not runner.execution.has_cuda_graphs:
            pytest.skip("TensorRT-RTX records its own graphs, or this engine could not be recorded")
        inks, widths = strips([200, 500, 900, 2000], 48), [224, 512, 928, 2016]
        replayed = runner.log_probs(inks, widths)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("inkgrade.engine.lane.capture", lambda stream, enqueue: None)
            with open_runner(shipped_model("recognizer"), "tensorrt") as plain:
                assert not plain.execution.has_cuda_graphs
                assert all(map(np.array_equal, replayed, plain.log_probs(inks, widths)))


@pytest.mark.parametrize("mapped", [True, False], ids=["mapped", "copied"])
def test_both_kinds_of_memory_work_on_any_gpu(gpu, tmp_path, monkeypatch, mapped):
    monkeypatch.setattr(gpu[1], "shares_host_memory", mapped)
    model = small_recognizer(tmp_path)
    with build_and_load(model, *gpu, "fp32")[1] as runner:
        assert worst_difference(runner, reference_cases(model), "fp32") <= TOLERANCE["fp32"]


def test_the_samples_are_read_and_marked_as_on_the_cpu():
    texts, marks = {}, {}
    for backend in ("cpu", "tensorrt"):
        with Reader(backend=backend) as reader, Grader(SAMPLES / "key.csv", backend=backend) as grader:
            texts[backend] = [page.text for page in reader.read_all(SCANS)]
            marks[backend] = [each.mark for script in grader.grade(SCANS) for each in script.marks]
    assert text_difference(*texts.values()) < 0.02
    assert all(None in pair or pair[0] == pair[1] for pair in zip(*marks.values(), strict=True))


def test_bench_measures_the_gpu(tmp_path):
    options = ["--backend", "tensorrt", "--precision", "fp16", "int8", "--batch", "8"]
    assert main(["bench", *options, "--out", str(tmp_path)]) == 0
    for result in json.loads((tmp_path / "bench.json").read_text())["results"]:
        assert "TensorRT" in result["description"] and result["difference_from_fp32"] < 0.03

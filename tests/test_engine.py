"""Choosing a back end, the graphs that TensorRT is given, and the commands, all without a GPU."""

import math
import sys

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("onnx")

import onnx
from engine_samples import SHIPPED, lines, shipped_model, small_graph, small_model
from gpu_stand_in import Driver

from inkgrade.cli import main
from inkgrade.engine import library, open_runner
from inkgrade.engine.builder import derive_graph
from inkgrade.engine.check import TOLERANCE, difference, load_samples, reference_cases
from inkgrade.engine.cpu import import_onnxruntime
from inkgrade.engine.device import open_device
from inkgrade.errors import BackendError, UsageError


@pytest.fixture(
    params=["TensorRT is not installed", "pycuda is not installed", "no CUDA-capable device is detected"]
)
def cause(request, monkeypatch):
    """A machine where TensorRT cannot run for this reason, whatever the real one has."""
    driver = Driver()
    driver.failing = {"init"}
    # Any module that exists will do, since the device is tried before the library is loaded.
    flavours = {} if "TensorRT" in request.param else {"json": "TensorRT"}
    monkeypatch.setattr(library, "FLAVOURS", flavours)
    monkeypatch.setitem(sys.modules, "pycuda.driver", None if "pycuda" in request.param else driver)
    open_device.cache_clear()
    return request.param


def test_tensorrt_without_a_gpu_names_the_cause(cause, tmp_path):
    with pytest.raises(BackendError, match=cause):
        open_runner(small_model(tmp_path), "tensorrt")


def test_auto_takes_the_cpu_and_says_why(cause, tmp_path):
    with open_runner(small_model(tmp_path)) as runner:
        assert runner.backend == "cpu" and cause in runner.description
        assert runner.run(lines(2, 32))["scores"].shape == (2, 8, 5)


def test_the_command_line_names_the_cause(cause, tmp_path, capsys):
    shipped_model("recognizer")
    Image.new("L", (64, 32), 255).save(tmp_path / "line.png")
    assert main(["read", str(tmp_path / "line.png"), "--line", "--backend", "tensorrt"]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"backend": "cuda"}, {"threads": 0}])
def test_bad_options_are_refused(tmp_path, options):
    with pytest.raises(UsageError):
        open_runner(small_model(tmp_path), **options)


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", ["small", *SHIPPED])
def test_the_derived_graph_computes_the_same(tmp_path, name, precision):
    """ONNX Runtime does most fp16 arithmetic in fp32, so this checks the rewrite, not overflow."""
    model = small_model(tmp_path) if name == "small" else shipped_model(name)
    graph, feeds = derive_graph(model, precision), load_samples(model)
    onnx.checker.check_model(graph, full_check=True)
    ort = import_onnxruntime()
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = ort.InferenceSession(graph, options)
    actual = dict(zip([item.name for item in session.get_outputs()], session.run(None, feeds), strict=True))
    with open_runner(model, "cpu") as cpu:
        assert difference(cpu.run(feeds), actual) < TOLERANCE[precision]


def test_heavy_layers_go_to_fp16_and_softmax_stays(tmp_path):
    graph = onnx.load_from_string(derive_graph(small_model(tmp_path), "fp16")).graph
    in_half = {node.op_type for node in graph.node if node.output[0].endswith("::fp16")}
    assert {"Conv", "LSTM", "MatMul"} <= in_half and "LogSoftmax" not in in_half


def test_a_batch_first_lstm_is_refused(tmp_path):
    with pytest.raises(BackendError, match="layout=1"):
        derive_graph(small_model(tmp_path, small_graph(layout=1)), "fp32")


def test_shape_ranges_that_the_graph_cannot_take_are_refused(tmp_path):
    """TensorRT-RTX builds this one without complaint, so only the CPU can catch it."""
    with pytest.raises(BackendError, match="all the shapes"):
        reference_cases(small_model(tmp_path, min_width=2))


def test_outputs_that_cannot_be_compared_differ_infinitely():
    ones = np.ones(3, np.float32)
    assert difference({"a": ones}, {"a": ones}) == 0
    for wrong in [{"b": ones}, {"a": ones[:2]}, {"a": ones.astype(float)}, {"a": ones * np.nan}]:
        assert difference({"a": ones}, wrong) == math.inf


def test_doctor_passes_a_sound_bundle_and_fails_a_damaged_one(tmp_path, capsys):
    pytest.importorskip("inkgrade._native")
    small_model(tmp_path)
    assert main(["doctor", "--models", str(tmp_path)]) == 0
    assert "runs on the CPU" in capsys.readouterr().out
    (tmp_path / "small.onnx").write_bytes(b"damaged")
    assert main(["doctor", "--models", str(tmp_path)]) == 1
    assert "does not match its hash" in capsys.readouterr().out


def test_build_without_a_gpu_keeps_nothing(tmp_path, monkeypatch, capsys):
    if library.installed_flavour() != "tensorrt_rtx":
        pytest.skip("only TensorRT-RTX builds without a GPU")
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    open_device.cache_clear()
    small_model(tmp_path)
    assert main(["build", "--models", str(tmp_path)]) == 0
    assert "not checked, not kept" in capsys.readouterr().out
    assert not (tmp_path / "cache").exists()

"""Choosing a back end, the graphs that TensorRT is given, and the commands, all without a GPU."""

import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("onnx")

import onnx
from engine_samples import SHIPPED, lines, shipped_model, small_graph, small_model
from gpu_stand_in import Driver

from inkgrade.cli import main
from inkgrade.engine import library, open_runner
from inkgrade.engine.check import TOLERANCE, difference, load_samples
from inkgrade.engine.design import design_engine, plain_graph, reference_cases
from inkgrade.engine.device import open_device
from inkgrade.engine.graphs import evaluator
from inkgrade.engine.half import to_half
from inkgrade.engine.strip_batches import StripBatches
from inkgrade.engine.weights import expand_weights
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


def test_the_toolkits_stub_is_named_before_pycuda_meets_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", Driver())
    monkeypatch.setattr("ctypes.CDLL", lambda *_: SimpleNamespace(cuInit=lambda flags: 34))
    open_device.cache_clear()
    with pytest.raises(BackendError, match="stubs folder"):
        open_device()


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


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
@pytest.mark.parametrize("name", ["small", *SHIPPED])
def test_the_derived_graph_computes_the_same(tmp_path, name, precision):
    """ONNX Runtime does most fp16 arithmetic in fp32, so this checks the rewrite, not overflow."""
    model = small_model(tmp_path) if name == "small" else shipped_model(name)
    design, feeds = design_engine(model, precision), load_samples(model)
    onnx.checker.check_model(design.graph, full_check=True)
    run = evaluator(onnx.load_from_string(design.graph))
    assert bool(design.rows) == (name == "recognizer")
    if design.rows:
        feeds = {"image": feeds["image"][..., :288]}  # most of its bucket is then padding
        actual = StripBatches(model, lambda batches: list(map(run, batches)), rows=3).run(feeds)
    else:
        actual = run(feeds)
    over_rows = np.mean if precision == "int8" else np.max
    assert difference(evaluator(plain_graph(model))(feeds), actual, over_rows) < TOLERANCE[precision]


def test_int8_is_symmetric_by_channel_and_reaches_its_layers_uncast():
    model = onnx.load_from_string(design_engine(shipped_model("recognizer"), "int8").graph)
    constants = {item.name: onnx.numpy_helper.to_array(item) for item in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}
    _, *convolutions = (node for node in model.graph.node if node.op_type == "Conv")
    assert convolutions
    for node in convolutions:
        data, weights = makers[node.input[0]], makers[node.input[1]]
        assert data.op_type == weights.op_type == "DequantizeLinear"
        assert (constants[data.input[1]].ndim, constants[weights.input[1]].ndim) == (0, 1)
        assert not constants[data.input[2]].any() and not constants[weights.input[2]].any()


def test_heavy_layers_go_to_fp16_and_softmax_stays(tmp_path):
    graph = onnx.load_from_string(design_engine(small_model(tmp_path), "fp16").graph).graph
    in_half = {node.op_type for node in graph.node if node.output[0].endswith("::fp16")}
    assert {"Conv", "LSTM", "MatMul"} <= in_half and "LogSoftmax" not in in_half


@pytest.mark.parametrize("inputs", [[], ["", "", "zeros"], ["", "rows", "zeros", "zeros"]])
def test_an_lstm_that_the_parser_would_complete_in_fp32_stays_there(inputs):
    graph = small_graph()
    lstm = next(node for node in graph.graph.node if node.op_type == "LSTM")
    lstm.input[3:] = inputs
    assert lstm in to_half(expand_weights(graph)).graph.node


def test_a_batch_first_lstm_is_refused(tmp_path):
    with pytest.raises(BackendError, match="layout=1"):
        design_engine(small_model(tmp_path, small_graph(layout=1)), "fp32")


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
    graph = small_model(tmp_path).files["graph"]["name"]
    assert main(["doctor", "--models", str(tmp_path)]) == 0
    assert "runs on the CPU" in capsys.readouterr().out
    (tmp_path / graph).write_bytes(b"damaged")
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

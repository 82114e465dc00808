"""Real engine builds with TensorRT-RTX, which needs no GPU for them. No engine is executed."""

import pytest

pytest.importorskip("onnx")
pytest.importorskip("tensorrt_rtx")

import tensorrt_rtx as trt
from engine_samples import SHIPPED, shipped_model, small_graph, small_model
from gpu_stand_in import Graphs

from inkgrade.companions import shipped_models
from inkgrade.engine.builder import build_plan
from inkgrade.engine.design import design_engine, reference_cases
from inkgrade.engine.library import Library, installed_flavour, load_library
from inkgrade.errors import BackendError


def build(model, precision, library):
    return build_plan(model, design_engine(model, precision), library)


@pytest.fixture(scope="module")
def library():
    # TensorRT keeps the first logger of a process, so share it where there is one.
    return load_library() if installed_flavour() == "tensorrt_rtx" else Library(trt, "tensorrt_rtx")


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
def test_a_small_model_builds(library, tmp_path, precision):
    assert build(small_model(tmp_path), precision, library)


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_model_builds(library, name, precision):
    assert build(shipped_model(name), precision, library)


@pytest.mark.parametrize("name", shipped_models())
def test_every_shipped_companion_builds_for_all_its_shapes(library, name):
    model = shipped_models()[name]
    assert reference_cases(model) and build(model, "fp16", library)


def test_a_baked_in_batch_size_is_refused(library, tmp_path):
    with pytest.raises(BackendError, match="cannot take all the shapes"):
        build(small_model(tmp_path, small_graph(fixed_batch=True)), "fp16", library)


def test_an_unknown_operator_is_named(library, tmp_path):
    graph = small_graph()
    graph.graph.node[3].op_type = "Unheard"
    with pytest.raises(BackendError, match=r"(?s)cannot read.*Unheard"):
        build(small_model(tmp_path, graph), "fp32", library)


def test_ctrl_c_ends_a_build(library, tmp_path, monkeypatch, ctrl_c):
    said = []

    def log(severity, message):
        said.append(message)
        ctrl_c()

    design = design_engine(model := small_model(tmp_path), "fp16")
    monkeypatch.setattr(type(library.logger), "log", lambda _, *words: log(*words))
    with pytest.raises(KeyboardInterrupt):
        build_plan(model, design, library)
    assert said and not any("generation completed" in message for message in said)


def test_the_runtime_calls_exist_in_the_real_bindings():
    """They cannot be made without a GPU, but a misspelt one shows."""
    calls = {
        trt.ICudaEngine: "create_runtime_config create_execution_context num_io_tensors get_tensor_name "
        "get_tensor_dtype get_tensor_location device_memory_size_v2",
        trt.IExecutionContext: "set_optimization_profile_async set_input_shape infer_shapes "
        "get_tensor_shape set_tensor_address set_device_memory execute_async_v3",
        trt.IRuntimeConfig: "dynamic_shapes_kernel_specialization_strategy create_runtime_cache "
        "set_runtime_cache set_execution_context_allocation_strategy cuda_graph_strategy",
        trt.IRuntimeCache: "serialize deserialize",
        trt.IBuilderConfig: "num_compute_capabilities set_compute_capability",
        trt.DynamicShapesKernelSpecializationStrategy: "NONE EAGER",
        trt.TensorLocation: "DEVICE",
        trt.CudaGraphStrategy: "WHOLE_GRAPH_CAPTURE",
        trt.ExecutionContextAllocationStrategy: "USER_MANAGED",
        trt.ComputeCapability: "CURRENT",
    }
    assert not [name for owner, names in calls.items() for name in names.split() if not hasattr(owner, name)]


def test_the_graph_calls_exist_in_the_real_cuda_bindings():
    driver = pytest.importorskip("cuda.bindings.driver")
    assert all(hasattr(driver, name) for name in dir(Graphs) if name.startswith("cu"))
    assert driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL and not driver.CUresult.CUDA_SUCCESS

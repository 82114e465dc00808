"""ONNX to a serialized TensorRT engine. TensorRT-RTX can do this without a GPU."""

from __future__ import annotations

import threading
from typing import Any

from inkgrade.bundle import Model
from inkgrade.engine.library import Library, install_advice
from inkgrade.errors import BackendError

_one_build_at_a_time = threading.Lock()  # the log is shared, and a build takes what memory it finds


def derive_graph(model: Model, precision: str) -> bytes:
    """The ONNX that TensorRT is given."""
    try:
        import onnx
    except ImportError as error:
        raise BackendError(f"Building an engine needs onnx ({error}). {install_advice()}") from error
    from inkgrade.engine.graphs import nested_nodes
    from inkgrade.engine.half import RECURRENT, to_half
    from inkgrade.engine.weights import expand_weights

    graph = expand_weights(onnx.load_from_string(model.read("graph")))
    for node in nested_nodes(graph.graph.node):
        if node.op_type in RECURRENT and any(item.name == "layout" and item.i for item in node.attribute):
            raise BackendError(
                f"The {model.name} has a batch-first {node.op_type} (layout=1), which TensorRT would "
                "misread. Export it with layout=0."
            )
    return (to_half(graph) if precision == "fp16" else graph).SerializeToString()


def build_plan(model: Model, precision: str, library: Library, this_gpu_only: bool = False) -> bytes:
    """Where there is a GPU it must be active. `this_gpu_only` overrides TensorRT-RTX's default targets."""
    trt, graph = library.trt, derive_graph(model, precision)
    with _one_build_at_a_time:
        library.take_messages()
        try:
            builder = trt.Builder(library.logger)
        except TypeError as error:  # how the bindings report a null pointer from the library
            raise library.failure("start") from error
        # By name, because the flag's number differs between versions.
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, library.logger)
        if not parser.parse(graph):
            reason = parser.get_error(0) if parser.num_errors else "it gave no reason"
            raise BackendError(f"{library.title} cannot read the {model.name}: {reason}. Use --backend cpu.")
        plan = builder.build_serialized_network(network, _configure(builder, model, library, this_gpu_only))
        if plan is None:
            raise library.failure(f"build the {model.name}")
        for message in library.take_messages():
            # Only a warning, but the engine would fail on some of the shapes that it claims to take.
            if "not self-consistent" in message:
                raise BackendError(
                    f"The {model.name} cannot take all the shapes in its manifest. Export it with a dynamic "
                    f"batch and a larger minimum size. {library.title} says: {message}"
                )
        return bytes(plan)


def _configure(builder: Any, model: Model, library: Library, this_gpu_only: bool) -> Any:
    trt = library.trt
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # or fp32 products would keep only fp16's ten bits
    profile = builder.create_optimization_profile()
    for name, shapes in model.inputs.items():
        try:
            profile.set_shape(name, shapes.min, shapes.opt, shapes.max)
        except (ValueError, RuntimeError) as error:
            raise BackendError(f"The {model.name}'s manifest has a bad range for {name}: {error}") from error
    if config.add_optimization_profile(profile) < 0:
        raise library.failure(f"accept the {model.name}'s shape ranges")
    if this_gpu_only:
        config.num_compute_capabilities = 1
        if not config.set_compute_capability(trt.ComputeCapability.CURRENT, 0):
            raise library.failure("target this GPU")
    return config

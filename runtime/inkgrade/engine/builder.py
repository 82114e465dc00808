"""ONNX to a serialized TensorRT engine. TensorRT-RTX can do this without a GPU."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from inkgrade.bundle import Model
from inkgrade.engine.library import Library
from inkgrade.engine.profiles import profiles_of
from inkgrade.errors import BackendError
from inkgrade.interrupts import held_interrupt

if TYPE_CHECKING:
    from inkgrade.engine.design import Design

_one_build_at_a_time = threading.Lock()  # the log is shared, and a build takes what memory it finds


def build_plan(model: Model, design: Design, library: Library, this_gpu_only: bool = False) -> bytes:
    """Where there is a GPU it must be active. `this_gpu_only` overrides TensorRT-RTX's default targets."""
    trt = library.trt
    with _one_build_at_a_time, held_interrupt() as interrupted:
        library.take_messages()
        try:
            builder = trt.Builder(library.logger)
        except TypeError as error:  # how the bindings report a null pointer from the library
            raise library.failure("start") from error
        # By name, because the flag's number differs between versions.
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, library.logger)
        if not parser.parse(design.graph):
            reason = parser.get_error(0) if parser.num_errors else "it gave no reason"
            raise BackendError(f"{library.title} cannot read the {model.name}: {reason}. Use --backend cpu.")
        config = _configure(builder, model, design, library, this_gpu_only)
        config.progress_monitor = _stopper(trt, interrupted)
        plan = builder.build_serialized_network(network, config)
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


def _stopper(trt: Any, interrupted: threading.Event) -> Any:
    """A build can take minutes, and only its progress monitor can end it."""

    class Stopper(trt.IProgressMonitor):  # type: ignore[misc]
        def phase_start(self, *_: object) -> None:
            pass

        phase_finish = phase_start

        def step_complete(self, *_: object) -> bool:
            return not interrupted.is_set()

    return Stopper()


def _configure(builder: Any, model: Model, design: Design, library: Library, this_gpu_only: bool) -> Any:
    trt = library.trt
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # or fp32 products would keep only fp16's ten bits
    for ranges in profiles_of(model, design.rows):
        profile = builder.create_optimization_profile()
        for name, shapes in ranges.items():
            try:
                profile.set_shape(name, shapes.min, shapes.opt, shapes.max)
            except (ValueError, RuntimeError) as error:
                raise BackendError(f"The {model.name} has a bad shape range for {name}: {error}") from error
        library.require(config.add_optimization_profile(profile) >= 0, f"accept the {model.name}'s shapes")
    if this_gpu_only:
        config.num_compute_capabilities = 1
        if not config.set_compute_capability(trt.ComputeCapability.CURRENT, 0):
            raise library.failure("target this GPU")
    return config

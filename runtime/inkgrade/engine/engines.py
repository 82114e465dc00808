"""An engine's life: built, checked against the CPU, cached and opened."""

from __future__ import annotations

import dataclasses
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from inkgrade.bundle import Model
from inkgrade.engine.builder import build_plan
from inkgrade.engine.cache import Engine, engine_path, load_engine, save_engine
from inkgrade.engine.check import TOLERANCE, worst_difference
from inkgrade.engine.device import Device, open_device
from inkgrade.engine.gpu import TensorRTRunner, load_runner
from inkgrade.engine.library import Library, load_library, require_flavour, require_onnx
from inkgrade.engine.runner import Arrays
from inkgrade.errors import BackendError

log = logging.getLogger(__name__)

_one_at_a_time = threading.Lock()  # TensorRT keeps its first logger, so two threads must not each make one


@dataclass(frozen=True)
class CheckedEngine:
    engine: Engine
    difference: float


def open_tensorrt(model: Model) -> TensorRTRunner:
    """Run the cached engine, or build one if there is none that loads."""
    require_flavour()
    with _one_at_a_time:
        device = open_device()  # before the library, which is slow to load
        library = load_library()
    path = engine_path(model, library, device)
    if engine := load_engine(path):
        try:
            return load_runner(model, engine, library, device)
        except BackendError as error:
            log.warning("The cached engine does not load. %s", error)
    log.warning("Building the %s's engine for this GPU. This is done once and can take minutes.", model.name)
    engine = build_checked(model, library, device).engine
    try:
        save_engine(path, engine)
    except BackendError as error:
        log.warning("%s", error)
    return load_runner(model, engine, library, device)


def build_checked(
    model: Model,
    library: Library,
    device: Device,
    precision: str | None = None,
    calibration: Sequence[Arrays] = (),
    batch: int | None = None,
) -> CheckedEngine:
    """With no precision given, fp16, or fp32 for a model that does not build or agree in fp16."""
    require_onnx()
    from inkgrade.engine.design import reference_cases

    cases = reference_cases(model)

    def attempt(precision: str) -> CheckedEngine:
        engine, runner = build_and_load(model, library, device, precision, calibration, batch)
        with runner:
            difference = worst_difference(runner, cases, precision)
        if difference > TOLERANCE[precision]:
            raise BackendError(
                f"The {model.name}'s {precision} engine differs from the CPU by {difference:.2g}, where "
                f"{TOLERANCE[precision]} is allowed, so it is not used."
            )
        return CheckedEngine(engine, difference)

    if precision is None:
        try:
            return attempt("fp16")
        except BackendError as error:
            log.warning("%s Trying fp32.", error)
    return attempt(precision or "fp32")


def build_and_load(
    model: Model,
    library: Library,
    device: Device,
    precision: str,
    calibration: Sequence[Arrays] = (),
    batch: int | None = None,
) -> tuple[Engine, TensorRTRunner]:
    """The engine is not checked."""
    from inkgrade.engine.design import design_engine

    design = design_engine(model, precision, calibration, batch)

    def attempt(this_gpu_only: bool) -> tuple[Engine, TensorRTRunner]:
        with device.active():
            plan = build_plan(model, design, library, this_gpu_only)
        engine = Engine(precision, plan, rows=design.rows)
        runner = load_runner(model, engine, library, device)
        return dataclasses.replace(engine, kernels=runner.execution.compiled_kernels()), runner

    try:
        return attempt(this_gpu_only=False)
    except BackendError:
        if not library.is_rtx:
            raise
    # TensorRT-RTX's default targets leave out some GPUs that it can run on, such as Turing.
    return attempt(this_gpu_only=True)

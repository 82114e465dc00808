"""An engine's life: built, checked against the CPU, cached and opened."""

from __future__ import annotations

import dataclasses
import logging
from dataclasses import dataclass

from inkgrade.bundle import Model
from inkgrade.engine.builder import build_plan
from inkgrade.engine.cache import Engine, engine_path, load_engine, save_engine
from inkgrade.engine.check import TOLERANCE, Case, reference_cases, worst_difference
from inkgrade.engine.device import Device, open_device
from inkgrade.engine.gpu import TensorRTRunner
from inkgrade.engine.library import Library, load_library, require_flavour
from inkgrade.errors import BackendError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckedEngine:
    engine: Engine
    difference: float


def open_tensorrt(model: Model) -> TensorRTRunner:
    """Run the cached engine, or build one if there is none that loads."""
    require_flavour()
    device = open_device()  # before the library, which is slow to load
    library = load_library()
    path = engine_path(model, library, device)
    if engine := load_engine(path):
        try:
            return TensorRTRunner(model, engine, library, device)
        except BackendError as error:
            log.warning("The cached engine does not load. %s", error)
    log.warning("Building the %s's engine for this GPU. This is done once and can take minutes.", model.name)
    engine = build_checked(model, library, device).engine
    try:
        save_engine(path, engine)
    except BackendError as error:
        log.warning("%s", error)
    return TensorRTRunner(model, engine, library, device)


def build_checked(
    model: Model, library: Library, device: Device, precision: str | None = None
) -> CheckedEngine:
    """With no precision given, fp16, or fp32 for a model that does not build or agree in fp16."""
    cases = reference_cases(model)
    if precision is None:
        try:
            return _build_and_check(model, library, device, "fp16", cases)
        except BackendError as error:
            log.warning("%s Trying fp32.", error)
    return _build_and_check(model, library, device, precision or "fp32", cases)


def _build_and_check(
    model: Model, library: Library, device: Device, precision: str, cases: list[Case]
) -> CheckedEngine:
    engine, runner = _build_and_load(model, library, device, precision)
    with runner:
        difference = worst_difference(runner, cases)
        kernels = runner.compiled_kernels()
    if difference > TOLERANCE[precision]:
        raise BackendError(
            f"The {model.name}'s {precision} engine differs from the CPU by {difference:.2g}, where "
            f"{TOLERANCE[precision]} is allowed, so it is not used."
        )
    return CheckedEngine(dataclasses.replace(engine, kernels=kernels), difference)


def _build_and_load(
    model: Model, library: Library, device: Device, precision: str
) -> tuple[Engine, TensorRTRunner]:
    def build(this_gpu_only: bool) -> Engine:
        with device.active():
            return Engine(precision, build_plan(model, precision, library, this_gpu_only))

    engine = build(this_gpu_only=False)
    try:
        return engine, TensorRTRunner(model, engine, library, device)
    except BackendError:
        if not library.is_rtx:
            raise
    # TensorRT-RTX's default targets leave out some GPUs that it can run on, such as Turing.
    engine = build(this_gpu_only=True)
    return engine, TensorRTRunner(model, engine, library, device)

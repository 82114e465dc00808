"""Times one call of each shipped companion model, at its usual shape and in its usual precision."""

from __future__ import annotations

from dataclasses import replace

from inkgrade.bench.model import bench_model
from inkgrade.bench.results import Result
from inkgrade.bench.settings import Plan, Say
from inkgrade.bench.subject import open_subject
from inkgrade.companions import shipped_models
from inkgrade.engine.cpu import cpu_precisions


def bench_companions(backends: list[str], plan: Plan, say: Say) -> list[Result]:
    models, results = shipped_models(), []
    for name, model in models.items():
        say(f"The {name}:")
        subject = open_subject(name, models, None, None, (), ())
        shape = "x".join(map(str, next(iter(model.inputs.values())).opt))
        for backend in backends:
            precision = cpu_precisions(model)[0] if backend == "cpu" else "fp16"
            (result,) = bench_model(subject, replace(plan, backends=[backend], precisions=[precision]), say)
            # The table's rate is of pages.
            results.append(replace(result, workload=f"{name} {shape}", per_second=None))
    return results

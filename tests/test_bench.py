"""`inkgrade bench` measures and reports what it should. No test depends on how long anything takes."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("onnx")

import gpu_stand_in
import onnx
from engine_samples import lines, small_graph, small_recognizer

from inkgrade.bench import machine, meters, trial
from inkgrade.bench.pages import text_difference
from inkgrade.bench.results import Result, Run
from inkgrade.bundle import SAMPLES
from inkgrade.cli import main

NANO = "RAM 2100/7620MB (lfb 4x4MB) VDD_IN 5200mW/4800mW VDD_CPU_GPU_CV 900mW/700mW VDD_SOC 1400mW/1400mW"
AGX = "RAM 900/30697MB VDD_GPU_SOC 2000mW/1mW VDD_CPU_CV 500mW VIN_SYS_5V0 3000mW VDDQ_VDD2_1V8AO 4mW"
THOR = "RAM 4000/125772MB VDD_GPU 5500mW VDD_CPU_SOC_MSS 7400mW VIN_SYS_5V0 6300mW VIN 28500mW"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs the command in a folder of its own, and gives its status and its results."""
    monkeypatch.chdir(tmp_path)
    onnx.save(small_graph(), "small.onnx")
    np.save("lines.npy", lines(6, 32)["image"].astype(float))

    def run(*words):
        status = main(["bench", "--repeats", "3", "--warmup", "1", *map(str, words)])
        return status, Run.load(tmp_path / "inkgrade-bench").results if status < 2 else []

    return run


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(trial, "in_new_process", lambda work: work())


@pytest.fixture
def gpu(monkeypatch, inline):
    yield gpu_stand_in.install(monkeypatch)
    gpu_stand_in.forget()


def program(folder, monkeypatch, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_the_samples_are_timed_by_stage_in_a_new_process(bench, capsys):
    status, (result,) = bench("--backend", "cpu", "--precision", "int8", "--batch", 2)
    *parts, total, marking = result.stages_ms.values()
    assert status == 0 and len(parts) == 4 and len(total) == len(marking) == 3
    assert np.allclose(np.sum(parts, axis=0), total, atol=0.01) and np.min(parts) > 0
    assert result.per_second > 0 and result.cold_start_s > 0 and result.peak_host_mib > 20
    assert result.difference_from_fp32 < 0.05 and result.peak_device_mib is None
    assert Image.open("inkgrade-bench/bench.png").width > 640
    out = capsys.readouterr().out
    assert all(words in out for words in ("synthetic", "p99 ms", "network", "onnxruntime: "))


def test_a_bad_scan_is_named_and_the_rest_are_timed(bench, inline, tmp_path, capsys):
    (tmp_path / "torn.jpg").write_bytes(b"torn")
    status, (result,) = bench(
        "torn.jpg", SAMPLES / "ravi.png", "--backend", "cpu", "--precision", "fp32", "--batch", 1
    )
    assert status == 1 and "torn.jpg" in capsys.readouterr().err
    assert result.difference_from_fp32 == 0 and "mark a script" not in result.stages_ms


def test_a_base_install_times_what_it_has(bench, inline, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnx", None)
    models = small_recognizer(tmp_path / "models").folder
    status, (result,) = bench(SAMPLES / "ravi.png", "--models", models, "--backend", "cpu", "--batch", 1)
    assert (status, result.precision, result.difference_from_fp32) == (0, "fp32", 0)
    assert "inkgrade[bench]" in capsys.readouterr().err


def test_pages_on_the_stand_in_gpu_leave_the_users_engines_alone(bench, gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own"))
    models = small_recognizer(tmp_path / "models").folder
    status, results = bench(SAMPLES / "ravi.png", "--models", models, "--backend", "tensorrt", "--batch", 2)
    assert status == 0 and gpu.builds == [result.precision for result in results] == ["fp32", "fp16", "int8"]
    assert all(result.precision in result.description and result.build_s for result in results)
    assert os.environ["XDG_CACHE_HOME"] == str(tmp_path / "own") and not (tmp_path / "own").exists()


def test_an_onnx_file_runs_at_each_shape_with_int8_from_its_samples(bench, gpu):
    status, results = bench(
        "--model", "small.onnx", "--samples", "lines.npy", "--shape", "1x1x8x32", "image=4x1x8x64"
    )
    assert status == 0 and {result.workload for result in results} == {"1x1x8x32", "4x1x8x64"}
    assert len(results) == 10
    for result in results:
        assert ("CUDA graphs" in result.description) == (result.backend == "tensorrt")
        least, most = {"int8": (1e-4, 0.1), "fp16": (1e-6, 0.05)}.get(result.precision, (0, 1e-5))
        assert least <= result.difference_from_fp32 <= most


def test_the_first_input_may_be_a_scalar(bench, gpu):
    graph = small_graph()
    graph.graph.initializer.remove(next(each for each in graph.graph.initializer if each.name == "scale"))
    graph.graph.input.insert(0, onnx.helper.make_tensor_value_info("scale", onnx.TensorProto.FLOAT, []))
    onnx.save(graph, "scaled.onnx")
    np.savez("scaled.npz", scale=0.004, **lines(4, 32))
    status, results = bench("--model", "scaled.onnx", "--samples", "scaled.npz", "--batch", 2)
    assert status == 0 and len(results) == 5
    assert all(result.batch == 2 and result.difference_from_fp32 < 0.1 for result in results)


def test_a_setting_that_fails_is_reported_beside_the_others(bench, gpu, capsys):
    gpu.driver.failing = {"deserialize"}
    status, results = bench("--model", "small.onnx", "--shape", "2x1x8x32", "--precision", "fp32")
    assert status == 1 and [bool(result.error) for result in results] == [False, True]
    assert "FAILED" in capsys.readouterr().out


def test_pytorch_code_is_exported_and_timed_beside_itself(bench, inline, tmp_path, capsys):
    pytest.importorskip("torch")
    code = "from torch.nn import *\ndef build(): return Sequential(Linear(32, 8), ReLU(), Linear(8, 4))"
    (tmp_path / "own_bench_net.py").write_text(code)
    status, results = bench(
        "--model",
        "own_bench_net:build",
        "--shape",
        "2x32",
        "--batch",
        1,
        5,
        "--backend",
        "cpu",
        "--precision",
        "fp32",
    )
    labels = [f"{backend} fp32, {batch}x32" for batch in (1, 5) for backend in ("cpu", "pytorch")]
    assert status == 0 and [result.label for result in results] == labels
    assert all(result.difference_from_fp32 < 1e-5 for result in results)
    assert "x PyTorch" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--model small.onnx", "--shape or --samples"),
        ("--model small.onnx --shape 2x3x8x32", "Nx1x8xN"),
        ("--model small.onnx --shape 2,1,8,32", "write it like"),
        ("--model small.onnx --shape pixels=2x1x8x32", "image"),
        ("--model small.onnx --shape 99999x1x8x99999", "too large"),
        ("--model small.onnx --samples small.onnx", "not a .npy"),
        ("--model lines.npy", "not an ONNX model"),
        ("--model absent.onnx", "encoder"),
        ("--shape 1x2", "--model"),
        ("absent.pdf", "No writing"),
        ("--backend cpu --precision fp16", "No back end"),
        ("--compare small.onnx lines.npy", "not the JSON"),
        ("--out small.onnx", "folder"),
    ],
)
def test_a_wrong_call_names_its_cause(bench, capsys, words, cause):
    assert bench(*words.split())[0] == 2
    assert cause in capsys.readouterr().err


def test_two_runs_are_compared_setting_by_setting(tmp_path, capsys):
    for name, ms, batch in [("a", 10.0, 2), ("b", 5.0, 4)]:
        results = [Result("pages", "cpu", "fp32", each, stages_ms={"total": [ms]}) for each in (1, batch)]
        (tmp_path / name).write_text(Run("", {"power mode": name}, {}, "pages", results).to_json())
    assert main(["bench", "--compare", str(tmp_path / "a"), str(tmp_path / "b"), "--out", str(tmp_path)]) == 0
    out = capsys.readouterr().out
    assert "power mode: a -> b" in out and "-50.0%" in out and "Only in the second: cpu fp32, batch 4" in out
    assert Image.open(tmp_path / "compare.png").format == "PNG"
    assert json.loads((tmp_path / "a").read_text())["results"][0]["stages_ms"] == {"total": [10.0]}


def test_percentiles_and_text_difference():
    result = Result("pages", "cpu", "fp32", 1, stages_ms={"total": list(range(101))})
    assert result.percentiles() == [50, 95, 99]
    assert text_difference(["abcd", "efgh"], ["abcd", "eh"]) == 0.25


@pytest.mark.parametrize(
    ("line", "figures"), [(NANO, (5.2, 2100)), (AGX, (5.5, 900)), (THOR, (28.5, 4000)), ("?", (None, None))]
)
def test_tegrastats_counts_each_watt_once(line, figures):
    assert meters.parse_tegrastats(line)[1:] == figures


def test_a_jetson_gives_its_power_and_its_mode(tmp_path, monkeypatch):
    program(tmp_path, monkeypatch, "tegrastats", f"echo '{NANO}'; exec sleep 60")
    program(tmp_path, monkeypatch, "nvpmodel", "echo 'NV Power Mode: 15W'; echo 0")
    monkeypatch.setattr(machine, "is_jetson", lambda: True)
    monkeypatch.setattr(meters, "_PATIENCE_S", 30)
    with meters.metering(uses_gpu=False) as samples:
        assert samples.watts(0, time.monotonic()) == 5.2
    assert samples.watts(time.monotonic(), np.inf) is None
    assert machine.describe_machine()["power mode"] == "15W"


def test_nvml_meters_the_gpu_that_runs(gpu, monkeypatch):
    def unsupported(*_):
        raise LookupError

    card = SimpleNamespace(used=100 * 2**20, total=8 * 2**30)
    nvml = SimpleNamespace(
        NVMLError=LookupError,
        nvmlInit=lambda: None,
        nvmlShutdown=lambda: None,
        nvmlDeviceGetHandleByPciBusId={gpu.device.pci_bus_id: card}.__getitem__,
        nvmlDeviceGetMemoryInfo=lambda handle: handle,
        nvmlDeviceGetPowerUsage=lambda handle: 70_000,
        nvmlDeviceGetName=lambda handle: "Card",
        nvmlDeviceGetEnforcedPowerLimit=unsupported,
        nvmlSystemGetDriverVersion=lambda: "1.0",
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(meters.shutil, "which", lambda name: None)
    with meters.metering(uses_gpu=True) as samples:
        card.used *= 4
        while samples.taken[-1].used_mib != 400:
            time.sleep(0.02)
    assert (samples.peak_mib(), samples.watts(0, np.inf)) == (300, 70)
    facts = machine.describe_machine()
    assert facts["gpu"] == "Card" and "gpu power limit" not in facts


def test_reading_and_grading_import_none_of_it():
    code = (
        "import sys, inkgrade.cli.read, inkgrade.cli.grade, inkgrade.marking.grader;"
        "sys.exit(bool({'inkgrade.bench', 'pynvml', 'onnx'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

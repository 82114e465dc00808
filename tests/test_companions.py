"""What every companion model keeps to: the joint size, the commands, and no cost to marking."""

import subprocess
import sys

import pytest

from inkgrade import companions
from inkgrade.bench import trial
from inkgrade.bench.results import Run
from inkgrade.bundle import SAMPLES
from inkgrade.cli import main
from inkgrade.engine import open_runner
from inkgrade.engine.check import load_samples
from inkgrade.errors import BundleError

SHIPPED = companions.shipped_models()


def test_together_they_take_8_mb_at_most():
    assert sum(path.stat().st_size for path in companions.FOLDER.glob("[!_]*/*")) <= 8_000_000


@pytest.mark.parametrize("name", SHIPPED)
def test_each_is_whole_and_runs_on_its_samples(name):
    model = SHIPPED[name]
    assert model.card and all(model.read(role) for role in model.files)
    with open_runner(model, "cpu") as runner:
        assert runner.run(load_samples(model))


def test_a_missing_one_is_named():
    with pytest.raises(BundleError, match="No unheard ships"):
        companions.find_model("unheard")


def test_bench_has_a_row_for_each(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "in_new_process", lambda work: work())
    quick = ["--backend", "cpu", "--precision", "int8", "--batch", "1", "--repeats", "1", "--warmup", "0"]
    assert main(["bench", str(SAMPLES / "ravi.png"), "--companions", *quick, "--out", str(tmp_path)]) == 0
    assert [result.workload.split()[0] for result in Run.load(tmp_path).measured] == ["pages", *SHIPPED]


def test_grading_and_plain_reading_import_none_of_them(tmp_path):
    scan, key = str(SAMPLES / "ravi.png"), str(SAMPLES / "key.csv")
    code = f"""
import sys
from inkgrade.cli import main
assert main(["grade", {scan!r}, "--key", {key!r}, "--out", {str(tmp_path)!r}, "--backend", "cpu"]) == 0
assert main(["read", {scan!r}, "--backend", "cpu"]) == 0
apart = {{f"inkgrade.{{name}}" for name in ("companions", "cli.companions", "scene", "tagging", "iris")}}
sys.exit(", ".join(apart & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr

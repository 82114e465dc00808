import io
from dataclasses import replace

import numpy as np
import pytest

from inkgrade.bundle import Bundle
from inkgrade.engine.cpu import INT8_GRAPH, CpuRunner, open_session
from inkgrade.engine.sharing import with_weights_of
from inkgrade.errors import BackendError

onnx = pytest.importorskip("onnx")
torch = pytest.importorskip("torch")

from inkgrade_export.exporting import cpu_form  # noqa: E402
from inkgrade_export.exporting.graph import trace  # noqa: E402
from inkgrade_export.exporting.integer import derive_int8  # noqa: E402
from inkgrade_export.exporting.writing import Draft, write_bundle  # noqa: E402


@pytest.fixture(scope="module")
def float_only():
    model = Bundle.open().model("recognizer")
    draft = Draft.copy_of(model)
    files = {role: file for role, file in draft.files.items() if role != INT8_GRAPH}
    return replace(draft, files=files), dict(np.load(io.BytesIO(model.read("samples"))))


@pytest.fixture(scope="module")
def model(float_only, tmp_path_factory):
    drafts = {"recognizer": cpu_form.add_int8(*float_only)}
    return write_bundle(tmp_path_factory.mktemp("bundle"), drafts).model("recognizer")


def test_the_cpu_takes_int8_and_the_weights_are_stored_once(model, float_only):
    assert len(model.read(INT8_GRAPH)) < len(model.read("graph")) / 20
    with CpuRunner(model) as rounded, CpuRunner(model, precision="fp32") as exact:
        assert "int8" in rounded.description
        assert "int8" not in exact.description
        ours, theirs = (np.exp(each.run(float_only[1])["log_probs"]) for each in (rounded, exact))
    assert 0 < np.abs(ours - theirs).sum(axis=-1).mean() < 0.05


def test_a_line_does_not_depend_on_its_batch_or_the_threads(model, float_only):
    image = float_only[1]["image"] * np.float32([1, 0.3, 0.7]).reshape(-1, 1, 1, 1)
    with CpuRunner(model) as one, CpuRunner(model, threads=3) as three:
        alone = [one.run({"image": row[None]})["log_probs"][0] for row in image]
        np.testing.assert_array_equal(three.run({"image": image})["log_probs"], alone)


def test_no_pair_of_products_can_saturate_sixteen_bits(model):
    graph = onnx.load_from_string(with_weights_of(model.read("graph"), model.read(INT8_GRAPH)))
    names = [node.output[0] for node in graph.graph.node if node.op_type == "Round"]
    graph.graph.output.extend(onnx.helper.make_tensor_value_info(name, 1, None) for name in names)
    blank = np.zeros(model.inputs["image"].min, np.float32)
    weights = open_session(graph.SerializeToString()).run(names, {"image": blank})
    assert 2**14 < 2 * 255 * max(np.abs(each).max() for each in weights) < 2**15


def test_a_network_that_int8_would_change_stays_in_float(float_only, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("inkgrade_export.exporting.integer.LARGEST_WEIGHT", 1)
    model = write_bundle(tmp_path, {"recognizer": cpu_form.add_int8(*float_only)}).model("recognizer")
    assert "int8 changes" in caplog.text
    assert CpuRunner(model).precision == "fp32"
    with pytest.raises(BackendError, match="in fp32, not int8"):
        CpuRunner(model, precision="int8")


class Mixed(torch.nn.Module):
    """Negative ranges, pooling, a sum, and a layer that has no int8 form."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second, self.third = (torch.nn.Conv2d(size, 8, 3, padding=1) for size in (1, 8, 8))

    def forward(self, image):
        pooled = torch.max_pool2d(self.first(image), 2)
        return self.third((pooled + self.second(pooled)).relu().tanh())


def test_other_layers_keep_their_meaning():
    feeds = {"image": np.random.default_rng(0).uniform(-1, 1, (1, 1, 16, 32)).astype(np.float32)}
    graph = trace("network", Mixed(), feeds, "result", {})
    derived = derive_int8(graph, [feeds])
    assert [node.op_type for node in derived.graph.node].count("QLinearConv") == 3
    session = open_session(with_weights_of(graph.SerializeToString(), derived.SerializeToString()))
    expected = Mixed()(torch.from_numpy(feeds["image"])).detach().numpy()
    np.testing.assert_allclose(session.run(None, feeds)[0], expected, atol=0.02)


@pytest.mark.parametrize("lender", [b"\x3a\x05abc", b"\x3a", b"\xff" * 20, b"\x3d\0\0\0\0"])
def test_weights_are_not_taken_from_other_bytes(lender):
    with pytest.raises(ValueError, match="not an ONNX model"):
        with_weights_of(lender, b"")

"""CPU time of each stage of reading an exam page on one core, beside the least that it could take."""

from __future__ import annotations

import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from options import data_parser
from PIL import Image
from reading import error_rates
from speed import write_images

from inkgrade.bundle import Bundle, Model
from inkgrade.engine.cpu import CpuRunner, cpu_precisions, open_session
from inkgrade.engine.weights import expand_weights
from inkgrade.pages import read_pages
from inkgrade.pages.page import reduction
from inkgrade.reading.recognizer import Recognizer
from inkgrade.reading.script import STRUCK, to_text
from inkgrade.reading.strips import find_strips

SIDE = 512


def products_a_column(model: Model) -> float:
    """The network's multiply-adds for each column of its input."""
    graph = expand_weights(onnx.load_from_string(model.read("graph")))
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.graph.initializer}
    layers = [node for node in graph.graph.node if node.op_type in ("Conv", "LSTM", "MatMul")]
    names = [node.output[0] for node in layers]
    graph.graph.output.extend(helper.make_tensor_value_info(name, 1, None) for name in names)
    image = np.zeros((1, *model.inputs["image"].opt[1:]), np.float32)
    results = open_session(graph.SerializeToString()).run(names, {"image": image})
    total = 0
    for node, result in zip(layers, results, strict=True):
        weights = node.input[1:3] if node.op_type == "LSTM" else node.input[1:2]
        places = {"Conv": result.shape[2:], "LSTM": result.shape[:1], "MatMul": result.shape[:-1]}
        total += math.prod(places[node.op_type]) * sum(sizes.get(name, 0) for name in weights)
    return total / image.shape[3]


def products_a_second(precision: str) -> float:
    """The best that this core reaches on one large matrix product."""
    operator, left, right = ("MatMul", "f4", "f4") if precision == "fp32" else ("MatMulInteger", "u1", "i1")
    feeds = {"a": np.ones((SIDE, SIDE), left)}
    graph = helper.make_graph(
        [helper.make_node(operator, ["a", "b"], ["c"])],
        "peak",
        [helper.make_tensor_value_info("a", helper.np_dtype_to_tensor_dtype(np.dtype(left)), [SIDE, SIDE])],
        [onnx.ValueInfoProto(name="c")],
        [numpy_helper.from_array(np.ones((SIDE, SIDE), right), "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session, times = open_session(model.SerializeToString()), []
    for _ in range(10):
        start = time.process_time()
        for _ in range(10):
            session.run(None, feeds)
        times.append(time.process_time() - start)
    return 10 * SIDE**3 / min(times)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--pages", type=int, default=40, metavar="N", help="default: %(default)s")
    args = parser.parse_args()
    model = Bundle.open(args.models).model("recognizer")
    recognizer = Recognizer(model, "cpu")
    rules, runners = (
        recognizer.rules,
        {each: CpuRunner(model, precision=each) for each in cpu_precisions(model)},
    )
    seconds: dict[str, float] = defaultdict(float)
    pairs, columns = defaultdict(list), 0

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        seconds[name] += time.process_time() - start

    with tempfile.TemporaryDirectory() as folder:
        images, truth = write_images(args.data, args.pages, Path(folder))
        for image in images:
            with stage("decode"):
                (page,) = read_pages(image)
            with stage("jpeg"), Image.open(image) as jpeg:
                jpeg.draft("L", (jpeg.width // reduction(jpeg.size), jpeg.height // reduction(jpeg.size)))
                jpeg.load()
            with stage("lines"):
                strips = find_strips(page.grey, rules.height, tight=rules.tight)
            inks = [strip.ink[:, : rules.max_width] for strip in strips]
            columns += sum(ink.shape[1] for ink in inks)
            for precision, recognizer.runner in runners.items():
                with stage(precision):
                    scores = recognizer.log_probs(inks)
                with stage(f"search {precision}"):
                    lines = [recognizer.decoder.decode(each) for each in scores]
                if image in truth:
                    text = " ".join(to_text([symbol.token for symbol in line]) for line in lines)
                    pairs[precision].append((truth[image], text.replace(STRUCK, "")))

    products = columns * products_a_column(model)
    rows = [("Decode the JPEG", "decode", seconds["jpeg"]), ("Find the lines", "lines", None)]
    rows += [(f"Network, {each}", each, products / products_a_second(each)) for each in runners]
    rows += [("Beam search", f"search {next(iter(runners))}", None)]
    print(f"{len(images)} pages, each of {products / len(images) / 1e9:.1f} billion multiply-adds.\n")
    print("| Stage | ms a page | Floor, ms | Times the floor | Character error |\n|---|---|---|---|---|")
    for title, name, floor in rows:
        against = f"{1000 * floor / len(images):.1f} | {seconds[name] / floor:.1f}" if floor else " | "
        error = f"{error_rates(pairs[name])[0]:.2%}" if name in pairs else ""
        print(f"| {title} | {1000 * seconds[name] / len(images):.1f} | {against} | {error} |")


if __name__ == "__main__":
    main()

"""Small enough to run under an emulator, which is how other processors are tested."""

from difflib import SequenceMatcher

import numpy as np

from inkgrade.bundle import Bundle
from inkgrade.engine.check import load_samples
from inkgrade.engine.cpu import CpuRunner
from inkgrade.reading.decoding import Decoder


def test_the_default_precision_reads_as_float32_does():
    model = Bundle.open().model("recognizer")
    feeds = {"image": load_samples(model)["image"][:1, ..., :256]}
    with CpuRunner(model) as default, CpuRunner(model, precision="fp32") as exact:
        ours, theirs = (runner.run(feeds)["log_probs"][0] for runner in (default, exact))
    assert np.abs(np.exp(ours) - np.exp(theirs)).sum(axis=-1).mean() < 0.03
    text = "".join(symbol.token for symbol in Decoder.of(model).decode(ours))
    assert SequenceMatcher(None, text, "Plants make food from").ratio() > 0.6

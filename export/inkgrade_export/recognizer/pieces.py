"""Cuts real writing into aksharas and words, where the network's alignment and a gap in the ink agree."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from inkgrade.reading.script import to_text
from inkgrade_export.recognizer.alphabet import aksharas, to_classes
from inkgrade_export.recognizer.measuring import log_probs_of
from inkgrade_export.recognizer.network import STRIDE, LineNetwork
from inkgrade_export.recognizer.sources import Sample

_FAINT = 100  # a column with less ink than this is a gap


def cut_real_ink(network: LineNetwork, real: Mapping[str, list[Sample]]) -> dict[str, list[Sample]]:
    """Telugu `aksharas`, and English `letters` and `words`."""
    pieces: dict[str, list[Sample]] = {"aksharas": [], "letters": [], "words": []}
    for name, kinds in (("telugu", ["aksharas"]), ("exam", ["letters", "words"])):
        for ink, text in real[name]:
            log_probs, classes = log_probs_of(network, ink), to_classes(text)
            # A sample that is read badly is aligned badly, and its pieces would get the wrong labels.
            if classes and log_probs[align(log_probs, classes), classes].mean() > -0.7:
                for kind in kinds:
                    pieces[kind] += cut((ink, text), log_probs, into_words=kind == "words")
    return pieces


def align(log_probs: np.ndarray, classes: list[int]) -> np.ndarray:
    """The frame of each class, in order, where it stands out most against the blank."""
    gains = (log_probs[:, classes] - log_probs[:, :1]).T.clip(-20, 5)
    for previous, row in itertools.pairwise(gains):
        row += np.append(-np.inf, np.maximum.accumulate(previous)[:-1])
    frames, end = [], gains.shape[1]
    for row in gains[::-1]:
        end = int(row[: max(end, 1)].argmax())
        frames.append(end)
    return np.array(frames[::-1])


def cut(sample: Sample, log_probs: np.ndarray, *, into_words: bool) -> list[Sample]:
    ink, text = sample
    groups = aksharas(text)
    tokens = [token for group in groups for token in group]
    if not tokens:
        return []
    columns = align(log_probs, to_classes(text)) * STRIDE
    profile = ink.sum(axis=0)
    cuts, at = [(0, 0)], 0
    for before in groups[:-1]:
        at += len(before)
        if into_words and before != [" "]:
            continue
        left, right = columns[max(0, at - 1 - into_words)], columns[at] + STRIDE
        gaps = left + np.flatnonzero(profile[left:right] < _FAINT)
        if len(gaps):
            runs = np.split(gaps, np.flatnonzero(np.diff(gaps) > 1) + 1)
            cuts.append((at, int(max(runs, key=len).mean())))
    pieces = []
    for (first, left), (last, right) in itertools.pairwise([*cuts, (len(tokens), ink.shape[1])]):
        inked = left + np.flatnonzero(profile[left:right])
        if len(inked) > 4:
            pieces.append((ink[:, inked[0] : inked[-1] + 1], to_text(tokens[first:last]).strip()))
    return pieces

"""Cuts real writing into aksharas and words, where the network's alignment and a gap in the ink agree."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping

import numpy as np
import torch
from torch.nn.functional import ctc_loss

from inkgrade.reading.script import to_text
from inkgrade_export.recognizer.alphabet import aksharas, to_classes
from inkgrade_export.recognizer.measuring import log_probs_of
from inkgrade_export.recognizer.network import STRIDE, LineNetwork
from inkgrade_export.recognizer.sources import Sample

_MOST_ALIKE = 100
_MOST_SURPRISE = 2.0  # nats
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
    return {kind: _confirmed(network, found) for kind, found in pieces.items()}


def _confirmed(network: LineNetwork, pieces: list[Sample]) -> list[Sample]:
    """A cut in the wrong gap gives a piece a neighbour's ink, which shows when it is read alone."""
    kept: list[Sample] = []
    counts: Counter[str] = Counter()
    for index in np.random.default_rng(0).permutation(len(pieces)):
        ink, text = pieces[index]
        if counts[text] >= _MOST_ALIKE:
            continue
        log_probs = torch.from_numpy(log_probs_of(network, np.pad(ink, ((0, 0), (6, 6)))))
        classes = torch.tensor(to_classes(text))
        frames, length = torch.tensor(len(log_probs)), torch.tensor(len(classes))
        if ctc_loss(log_probs, classes, frames, length, reduction="sum") < _MOST_SURPRISE:
            kept.append((ink, text))
            counts[text] += 1
    return kept


def align(log_probs: np.ndarray, classes: list[int]) -> np.ndarray:
    """The frame of each class, in order, where it stands out most against the blank."""
    gains = (log_probs[:, classes] - log_probs[:, :1]).T.clip(-20, 5)
    for previous, row in itertools.pairwise(gains):
        row += np.insert(np.maximum.accumulate(previous)[:-1], 0, -np.inf)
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
        part = ink[:, inked[0] : inked[-1] + 1] if len(inked) > 2 else ink[:, :0]
        pieces.append((part, to_text(tokens[first:last]).strip()))
    # Text with no ink, or ink with no text, means that a neighbour has the wrong share too.
    in_step = [bool(part.size) == bool(written) for part, written in pieces]
    return [piece for at, piece in enumerate(pieces) if piece[1] and all(in_step[max(0, at - 1) : at + 2])]

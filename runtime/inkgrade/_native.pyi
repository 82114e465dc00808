from collections.abc import Sequence

import numpy as np

# Ink, the page's x for each column, word boxes, the line's polygon, and whether it is crossed out.
_Strip = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]

def segment_page(grey: np.ndarray, height: int, tight: bool = False) -> tuple[list[_Strip], float]:
    """The lines, and how far the paper's rows fall for each pixel to the right."""

def segment_line(grey: np.ndarray, height: int, tight: bool = False) -> list[_Strip]: ...
def ink_contrast(grey: np.ndarray, window: int, offset: int) -> np.ndarray: ...
def contour_boxes(ink: np.ndarray) -> np.ndarray:
    """Left, top, right, bottom and area of each 8-connected patch."""

def cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Scores N x D vectors against M x D, giving N x M. A zero vector scores 0."""

def cosine_top_k(a: np.ndarray, b: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices into `b` and their scores, each N x min(k, M), best first."""

def cosine_kernel() -> str: ...

class LanguageModel:
    def __init__(self, data: bytes) -> None: ...
    def log_probabilities(self, texts: Sequence[Sequence[int]], space: int) -> np.ndarray:
        """Of each text, between two spaces."""

def beam_search(
    log_probs: np.ndarray,
    blank: int,
    space: int,
    lm: LanguageModel | None,
    weight: float,
    bonus: float,
    beam: int,
    follows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes read, the frame where each peaks, and the recognizer's probability there."""

def best_texts(
    log_probs: np.ndarray,
    blank: int,
    space: int,
    lm: LanguageModel | None,
    weight: float,
    bonus: float,
    beam: int,
    follows: np.ndarray,
) -> list[list[int]]:
    """All the texts that the beam search ends with, best first."""

def pack_frames(log_probs: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The likely classes of each frame, and the byte at which each frame starts, then the end."""

def expand_frames(packed: bytes, fold: list[int]) -> np.ndarray:
    """Probabilities, frames by classes, with each class `c` added to class `fold[c]`."""

def text_likelihoods(probabilities: np.ndarray, blank: int, texts: Sequence[Sequence[int]]) -> np.ndarray:
    """The CTC log-likelihood of each text."""

def find_rivals(
    probabilities: np.ndarray,
    blank: int,
    word: Sequence[int],
    generated: Sequence[Sequence[int]],
    readings: Sequence[Sequence[int]],
    margin: float,
) -> tuple[list[list[int]], list[int], np.ndarray]:
    """The word and the texts less than `margin` nats behind it, their places in `generated` or -1, and
    rows of: log-likelihood less the word's, edits from it, being generated, another ending, extra length.
    """

def forward_backward(
    steps: Sequence[np.ndarray], moves: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """`open` and `begun`, from the five tables by piece and the two by question in `chain.Weights`."""
